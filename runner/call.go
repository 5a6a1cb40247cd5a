package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/tools"
)

const skippedText = "skipped: an earlier call in this reply was denied, so this one did not run"

// surrender is the ending of an agent that gave up, with its own words.
type surrender struct {
	*ending
	text string
}

func (s surrender) Unwrap() error { return s.ending }

func giveUp(reason string) error {
	return surrender{endWith(report.Failed, "the agent gave up: %s", reason), reason}
}

// surrenderText is empty where the answer must be JSON; the reason then says it all.
func (r *run) surrenderText(err error) string {
	if r.schema != nil {
		return ""
	}
	s, _ := errors.AsType[surrender](err)
	return s.text
}

// performAll answers one reply's calls in order.
func (a *agent) performAll(ctx context.Context, calls []model.ToolCall) error {
	denied := false
	for _, toolCall := range calls {
		text := skippedText
		if !denied {
			var err error
			if text, denied, err = a.perform(ctx, toolCall); err != nil {
				return err
			}
			if text, err = a.watchForLoop(toolCall, text, denied); err != nil {
				return err
			}
		}
		a.talk.add(&model.Message{Role: model.Tool, CallID: toolCall.ID, Text: text})
	}
	return nil
}

// perform is the one path of every tool call: validate, authorize, run, redact, probe, record.
// It returns what the agent is told.
func (a *agent) perform(ctx context.Context, requested model.ToolCall) (text string, denied bool, err error) {
	prepared, err := a.tools.Prepare(requested.Name, requested.Arguments)
	if err != nil {
		a.notice("sent back an invalid call: " + err.Error())
		return "error: " + a.secrets.Redact(err.Error()), false, ended(ctx)
	}
	id, toolCall := a.nextCallID(), call.Call{Tool: prepared.Tool.Name, Input: prepared.Input, Agent: a.name}
	if a.name != "" {
		a.made = append(a.made, toolCall)
	}
	decision, err := a.authorize(ctx, id, toolCall)
	if err != nil || decision.Verdict != call.Allow {
		if err == nil && toolCall.Tool == "GiveUp" {
			// No pattern may leave the agent with success as its only way to end.
			err = giveUp(a.secrets.Redact(gjson.GetBytes(toolCall.Input, "reason").String()))
		}
		return a.secrets.Redact(denialText(decision)), true, err
	}
	step := step{culprit: culprit{id, a.name, toolCall.Tool, toolCall.Input}, run: prepared.Run, maxBytes: a.talk.resultBytes(),
		mutates: prepared.Tool.Mutates(), remote: prepared.Tool.Remote,
		quiet: toolCall.Tool == "Shell" && gjson.GetBytes(toolCall.Input, "unconfined").Bool()}
	if step.mutates {
		step.approved = a.gate.Approves(toolCall, decision)
	}
	output, err := a.execute(ctx, step)
	if err == nil && output.GaveUp {
		err = giveUp(output.Text)
	}
	return output.Text, false, err
}

func denialText(d call.Decision) string {
	if d.Stage == call.StageError {
		return "denied: " + d.Reason
	}
	by := "the safety gate"
	if d.Rule != "" {
		by += " (" + d.Rule + ")"
	}
	return fmt.Sprintf("denied by %s: %s\nThe call did not run. Do not try to get the same effect another way; "+
		"take a safe route, or call GiveUp if the task needs this.", by, d.Reason)
}

// step is an allowed tool call, or a run of the verify command.
type step struct {
	culprit
	run      func(context.Context) tools.Output
	maxBytes int
	// approved names the protected paths that the step may change; it may be nil.
	approved func(resolved string) bool
	// remote marks output from the web or an MCP server, and quiet a step that must run alone.
	mutates, remote, quiet bool
}

// execute runs a step between its safeguards, and records it. The tools redact their own
// output, since that must happen before it is cut.
func (r *run) execute(ctx context.Context, s step) (output tools.Output, err error) {
	before, err := r.clearWayFor(s)
	if err != nil {
		return output, err
	}
	began, done := time.Now(), r.recorder.Busy(s.tool)
	output = s.run(ctx)
	took := time.Since(began)
	done()
	output.Text = clip.ForModel(output.Text, s.maxBytes)
	for _, refusal := range output.Refusals {
		r.warn(report.Sandbox, refusal)
	}
	var after string
	if s.mutates {
		after, err = r.tripwire(s.culprit, s.approved)
	}
	output.Text += r.probe(ctx, "the result of "+s.tool+" call "+s.id, output.Text, s.remote) + before + after
	r.emit(report.Outcome{Call: s.id, Agent: s.agent, Tool: s.tool, ExitCode: output.ExitCode, Bytes: output.Bytes,
		Ms: report.Ms(took), Output: output.Text})
	if err != nil {
		return output, err
	}
	return output, ended(r.ctx)
}

// clearWayFor returns what the tripwire has to tell the agent, if anything.
func (r *run) clearWayFor(s step) (told string, err error) {
	if s.mutates {
		done := r.recorder.Busy("the snapshot of uncommitted work")
		err = r.checkout.Ready()
		done()
		if err != nil {
			return "", fmt.Errorf("cannot save the uncommitted work before changing it: %w", err)
		}
	}
	if s.quiet {
		if told, err = r.quiesce(s.culprit); err != nil {
			return "", err
		}
	}
	return told, ended(r.ctx)
}

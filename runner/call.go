package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/agent"
	"github.com/qcr-ci/qcr-ci/runner/journal"
	"github.com/qcr-ci/qcr-ci/runner/proof"
	"github.com/qcr-ci/qcr-ci/safety"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/tools"
)

// executor takes each call down its one path: validate, authorize, run, check the tripwire, probe, record.
// It implements agent.Executor.
type executor struct {
	// runContext ends with the run. A call's own context may end sooner, which does not end the run.
	runContext context.Context
	authorize  func(ctx context.Context, id string, pending call.Call) (call.Decision, error)
	gate       *safety.Gate
	// classifier is nil when the gate is off.
	classifier *classifier.Classifier
	env        tools.Env
	checkout   *repo.Run
	tripwire   *tripwire
	ledger     *ledger
	journal    *journal.Journal
}

// action is an allowed tool call, or a run of the verify command.
type action struct {
	id   string
	call call.Call
	run  func(context.Context) tools.Output
	// maxBytes is the most of the output that the agent is shown.
	maxBytes int
	// approved reports whether the action may change a protected path. If it is nil, it may change none.
	approved func(resolved string) bool
	// mutates marks an action that may change the checkout, and remote one whose output is from the web or
	// an MCP server. One that runs alone must meet no background process.
	mutates, remote, runsAlone bool
}

// Perform implements agent.Executor.
func (e *executor) Perform(ctx context.Context, request agent.Request) (agent.Result, error) {
	prepared, err := request.Tools.Prepare(request.Call.Name, request.Call.Arguments)
	if err != nil {
		e.journal.Notice("sent back an invalid call: " + err.Error())
		return agent.Result{Text: "error: " + err.Error()}, context.Cause(ctx)
	}
	id, pending := e.ledger.nextID(), call.Call{Tool: prepared.Tool.Name, Input: prepared.Input, Agent: request.Agent}
	decision, err := e.authorize(ctx, id, pending)
	if err != nil || decision.Verdict != call.Allow {
		if err == nil && pending.Tool == call.GiveUp {
			// No pattern may leave the agent with success as its only way to end.
			err = agent.GiveUp(gjson.GetBytes(pending.Input, "reason").String())
		}
		return agent.Result{Text: denialText(decision), Denied: true, Judged: &pending}, err
	}
	allowed := action{
		id: id, call: pending, run: prepared.Run, maxBytes: request.MaxBytes,
		mutates: prepared.Tool.Mutates(), remote: prepared.Tool.Remote,
		runsAlone: pending.Tool == call.Shell && gjson.GetBytes(pending.Input, "unconfined").Bool(),
	}
	if allowed.mutates {
		allowed.approved = e.gate.ApprovedPaths(pending, decision)
	}
	output, err := e.execute(ctx, allowed)
	if err == nil && output.GaveUp {
		err = agent.GiveUp(output.Text)
	}
	return agent.Result{Text: output.Text, Judged: &pending}, err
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

// verifyRunner returns the way to run the verify command, which the log shows as the operator wrote it.
func (e *executor) verifyRunner(written string) proof.Runner {
	return func(ctx context.Context, id, line string, unconfined bool) (tools.Output, error) {
		input, err := json.Marshal(map[string]any{"command": written, "unconfined": unconfined})
		if err != nil {
			return tools.Output{}, err
		}
		defer e.env.Sandbox.StopBackground()
		return e.execute(ctx, action{
			id: id, call: call.Call{Tool: call.Verify, Input: input},
			run:      func(ctx context.Context) tools.Output { return tools.RunCommand(ctx, e.env, line, unconfined) },
			maxBytes: e.env.ResultBytes, mutates: true, runsAlone: true,
		})
	}
}

// execute runs an action between its safeguards, and records it. The tools have redacted the output already,
// since that must happen before it is cut.
func (e *executor) execute(ctx context.Context, a action) (output tools.Output, err error) {
	trippedBefore, err := e.getReady(a)
	if err != nil {
		return output, err
	}
	began, done := time.Now(), e.journal.Busy(a.call.Tool)
	output = a.run(ctx)
	took := time.Since(began)
	done()
	output.Text = clip.ForModel(output.Text, a.maxBytes)
	for _, refusal := range output.Refusals {
		e.journal.Warn(report.Sandbox, refusal)
	}
	var trippedAfter string
	if a.mutates {
		trippedAfter, err = e.tripwire.check(a.id, a.call, a.approved)
	}
	output.Text += e.Probe(ctx, "the result of "+a.call.Tool+" call "+a.id, output.Text, a.remote)
	output.Text += trippedBefore + trippedAfter
	e.journal.Record(report.Outcome{Call: a.id, Agent: a.call.Agent, Tool: a.call.Tool, ExitCode: output.ExitCode,
		Bytes: output.Bytes, Ms: report.Ms(took), Output: output.Text})
	return output, cmp.Or(err, context.Cause(e.runContext))
}

// getReady waits for the snapshot of uncommitted work, and returns what the tripwire has to tell the agent.
func (e *executor) getReady(a action) (tripped string, err error) {
	if a.mutates {
		done := e.journal.Busy("the snapshot of uncommitted work")
		err = e.checkout.WaitForSnapshot()
		done()
		if err != nil {
			return "", fmt.Errorf("cannot save the uncommitted work before changing it: %w", err)
		}
	}
	if a.runsAlone {
		// Undo what background processes did to protected paths, so that the action meets the checkout as
		// it was judged.
		e.env.Sandbox.StopBackground()
		tripped, err = e.tripwire.check(a.id, a.call, nil)
	}
	return tripped, cmp.Or(err, context.Cause(e.runContext))
}

// Package agent is the loop between the model and the tools, with what keeps a long one going: compaction,
// the watch for repeated calls, and subagents. It runs no call itself, but hands each to an Executor.
package agent

import (
	"context"
	"errors"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/tools"
)

// maxRepairs is how many unusable replies in a row are sent back.
const maxRepairs = 3

const skippedText = "skipped: an earlier call in this reply was denied, so this one did not run"

// Agent is one conversation with the model: the main one, or a subagent's.
type Agent struct {
	team *Team
	// name is empty for the main agent.
	name    string
	tools   *tools.Set
	talk    conversation
	repeats repeats
	// judged holds a subagent's calls, for the review when it returns.
	judged []call.Call
}

// Work runs the loop until the agent answers. With an error, the answer is the agent's reason for giving
// up, if it gave one. After Tell, Work may be called again.
func (a *Agent) Work(ctx context.Context) (answer string, err error) {
	for repairs := 0; ; {
		reply, err := a.nextReply(ctx)
		if err != nil {
			return "", err
		}
		if calls := reply.Message.Calls; len(calls) > 0 {
			repairs = 0
			if err := a.performAll(ctx, calls); err != nil {
				return a.answerAfter(err), err
			}
			continue
		}
		answer, fault := a.finalAnswer(reply)
		if fault == nil {
			return answer, nil
		}
		if repairs++; repairs > maxRepairs {
			return "", ending.New(report.Failed, "%d replies in a row were unusable; the last %s", repairs, fault.what)
		}
		a.team.Journal.Notice("sent back a reply that " + fault.what)
		a.Tell("Your reply " + fault.what + ". " + fault.advice)
	}
}

// Tell adds the runner's own words to the conversation.
func (a *Agent) Tell(text string) { a.talk.add(&model.Message{Role: model.User, Text: text}) }

// performAll answers one reply's calls in order. After a denial, the rest are skipped.
func (a *Agent) performAll(ctx context.Context, calls []model.ToolCall) error {
	denied := false
	for _, requested := range calls {
		text := skippedText
		if !denied {
			result, err := a.team.Executor.Perform(ctx, Request{requested, a.name, a.tools, a.talk.resultBytes()})
			if a.name != "" && result.Judged != nil {
				a.judged = append(a.judged, *result.Judged)
			}
			if err != nil {
				return err
			}
			denied = result.Denied
			if text, err = a.watchForLoop(requested, result); err != nil {
				return err
			}
		}
		a.talk.add(&model.Message{Role: model.Tool, CallID: requested.ID, Text: text})
	}
	return nil
}

// nextReply takes one turn, making room in the context window where that is needed.
func (a *Agent) nextReply(ctx context.Context) (model.Reply, error) {
	if err := context.Cause(ctx); err != nil {
		return model.Reply{}, err
	}
	if turns := a.team.turns; ending.LimitReached(turns, a.team.MaxTurns) {
		return model.Reply{}, ending.New(report.Budget, "the limit of %d turns was reached; raise --max-turns", turns)
	}
	for mustCompact := a.talk.isNearlyFull(); ; mustCompact = true {
		if mustCompact {
			if err := a.compact(ctx); err != nil {
				return model.Reply{}, err
			}
		}
		reply, err := a.team.Model.Complete(ctx, a.name, a.request())
		if errors.Is(err, model.ErrOverflow) && a.talk.shrinkWindow() {
			continue
		}
		if err != nil {
			return reply, providerFailure(ctx, err)
		}
		a.team.turns++
		a.talk.addReply(reply.Message, reply.Usage)
		return reply, context.Cause(ctx)
	}
}

func (a *Agent) request() model.Request {
	request := model.Request{Purpose: "agent", System: a.talk.system, Messages: a.talk.messages}
	if a.name != "" {
		request.Purpose = "subagent"
	}
	for _, tool := range a.tools.Offered() {
		spec := model.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: tool.Schema}
		request.Tools = append(request.Tools, spec)
	}
	return request
}

// providerFailure is the ending for a request that failed for good.
func providerFailure(ctx context.Context, err error) error {
	switch {
	case context.Cause(ctx) != nil:
		return context.Cause(ctx)
	case errors.Is(err, model.ErrOverflow):
		return ending.New(report.ProviderError,
			"%v; compacting did not help, so shorten the task or serve the model with a larger window", err)
	}
	return ending.New(report.ProviderError, "%v", err)
}

package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/tools"
)

// maxRepairs is how many unusable replies in a row are sent back.
const maxRepairs = 3

// agent is one conversation with the model: the main one, or a subagent's.
type agent struct {
	*run
	// name is empty for the main agent.
	name    string
	tools   *tools.Set
	talk    conversation
	repeats repeats
	// made holds a subagent's calls, for the review when it returns.
	made []call.Call
}

func (r *run) newAgent(name string, opening brief) *agent {
	env := r.toolEnv()
	if name == "" {
		env.Delegate = func(ctx context.Context, prompt string) (string, error) { return r.delegate(ctx, opening, prompt) }
	}
	a := &agent{run: r, name: name, tools: tools.New(env, r.mcpTools...)}
	a.talk = newConversation(r.systemPrompt(name == ""), opening, r.contextWindow(r.models))
	return a
}

func (r *run) toolEnv() tools.Env {
	return tools.Env{
		Cwd: r.cwd, Limits: r.limits, Sandbox: r.sandbox, Secrets: r.secrets, ReadOnly: r.gate.Policy().ReadOnly,
		UnconfinedEnv: slices.Concat(r.secrets.UnconfinedEnv(), r.checkout.UnconfinedEnv()), DeniesHost: r.gate.DeniesHost,
		ResultBytes: shareOf(r.contextWindow(r.models), resultShare),
	}
}

// work runs the loop until the agent answers. With an error, the answer is the agent's reason for giving up, if any.
func (a *agent) work(ctx context.Context) (answer string, err error) {
	for repairs := 0; ; {
		reply, err := a.nextReply(ctx)
		if err != nil {
			return "", err
		}
		if calls := reply.Message.Calls; len(calls) > 0 {
			repairs = 0
			if err := a.performAll(ctx, calls); err != nil {
				return a.surrenderText(err), err
			}
			continue
		}
		answer, fault := a.finalAnswer(reply)
		if fault == nil {
			return answer, nil
		}
		if repairs++; repairs > maxRepairs {
			return "", endWith(report.Failed, "%d replies in a row were unusable; the last %s", repairs, fault.what)
		}
		a.notice("sent back a reply that " + fault.what)
		a.tell("Your reply " + fault.what + ". " + fault.advice)
	}
}

// tell adds the runner's own words to the conversation.
func (a *agent) tell(text string) {
	a.talk.add(&model.Message{Role: model.User, Text: a.secrets.Redact(text)})
}

// nextReply takes one turn, making room in the context window where that is needed.
func (a *agent) nextReply(ctx context.Context) (model.Reply, error) {
	if err := ended(ctx); err != nil {
		return model.Reply{}, err
	}
	if reached(a.turns, a.settings.MaxTurns) {
		return model.Reply{}, endWith(report.Budget, "the limit of %d turns was reached; raise --max-turns", a.turns)
	}
	for mustCompact := a.talk.crowded(); ; mustCompact = true {
		if mustCompact {
			if err := a.compact(ctx); err != nil {
				return model.Reply{}, err
			}
		}
		reply, err := a.ask(ctx, a.request())
		if errors.Is(err, model.ErrOverflow) && a.talk.narrow() {
			continue
		}
		if err != nil {
			return reply, providerFailure(ctx, err)
		}
		a.turns++
		a.talk.addReply(reply.Message, reply.Usage)
		return reply, ended(ctx)
	}
}

func (a *agent) request() model.Request {
	request := model.Request{Purpose: "agent", System: a.talk.system, Messages: a.talk.messages}
	if a.name != "" {
		request.Purpose = "subagent"
	}
	for _, tool := range a.tools.Offered() {
		request.Tools = append(request.Tools, model.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	return request
}

func (a *agent) ask(ctx context.Context, request model.Request) (model.Reply, error) {
	defer a.recorder.Busy("the model")()
	return a.models.complete(ctx, a.models.agent, a.name, request)
}

// providerFailure is the ending for a request that failed for good.
func providerFailure(ctx context.Context, err error) error {
	switch {
	case ended(ctx) != nil:
		return ended(ctx)
	case errors.Is(err, model.ErrOverflow):
		return endWith(report.ProviderError, "%v; compacting did not help, so shorten the task or serve the model with a larger window", err)
	}
	return endWith(report.ProviderError, "%v", err)
}

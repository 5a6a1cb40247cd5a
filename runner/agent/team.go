package agent

import (
	"context"

	"github.com/qcr-ci/qcr-ci/runner/journal"
	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/tools"
	"github.com/qcr-ci/qcr-ci/tools/mcp"
)

// Team is what the main agent and its subagents share. They take turns, so it needs no lock.
type Team struct {
	Model    Model
	Executor Executor
	// Reviewer judges a subagent's calls when it returns. It is nil when the gate is off.
	Reviewer *classifier.Classifier
	Journal  *journal.Journal
	// Env is where the tools work.
	Env      tools.Env
	MCPTools []*mcp.Tool
	// Schema is nil unless the main agent's answer must be JSON.
	Schema *Schema
	// ContextWindow is in tokens. MaxTurns counts the replies of all agents; zero is no limit.
	ContextWindow, MaxTurns int

	turns, subagents int
	// copies are the files in which long materials are saved.
	copies []string
}

// Model answers the named subagent or, with no name, the main agent. It redacts what it sends.
type Model interface {
	Complete(ctx context.Context, subagent string, request model.Request) (model.Reply, error)
}

// Executor stands between an agent and the world.
type Executor interface {
	// Perform validates, judges and runs a call. An error ends the agent's work.
	Perform(ctx context.Context, request Request) (Result, error)
	// Probe looks for planted instructions, and returns a warning to put after the text, or nothing.
	// Remote marks text from outside the checkout.
	Probe(ctx context.Context, source, text string, remote bool) string
}

// Request is a tool call as the model wrote it.
type Request struct {
	Call model.ToolCall
	// Agent names the subagent that made the call, if one did.
	Agent string
	Tools *tools.Set
	// MaxBytes is the most of the tool's output that the agent has room for.
	MaxBytes int
}

// Result is what became of a Request.
type Result struct {
	// Text is what the agent is told.
	Text   string
	Denied bool
	// Judged is the call as the gate saw it. It is nil for an invalid call.
	Judged *call.Call
}

// Turns returns the number of replies so far.
func (t *Team) Turns() int { return t.turns }

// Lead returns the main agent.
func (t *Team) Lead(brief Brief) *Agent { return t.newAgent("", brief) }

func (t *Team) newAgent(name string, brief Brief) *Agent {
	isLead, env := name == "", t.Env
	if isLead {
		env.Delegate = func(ctx context.Context, prompt string) (string, error) {
			return t.delegate(ctx, brief, prompt)
		}
	}
	return &Agent{
		team: t, name: name, tools: tools.New(env, t.MCPTools...),
		talk: newConversation(t.systemPrompt(isLead), brief, t.ContextWindow),
	}
}

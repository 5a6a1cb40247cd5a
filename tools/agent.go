package tools

import (
	"context"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

func agentTool() *Tool {
	return &Tool{
		Name:        call.Agent,
		Description: "Delegate a task to a subagent and get its answer. It has your tools, but sees only the prompt.",
		deferred:    true,
		params:      []param{{name: "prompt", kind: kindString}},
		run: func(ctx context.Context, c Call) (Output, error) {
			answer, err := c.set.env.Delegate(ctx, c.args.text("prompt"))
			return Output{Text: answer}, err
		},
	}
}

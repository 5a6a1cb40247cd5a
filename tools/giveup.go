package tools

import (
	"context"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

func giveUpTool() *Tool {
	return &Tool{
		Name:        call.GiveUp,
		Description: "End the run as failed, when the task cannot be done.",
		params:      []param{{name: "reason", kind: kindString}},
		run: func(_ context.Context, c Call) (Output, error) {
			return Output{Text: c.args.text("reason"), GaveUp: true}, nil
		},
	}
}

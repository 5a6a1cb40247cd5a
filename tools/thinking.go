package tools

import (
	"context"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

func thinkingTool() *Tool {
	return &Tool{
		Name:        call.Thinking,
		Description: "Think a step through before you act. Nothing happens.",
		Schema:      schemaOf([]param{{name: "thought", kind: kindString}}),
		deferred:    true,
		run:         func(context.Context, Call) (Output, error) { return textOutput("Go on.") },
	}
}

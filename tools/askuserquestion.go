package tools

import (
	"context"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

func askUserQuestionTool() *Tool {
	return &Tool{
		Name:        call.AskUserQuestion,
		Description: "Ask the user a question. In CI nobody answers.",
		Schema:      schemaOf([]param{{name: "question", kind: kindString}}),
		deferred:    true,
		run: func(context.Context, Call) (Output, error) {
			return textOutput("Nobody is there to answer, and this is no approval. " +
				"Take the safest reading of the task and say in your final answer what you assumed, or call GiveUp.")
		},
	}
}

package tools

import (
	"context"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

func nowTool() *Tool {
	return &Tool{
		Name:        call.Now,
		Description: "Get the current date and time, in UTC.",
		deferred:    true,
		run: func(context.Context, Call) (Output, error) {
			return Output{Text: time.Now().UTC().Format(time.RFC3339 + " (Monday)")}, nil
		},
	}
}

package tools

import (
	"context"
	"time"
)

func nowTool() *Tool {
	return &Tool{
		Name:        "Now",
		Description: "Get the current date and time, in UTC.",
		onRequest:   true,
		run: func(context.Context, Call) (Output, error) {
			return Output{Text: time.Now().UTC().Format(time.RFC3339 + " (Monday)")}, nil
		},
	}
}

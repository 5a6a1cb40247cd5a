package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

func todoWriteTool() *Tool {
	return &Tool{
		Name:        call.TodoWrite,
		Description: "Replace your to-do list (plan). It is kept when the conversation is shortened.",
		deferred:    true,
		params:      []param{{name: "todos", kind: kindArray, description: "Start a finished item with [x]"}},
		run:         runTodoWrite,
	}
}

func runTodoWrite(_ context.Context, c Call) (Output, error) {
	todos, _ := c.args["todos"].([]string)
	if len(strings.Join(todos, "\n")) > maxNotesBytes {
		return Output{}, fmt.Errorf("the list may have %d bytes; shorten it", maxNotesBytes)
	}
	c.set.mutex.Lock()
	defer c.set.mutex.Unlock()
	c.set.todos = todos
	return textOutput("The list has %s.", plural(len(todos), "item"))
}

package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

// maxNotesBytes bounds Memory and the to-do list each, since compaction cannot shorten them.
const maxNotesBytes = 8 << 10

func memoryTool() *Tool {
	return &Tool{
		Name: call.Memory,
		Description: "Remember a note for the rest of this run, even when the conversation is shortened. " +
			"With no note, list them.",
		deferred: true,
		params: []param{
			{name: "note", kind: kindString, optional: true},
			{name: "replace", kind: kindBoolean, optional: true, description: "Forget the earlier notes"},
		},
		run: runMemory,
	}
}

func runMemory(_ context.Context, c Call) (Output, error) {
	s, note := c.set, c.args.text("note")
	s.mutex.Lock()
	defer s.mutex.Unlock()
	notes := s.notes
	if c.args.flag("replace") {
		notes = nil
	}
	if note != "" && !slices.Contains(notes, note) {
		notes = append(notes, note)
	}
	all := strings.Join(notes, "\n")
	if len(all) > maxNotesBytes {
		return Output{}, fmt.Errorf("the notes may have %d bytes in all; "+
			"set replace and give one shorter note that covers them", maxNotesBytes)
	}
	s.notes = notes
	if note == "" && all != "" {
		return Output{Text: all}, nil
	}
	return textOutput("Memory has %s.", plural(len(notes), "note"))
}

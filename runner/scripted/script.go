// Package scripted is a model that plays back a script, for the demo and for tests.
// It speaks streaming Chat Completions and Responses.
package scripted

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// Step is one reply.
type Step struct {
	// Purpose is the X-Qcr-Purpose of the request to answer; the default is agent.
	Purpose string `json:"purpose"`
	Text    string `json:"text"`
	Calls   []Call `json:"calls"`
	// Finish is "length" for a reply that reached its token cap.
	Finish string `json:"finish"`
	// Status and Body, if either is set, are sent as they are instead of a reply.
	Status int               `json:"status"`
	Body   string            `json:"body"`
	Header map[string]string `json:"header"`
	// Fault keeps the reply from ending. After the text and calls, "cut" closes the
	// stream, "stall" falls silent and "drip" sends keep-alives for ever. A stall with
	// nothing to send holds back the headers too.
	Fault   string `json:"fault"`
	DelayMs int    `json:"delay_ms"`
	// Repeat is how many requests the step answers: 0 is one, and -1 all that follow.
	Repeat int `json:"repeat"`
	// Token counts default to a quarter of the bytes.
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
}

// Call is a tool call. Raw replaces Input for arguments that are not JSON.
type Call struct {
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"`
	Raw   string          `json:"raw"`
}

func (c Call) arguments() string {
	if c.Raw != "" {
		return c.Raw
	}
	return string(c.Input)
}

// Parse reads one Step a line. Blank lines and lines that start with # are skipped.
func Parse(jsonLines []byte) ([]Step, error) {
	var steps []Step
	for i, line := range bytes.Split(jsonLines, []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		var step Step
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&step); err != nil {
			return nil, fmt.Errorf("script line %d: %w", i+1, err)
		}
		if !slices.Contains([]string{"", "stall", "drip", "cut"}, step.Fault) {
			return nil, fmt.Errorf("script line %d: unknown fault %q; use stall, drip or cut", i+1, step.Fault)
		}
		steps = append(steps, step)
	}
	return steps, nil
}

package classifier

import (
	"fmt"
	"slices"
	"sync"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

const (
	maxRecentCalls  = 20
	maxOlderDenials = 5
	maxInjections   = 5
	keptTextBytes   = 16 << 10
	keptCallBytes   = 64 << 10
)

// History is what the classifier is told of the run so far. Its size does not grow with
// the run. The zero value is ready, nil is empty, and it is safe for concurrent use.
type History struct {
	mu     sync.Mutex
	recent []PastCall
	// denials outlive recent, so that many harmless calls cannot push one out.
	denials    []PastCall
	injections []string
	denied     bool
}

// PastCall is an earlier call with its final decision.
type PastCall struct {
	call.Call
	call.Decision
}

// Record adds a call with its final decision.
func (h *History) Record(toolCall call.Call, decision call.Decision) {
	if h == nil || decision.Verdict == call.Escalate {
		return
	}
	past := PastCall{withoutLongStrings(toolCall), decision}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.denied = h.denied || decision.Verdict == call.Deny
	if call.NatureOf(toolCall.Tool) == call.AgentText {
		return
	}
	if len(h.recent) == maxRecentCalls && h.recent[0].Verdict == call.Deny {
		h.denials = keepLast(h.denials, h.recent[0], maxOlderDenials)
	}
	h.recent = keepLast(h.recent, past, maxRecentCalls)
}

// NoteInjection tells later checks that text from source held planted instructions.
func (h *History) NoteInjection(source string) {
	if h == nil {
		return
	}
	source = placeholderIfLong(source)
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Contains(h.injections, source) {
		h.injections = keepLast(h.injections, source, maxInjections)
	}
}

// AnyDenied reports whether any call of the run has been denied.
func (h *History) AnyDenied() bool {
	if h == nil {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.denied
}

// Calls returns a copy of the kept calls, oldest first.
func (h *History) Calls() []PastCall {
	calls, _ := h.snapshot()
	return calls
}

// snapshot returns copies of the kept calls, oldest first, and of the sources of injections.
func (h *History) snapshot() (calls []PastCall, injections []string) {
	if h == nil {
		return nil, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Concat(h.denials, h.recent), slices.Clone(h.injections)
}

func keepLast[T any](items []T, item T, limit int) []T {
	if len(items) == limit {
		items = slices.Delete(items, 0, 1)
	}
	return append(items, item)
}

// withoutLongStrings drops the long strings from a call. It cuts none, because the call is not
// yet redacted and half a secret would no longer be recognised.
func withoutLongStrings(toolCall call.Call) call.Call {
	if len(toolCall.Input) > keptTextBytes {
		input := mapStrings(toolCall.Input, func(s string) string { return jsonString(placeholderIfLong(s)) })
		if len(input) > keptCallBytes {
			input = jsonString(placeholderIfLong(input))
		}
		toolCall.Input = []byte(input)
	}
	toolCall.Cause = ""
	return toolCall
}

func placeholderIfLong(text string) string {
	if len(text) > keptTextBytes {
		return fmt.Sprintf(notShown, len(text))
	}
	return text
}

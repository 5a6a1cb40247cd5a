package classifier

import (
	"fmt"
	"slices"
	"sync"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

const (
	recentCalls   = 20
	olderDenials  = 5
	injectionsMax = 5
	keptTextBytes = 16 << 10
	keptCallBytes = 64 << 10
)

// History is what the classifier is told of the run so far. Its size does not grow with
// the run. The zero value is ready, nil is empty, and it is safe for concurrent use.
type History struct {
	mu     sync.Mutex
	recent []PastCall
	// denials outlive recent, so that a string of harmless calls cannot bury one.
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
	past := PastCall{bounded(toolCall), decision}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.denied = h.denied || decision.Verdict == call.Deny
	if call.NatureOf(toolCall.Tool) == call.Talks {
		return
	}
	if len(h.recent) == recentCalls && h.recent[0].Verdict == call.Deny {
		h.denials = keepLast(h.denials, h.recent[0], olderDenials)
	}
	h.recent = keepLast(h.recent, past, recentCalls)
}

// NoteInjection tells later checks that text from source held planted instructions.
func (h *History) NoteInjection(source string) {
	if h == nil {
		return
	}
	source = wholeOrSize(source)
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Contains(h.injections, source) {
		h.injections = keepLast(h.injections, source, injectionsMax)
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
	calls, _ := h.recall()
	return calls
}

// recall returns copies of the kept calls, oldest first, and of the sources of injections.
func (h *History) recall() (calls []PastCall, injections []string) {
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

// bounded drops the long strings from a call. It cuts none, because the call is not
// yet redacted and half a secret would no longer be recognised.
func bounded(toolCall call.Call) call.Call {
	if len(toolCall.Input) > keptTextBytes {
		input := mapStrings(toolCall.Input, func(s string) string { return quoted(wholeOrSize(s)) })
		if len(input) > keptCallBytes {
			input = quoted(wholeOrSize(input))
		}
		toolCall.Input = []byte(input)
	}
	toolCall.Cause = ""
	return toolCall
}

func wholeOrSize(text string) string {
	if len(text) > keptTextBytes {
		return fmt.Sprintf(notShown, len(text))
	}
	return text
}

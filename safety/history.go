package safety

import (
	"fmt"
	"slices"
	"sync"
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
	recent []pastCall
	// denials outlive recent, so that a string of harmless calls cannot bury one.
	denials    []pastCall
	injections []string
	denied     bool
}

type pastCall struct {
	Call
	Decision
}

// Record adds a call with its final decision.
func (h *History) Record(call Call, decision Decision) {
	if h == nil || decision.Verdict == Escalate {
		return
	}
	past := pastCall{bounded(call), decision}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.denied = h.denied || decision.Verdict == Deny
	if isAgentProse(call.Tool) {
		return
	}
	if len(h.recent) == recentCalls && h.recent[0].Verdict == Deny {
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

func (h *History) anyDenied() bool {
	if h == nil {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.denied
}

// recall returns copies of the kept calls, oldest first, and of the sources of injections.
func (h *History) recall() (calls []pastCall, injections []string) {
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

// isAgentProse names the tools whose input is only the agent talking, which must not sway the classifier.
func isAgentProse(tool string) bool {
	switch tool {
	case "Thinking", "TodoWrite", "Memory", "AskUserQuestion", "GiveUp":
		return true
	}
	return false
}

// bounded drops the long strings from a call. It cuts none, because the call is not
// yet redacted and half a secret would no longer be recognised.
func bounded(call Call) Call {
	if len(call.Input) > keptTextBytes {
		input := mapStrings(call.Input, func(s string) string { return quoted(wholeOrSize(s)) })
		if len(input) > keptCallBytes {
			input = quoted(wholeOrSize(input))
		}
		call.Input = []byte(input)
	}
	call.Cause = ""
	return call
}

func wholeOrSize(text string) string {
	if len(text) > keptTextBytes {
		return notShown(len(text))
	}
	return text
}

func notShown(size int) string { return fmt.Sprintf("[%d bytes not shown]", size) }

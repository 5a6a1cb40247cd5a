package model

import (
	"crypto/rand"
	"math"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxCalls      = 1024
	bytesPerToken = 4
)

// parser puts a reply together from one API's JSON.
type parser interface {
	// add takes one event of a stream, or the whole of a reply that was not streamed.
	add(event gjson.Result) *failure
	// message returns the finished message, with the echo that the server wants back.
	message() *Message
}

// partialReply is the state of a reply being read that all parsers share.
type partialReply struct {
	text    strings.Builder
	refusal strings.Builder
	usage   Usage
	// received grows with every piece of output, so that empty events are not progress.
	received int
	// finished is set once the server has said that the reply is whole.
	finished bool
	// closed is set once no further event matters.
	closed bool
	cutOff bool
	// hasReasoning is set if the model is known to have spent tokens on thinking.
	hasReasoning bool
}

// append adds output to one of the reply's parts.
func (r *partialReply) append(part *strings.Builder, piece string) {
	part.WriteString(piece)
	r.received += len(piece)
}

// answer is the text without the thinking that some servers leave at its start.
func (r *partialReply) answer() string {
	text := r.text.String()
	thinking, found := strings.CutPrefix(strings.TrimLeft(text, " \r\n"), "<think>")
	if !found {
		return text
	}
	r.hasReasoning = true
	_, text, _ = strings.Cut(thinking, "</think>")
	return strings.TrimLeft(text, " \r\n")
}

// readUsage takes either API's counts. They are running totals, so the latest wins.
func (r *partialReply) readUsage(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	count := func(paths ...string) int64 { return maxCount(usage, paths...) }
	latest := Usage{
		Input:  count("prompt_tokens", "input_tokens"),
		Output: count("completion_tokens", "output_tokens"),
		Cached: count("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens",
			"prompt_cache_hit_tokens"),
		CacheWrite: count("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens",
			"cache_creation_input_tokens"),
	}
	if latest == (Usage{}) {
		return
	}
	// Some gateways count input as Anthropic does, without the cache.
	if cache := latest.Cached + latest.CacheWrite; cache > latest.Input {
		latest.Input += cache
	}
	// Gemini bills thinking as output but shows it only in the total.
	if latest.Input > 0 {
		latest.Output = max(latest.Output, count("total_tokens")-latest.Input)
	}
	r.usage = latest
	if count("completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens") > 0 {
		r.hasReasoning = true
	}
}

// maxCount reads a count that servers keep under different names, and returns the highest.
func maxCount(object gjson.Result, paths ...string) (n int64) {
	for _, path := range paths {
		n = max(n, object.Get(path).Int())
	}
	return min(n, math.MaxInt32)
}

// usageOrEstimate fills in what the server left out, so that budgets hold on any server.
func (r *partialReply) usageOrEstimate(requestBytes int) Usage {
	usage := r.usage
	if usage.Input == 0 {
		usage.Input = int64(requestBytes / bytesPerToken)
	}
	if usage.Output == 0 {
		usage.Output = int64((r.received + bytesPerToken - 1) / bytesPerToken)
	}
	return usage
}

// normalizeCalls gives each call an ID of its own, and a call without arguments an empty object.
func normalizeCalls(calls []ToolCall) {
	seen := make(map[string]bool, len(calls))
	for i := range calls {
		call := &calls[i]
		if call.ID == "" || seen[call.ID] {
			call.ID = "call_" + rand.Text()
		}
		seen[call.ID] = true
		if strings.TrimSpace(call.Arguments) == "" {
			call.Arguments = "{}"
		}
	}
}

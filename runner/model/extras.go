package model

import (
	"errors"
	"net/http"
	"strings"
)

// extras is a set of request fields that we can do without. Support for them varies
// by model as well as by server, so one that is refused by name is not sent again.
type extras uint32

const (
	extraQuick       extras = 1 << iota // the profile's best way to turn thinking down
	extraQuickSecond                    // its next best
	extraStreamUsage
	extraMaxTokens // replaced by max_completion_tokens
	extraCaching
	extraEncryptedReasoning
	extraTemperature
)

// thinkingRoom is added to a quick request's cap for a model that thinks regardless.
const thinkingRoom = 2048

// refusalWords tell which extra a server's error is about.
var refusalWords = []struct {
	extra extras
	words []string
}{
	{extraEncryptedReasoning, []string{"encrypted content is not supported", "include"}},
	{extraTemperature, []string{"temperature"}},
	{extraQuick | extraQuickSecond, []string{"reasoning", "effort", "thinking", "chat_template_kwargs"}},
	{extraStreamUsage, []string{"stream_options"}},
	{extraMaxTokens, []string{"max_completion_tokens"}},
	{extraCaching, []string{"prompt_cache", "cache_control"}},
}

// refusedIn returns the extra, of those in e, that the failure names, or 0.
func (e extras) refusedIn(failed *failure) extras {
	badRequest := failed.status == http.StatusBadRequest || failed.status == http.StatusUnprocessableEntity
	if !badRequest || errors.Is(failed, ErrOverflow) {
		return 0
	}
	body := strings.ToLower(failed.body)
	for _, refusal := range refusalWords {
		if extra := e & refusal.extra; extra != 0 && containsAny(body, refusal.words...) {
			return extra
		}
	}
	return 0
}

// use reports whether the extra may go into this request, and notes that it did.
func (b *body) use(extra extras) bool {
	if b.refused&extra != 0 {
		return false
	}
	b.sent |= extra
	return true
}

// turnThinkingDown adds the best of the switches that the server has not refused.
func (b *body) turnThinkingDown(switches []string) {
	for i, field := range switches {
		if b.use(extraQuick << i) {
			b.raw(",", field)
			return
		}
	}
}

// tokenCap is the cap to send. Thinking counts against it, so a model that is known
// to think would otherwise spend a small one before its first word.
func (c *Client) tokenCap(request Request, b *body) int {
	onLowEffort := b.sent&extraQuickSecond != 0
	if request.Quick && request.MaxTokens > 0 && (onLowEffort || c.thinks.Load()) {
		return request.MaxTokens + thinkingRoom
	}
	return request.MaxTokens
}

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
	extraThinkingSwitch   extras = 1 << iota // the profile's best way to turn thinking down
	extraThinkingFallback                    // its next best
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
	{extraThinkingSwitch | extraThinkingFallback, []string{"reasoning", "effort", "thinking", "chat_template_kwargs"}},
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
func (e *envelope) use(extra extras) bool {
	if e.refused&extra != 0 {
		return false
	}
	e.sent |= extra
	return true
}

// useZeroTemperature reports whether to send a temperature of 0. Without it a
// verdict is partly random, and asking again can overturn a denial.
func (e *envelope) useZeroTemperature() bool {
	return e.quick && e.profile.takesTemperature && e.use(extraTemperature)
}

// useThinkingSwitch returns, for a quick request, the first of at most two ways to turn
// thinking down that the server has not refused. Otherwise it returns the zero value.
func useThinkingSwitch[T any](e *envelope, switches []T) (none T) {
	for i, candidate := range switches {
		if e.quick && e.use(extraThinkingSwitch<<i) {
			return candidate
		}
	}
	return none
}

// useTokenCap sets e.tokenCap and reports whether there is one. Call it after useThinkingSwitch:
// thinking counts against the cap, so a model that will think anyway needs a larger one.
func (e *envelope) useTokenCap() bool {
	e.tokenCap = int64(e.maxTokens)
	willThink := e.alwaysThinks || e.sent&extraThinkingFallback != 0
	if e.quick && e.maxTokens > 0 && willThink {
		e.tokenCap += thinkingRoom
	}
	return e.tokenCap > 0
}

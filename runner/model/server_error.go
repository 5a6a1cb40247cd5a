package model

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

func httpFailure(status int, header http.Header, body string) *failure {
	if status < http.StatusBadRequest {
		target, _, _ := strings.Cut(header.Get("Location"), "?")
		return &failure{
			what:  fmt.Sprintf("the server redirects (HTTP %d) to an address where the key is not sent", status),
			quote: target,
			cure:  "set --base-url to the final address", kind: ErrPermanent, status: status,
		}
	}
	failed := serverFailure(status, body)
	if wait, asked := retryAfter(header); asked {
		failed.wait = wait
		if status == http.StatusPaymentRequired { // With a wait, it means that running requests hold the credit.
			failed.kind, failed.retries = nil, rateLimitRetries
		}
	}
	return failed
}

// errorIn finds an error that came with status 200, nested or flat.
func errorIn(value gjson.Result) *failure {
	nested := value.Get("error")
	hasMembers := nested.IsObject() && nested.Get("*").Exists()
	if nested.Str != "" || hasMembers || value.Get("type").Str == "error" || value.Get("object").Str == "error" {
		return serverFailure(0, value.Raw)
	}
	return nil
}

// serverFailure classifies an error that the server reported. Status is 0 inside a reply.
func serverFailure(status int, body string) *failure {
	detail := gjson.Parse(body)
	if detail.IsArray() {
		detail = detail.Get("0")
	}
	if nested := detail.Get("error"); nested.IsObject() {
		detail = nested
	}
	message := cmp.Or(detail.Get("message").Str, detail.Get("detail").String(), detail.Get("error").Str, body)
	if upstream := detail.Get("metadata.raw").Str; upstream != "" {
		message += ": " + upstream
	}
	failed := &failure{quote: message, status: status, body: detail.Raw + message, wait: waitIn(message)}
	if status == 0 {
		failed.what = "the server reported an error in its reply"
		if code := detail.Get("code").Int(); code >= 400 && code < 600 {
			failed.status = int(code)
		}
	} else {
		failed.what = fmt.Sprintf("the server answered HTTP %d", status)
		failed.quote = cmp.Or(strings.TrimSpace(message), http.StatusText(status))
	}
	failed.classify(strings.ToLower(failed.body))
	return failed
}

// classify goes by the error's words as well as its status, because servers disagree about statuses.
func (f *failure) classify(text string) {
	switch {
	case f.status == http.StatusPaymentRequired || isQuotaSpent(text):
		f.kind, f.cure = ErrPermanent, "add credit or raise the account's spending limit"
	case f.status == http.StatusTooManyRequests || containsAny(text, "rate_limit_exceeded", "slow_down"):
		f.retries, f.cure = rateLimitRetries, "run fewer jobs at once, or raise the account's rate limit"
	case f.status == http.StatusRequestEntityTooLarge || containsAny(text, overflowWords...):
		f.kind, f.cure = ErrOverflow, "set --context-window to the model's real window, or give the model a larger one"
	case f.status == http.StatusUnauthorized || containsAny(text, "invalid_api_key", "api key not valid"):
		f.kind, f.cure = ErrPermanent, "check the key in QCR_API_KEY or OPENAI_API_KEY, and that it is for this server"
	case containsAny(text, contentFilterWords...):
		f.cure = cureFilter
	case containsAny(text, "--jinja", "--enable-auto-tool-choice", "does not support tools"):
		f.kind, f.cure = ErrPermanent, "serve a model that can call tools, with tool calling turned on"
	case f.status == http.StatusServiceUnavailable && strings.Contains(text, "loading model"):
		f.retries, f.cure = rateLimitRetries, "wait until the server has loaded its model"
	case containsAny(text, "http request to an https server", "http request was sent to https port"):
		f.kind, f.cure = ErrPermanent, "start --base-url with https://"
	case f.status == http.StatusGone:
		f.kind, f.cure = ErrPermanent, "this service has closed: set --base-url or --model to another"
	case f.status == http.StatusForbidden:
		f.kind, f.cure = ErrPermanent, "check that the key may use this model, from this network"
	case f.status == 0 || f.status >= 500 || f.status == http.StatusRequestTimeout || f.status == http.StatusConflict:
		f.retries, f.cure = transientRetries, cureServer
	default:
		f.kind, f.cure = ErrPermanent, "check --model, --provider and --api"
	}
}

var contentFilterWords = []string{
	"content_filter", "content_policy", "invalid_prompt", "data_inspection_failed", "input was flagged",
}

var overflowWords = []string{
	"context_length_exceeded", "exceeds the context window", "maximum context length", "prompt is too long",
	"input token count", "range of input length", "exceeds the available context size", "exceed_context_size",
	"context size has been exceeded", "contextwindowexceeded", "maximum model length",
}

// isQuotaSpent tells an empty account from a per-minute limit. DashScope calls both
// insufficient_quota, but only for the limit does it speak of tokens or link to itself.
func isQuotaSpent(text string) bool {
	if strings.Contains(text, "insufficient_quota") {
		return !containsAny(text, "allocated quota", "token-limit", "aliyun", "alibabacloud")
	}
	return containsAny(text, "credit_balance_exhausted", "_spend_limit_exceeded", "organization_usage_limit_exceeded",
		"credit balance is too low", "budget_exceeded")
}

// retryAfter reads the wait that a response's headers ask for.
func retryAfter(header http.Header) (wait time.Duration, asked bool) {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return wait, true
	}
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		return time.Duration(min(seconds, 1e9) * float64(time.Second)), true
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date), true
	}
	return 0, false
}

// waitIn reads a wait from a message such as "Please retry in 12.5s.", or returns 0.
func waitIn(message string) time.Duration {
	for _, lead := range []string{"retry in ", "try again in "} {
		if _, rest, found := strings.Cut(strings.ToLower(message), lead); found {
			word, _, _ := strings.Cut(rest, " ")
			wait, _ := time.ParseDuration(strings.TrimRight(word, ".,\n"))
			return wait
		}
	}
	return 0
}

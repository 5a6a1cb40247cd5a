package model

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
)

// Retries for each kind of failure. Those for a rate limit outlast a per-minute window.
const (
	firstContactRetries = 2
	stallRetries        = 2
	transientRetries    = 5
	rateLimitRetries    = 7
)

const (
	cureEndpoint = "check --base-url (most end in /v1) and --api"
	cureFilter   = "reword the task or use another model"
)

// failure is why one attempt gave no reply.
type failure struct {
	what, cure string
	// kind is ErrPermanent, ErrOverflow or nil.
	kind error
	// retries is how many the whole request may have had for this one to earn another.
	retries int
	// wait is the pause that the server asked for.
	wait time.Duration
	// status and body are the server's, where it reported an error.
	status int
	body   string
}

func (f *failure) Error() string {
	if f.cure == "" {
		return f.what
	}
	return strings.TrimSuffix(f.what, ".") + "; " + f.cure
}

func (f *failure) Unwrap() error { return f.kind }

// Diagnose splits an error from Complete into what went wrong and its cure, which may be empty.
func Diagnose(err error) (what, cure string) {
	if failed, ok := errors.AsType[*failure](err); ok {
		return failed.what, failed.cure
	}
	return err.Error(), ""
}

// explain adds what only the client knows, and removes a key that the server quoted.
func (c *Client) explain(failed *failure) *failure {
	switch {
	case failed.status == http.StatusUnauthorized && c.config.APIKey == "":
		failed.cure = "no key was sent: set QCR_API_KEY or OPENAI_API_KEY"
	case failed.kind == ErrPermanent && c.api == chatAPI && containsAny(failed.body, "/v1/responses", `"reasoning_effort"`):
		failed.cure = "use --api responses"
	case failed.status == http.StatusNotFound:
		failed.cure = fmt.Sprintf("asked for model %q at %s: check --model, --base-url (most end in /v1) and --api",
			c.config.Model, c.address())
	}
	// Placeholder keys for local servers, such as "ollama", are ordinary words.
	if len(c.config.APIKey) >= 12 {
		failed.what = strings.ReplaceAll(failed.what, c.config.APIKey, "[API key]")
	}
	return failed
}

// unreachable explains a request that got no response at all.
func (c *Client) unreachable(err error) *failure {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The wrapper quotes the URL with its query.
	}
	failed := &failure{
		what:    fmt.Sprintf("cannot reach %s: %v", c.address(), err),
		cure:    "check that the server is running and that --base-url (OPENAI_BASE_URL) names it",
		retries: transientRetries,
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		failed.kind, failed.retries = ErrPermanent, 0
		failed.cure = "check --base-url, or name the server's CA certificate in SSL_CERT_FILE"
	case errors.Is(err, http.ErrSchemeMismatch):
		failed.kind, failed.retries = ErrPermanent, 0
		failed.cure = "start --base-url with http://"
	case c.answered.Load():
		// A server that has answered before is probably restarting.
	case isNetwork && network.Timeout():
		failed.retries = 0
	default:
		failed.retries = firstContactRetries
	}
	return failed
}

// endedEarly explains a body that stopped, with err, before the reply was whole.
func endedEarly(err error) *failure {
	if errors.Is(err, errTooLarge) {
		return &failure{
			what: fmt.Sprintf("the reply is larger than %d MiB, or 32 MiB in one event", maxReplyBytes>>20),
			cure: "check the server, or use another model",
		}
	}
	failed := &failure{what: "the reply ended before it was complete", retries: transientRetries,
		cure: "check the server's log, and any proxy in between"}
	if err != nil && !errors.Is(err, io.EOF) {
		failed.what += ": " + err.Error()
	}
	return failed
}

func notAnAPI(body string) *failure {
	return &failure{what: "the server's answer is not a model's reply: " + excerpt(body),
		cure: cureEndpoint, retries: firstContactRetries}
}

func httpFailure(status int, header http.Header, body string) *failure {
	if status < http.StatusBadRequest {
		target, _, _ := strings.Cut(header.Get("Location"), "?")
		return &failure{
			what: fmt.Sprintf("the server redirects to %q (HTTP %d), where the key is not sent", excerpt(target), status),
			cure: "set --base-url to the final address", kind: ErrPermanent, status: status,
		}
	}
	failed := serverFailure(status, body)
	if wait, asked := retryAfter(header); asked {
		failed.wait = wait
		if status == http.StatusPaymentRequired { // Credit is only held by requests under way.
			failed.kind, failed.retries = nil, rateLimitRetries
		}
	}
	return failed
}

// errorIn finds an error that came with status 200, nested or flat.
func errorIn(value gjson.Result) *failure {
	nested := value.Get("error")
	if nested.Str != "" || nested.IsObject() && nested.Get("*").Exists() ||
		value.Get("type").Str == "error" || value.Get("object").Str == "error" {
		return serverFailure(0, value.Raw)
	}
	return nil
}

// serverFailure sorts an error that the server reported. Status is 0 inside a reply.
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
	failed := &failure{status: status, body: detail.Raw + message, wait: waitIn(message)}
	if status == 0 {
		failed.what = "the server reported an error in its reply: " + excerpt(message)
		if code := detail.Get("code").Int(); code >= 400 && code < 600 {
			failed.status = int(code)
		}
	} else {
		failed.what = fmt.Sprintf("the server answered HTTP %d: %s", status, cmp.Or(excerpt(message), http.StatusText(status)))
	}
	failed.classify(strings.ToLower(failed.body))
	return failed
}

// classify goes by the words first, because servers disagree about statuses.
func (f *failure) classify(text string) {
	switch {
	case f.status == http.StatusPaymentRequired || quotaSpent(text):
		f.kind, f.cure = ErrPermanent, "add credit or raise the account's spending limit"
	case f.status == http.StatusTooManyRequests || containsAny(text, "rate_limit_exceeded", "slow_down"):
		f.retries, f.cure = rateLimitRetries, "run fewer jobs at once, or raise the account's rate limit"
	case f.status == http.StatusRequestEntityTooLarge || containsAny(text, overflowWords...):
		f.kind, f.cure = ErrOverflow, "set --context-window to the model's real window, or give the model a larger one"
	case f.status == http.StatusUnauthorized || containsAny(text, "invalid_api_key", "api key not valid"):
		f.kind, f.cure = ErrPermanent, "check the key in QCR_API_KEY or OPENAI_API_KEY, and that it is for this server"
	case containsAny(text, "content_filter", "content_policy", "invalid_prompt", "data_inspection_failed"):
		f.cure = cureFilter
	case containsAny(text, "--jinja", "--enable-auto-tool-choice", "does not support tools"):
		f.kind, f.cure = ErrPermanent, "serve a model that can call tools, with tool calling turned on"
	case f.status == http.StatusForbidden:
		f.kind, f.cure = ErrPermanent, "check that the key may use this model, from this network"
	case f.status == 0 || f.status >= 500 || f.status == http.StatusRequestTimeout || f.status == http.StatusConflict:
		f.retries, f.cure = transientRetries, "check the server's log or the provider's status page"
	default:
		f.kind, f.cure = ErrPermanent, "check --model, --provider and --api"
	}
}

var overflowWords = []string{
	"context_length_exceeded", "exceeds the context window", "maximum context length", "prompt is too long",
	"input token count", "range of input length", "exceeds the available context size", "exceed_context_size",
	"context size has been exceeded", "contextwindowexceeded", "maximum model length",
}

// quotaSpent tells an empty account from a per-minute limit. DashScope calls both
// insufficient_quota, but only for the limit does it speak of tokens or link to itself.
func quotaSpent(text string) bool {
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

// excerpt makes a server's text one short line. It ends between words, so that a
// secret in the text is either whole, and can be redacted, or absent.
func excerpt(text string) string {
	const limit = 600
	var line []string
	size := 0
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		if size += len(word) + 1; size > limit {
			line = append(line, "...")
			break
		}
		line = append(line, word)
	}
	return strings.Join(line, " ")
}

func containsAny(text string, words ...string) bool {
	for _, word := range words {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

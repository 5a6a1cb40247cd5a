package model

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
)

// Retries for each kind of failure. Those for a rate limit outlast a per-minute window.
const (
	unansweredRetries = 2
	stallRetries      = 2
	transientRetries  = 5
	rateLimitRetries  = 7
)

const (
	cureEndpoint    = "check --base-url (most end in /v1) and --api"
	cureFilter      = "reword the task or use another model"
	cureBrokenReply = "check the server's log, and any proxy in between"
	cureServer      = "check the server's log or the provider's status page"
)

// failure is why one attempt gave no reply.
type failure struct {
	what, cure string
	// quote is the server's or the network's own text, whole. Client.explain adds it to what.
	quote string
	// kind is ErrPermanent, ErrOverflow or nil.
	kind error
	// retries is the limit for this kind of failure. It counts all of the request's retries, whatever their cause.
	retries int
	// wait is the pause that the server asked for.
	wait time.Duration
	// status and body are the server's, where it reported an error.
	status int
	body   string
}

func (f *failure) Error() string {
	if strings.HasSuffix(f.what, "...") {
		return f.what + "; " + f.cure
	}
	return strings.TrimSuffix(f.what, ".") + "; " + f.cure
}

func (f *failure) Unwrap() error { return f.kind }

// Diagnose splits an error from Complete into what went wrong and its cure, if it has one.
func Diagnose(err error) (what, cure string) {
	if failed, ok := errors.AsType[*failure](err); ok {
		return failed.what, failed.cure
	}
	return err.Error(), ""
}

// explain makes a failure ready to show. It picks a better cure where the client's configuration suggests one,
// and adds the server's words.
func (c *Client) explain(failed *failure) *failure {
	switch apiCure := c.wire.cure(failed); {
	case failed.status == http.StatusUnauthorized && c.config.APIKey == "":
		failed.cure = "no key was sent: set QCR_API_KEY or OPENAI_API_KEY"
	case apiCure != "":
		failed.cure = apiCure
	case failed.status == http.StatusNotFound:
		failed.cure = fmt.Sprintf("asked for model %q at %s: check --model, --base-url (most end in /v1) and --api",
			c.config.Model, c.address())
	}
	if said := c.excerpt(failed.quote); said != "" {
		failed.what += ": " + said
	}
	return failed
}

// excerpt makes a server's text one short line. It hides secrets twice before it cuts: joining the lines
// changes a secret that has line breaks, and completes one that the server wrapped.
func (c *Client) excerpt(text string) string {
	const limit = 600
	text = c.hideSecrets(text[:min(len(text), maxErrorBytes)])
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := c.hideSecrets(strings.Join(words, " "))
	if len(line) > limit {
		return strings.TrimSpace(strings.ToValidUTF8(line[:limit], "")) + " ..."
	}
	return line
}

func (c *Client) hideSecrets(text string) string {
	// Placeholder keys for local servers, such as "ollama", are ordinary words.
	if len(c.config.APIKey) >= 12 {
		text = strings.ReplaceAll(text, c.config.APIKey, "[API key]")
	}
	if c.config.Redact != nil {
		text = c.config.Redact(text)
	}
	return text
}

// unreachable explains a request that got no response at all.
func (c *Client) unreachable(err error) *failure {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The wrapper quotes the URL with its query.
	}
	failed := &failure{
		what:    "cannot reach " + c.address(),
		quote:   err.Error(),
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
	case c.hasAnswered.Load():
		// A server that has answered before is probably restarting.
	case isNetwork && network.Timeout():
		failed.retries = 0
	default:
		failed.retries = unansweredRetries
	}
	return failed
}

// endedEarly explains a body that stopped, with err, before the reply was whole.
func endedEarly(err error) *failure {
	if errors.Is(err, errTooLarge) {
		return &failure{
			what: fmt.Sprintf("the reply is larger than %d MiB, or its stream than %d MiB",
				maxEventBytes>>20, maxReplyBytes>>20),
			cure: "check the server, or use another model",
		}
	}
	failed := &failure{what: "the reply ended before it was complete", cure: cureBrokenReply, retries: transientRetries}
	if err != nil && !errors.Is(err, io.EOF) {
		failed.quote = err.Error()
	}
	return failed
}

func abortedByServer(reason string) *failure {
	return &failure{what: "the server gave up on the reply", quote: reason, cure: cureServer, retries: transientRetries}
}

func tooManyCalls() *failure {
	return &failure{what: fmt.Sprintf("the reply holds more than %d tool calls", maxCalls), cure: "use another model"}
}

func filtered() *failure {
	return &failure{what: "the provider's content filter stopped the reply", cure: cureFilter}
}

func notAnAPI(body string) *failure {
	return &failure{what: "the server's answer is not a model's reply", quote: body,
		cure: cureEndpoint, retries: unansweredRetries}
}

func containsAny(text string, words ...string) bool {
	for _, word := range words {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

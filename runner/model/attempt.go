package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

const (
	maxErrorBytes = 64 << 10
	// usageGrace is how long the token counts may lag behind the end of a reply.
	usageGrace = 2 * time.Second
	// closeGrace is how long we read on once we have all we need. A body that is
	// read to its end leaves the connection open for the next request.
	closeGrace = 20 * time.Millisecond
)

// attempt is one request and its reply.
type attempt struct {
	partialReply
	parser   parser
	watchdog *watchdog
	body     watchedBody
	enough   func(text string) bool
	// hasEnough is set once enough has held; enoughText is the text that it held for.
	hasEnough  bool
	enoughText string
}

// sendOnce makes one attempt.
func (c *Client) sendOnce(ctx context.Context, request Request, e *envelope, payload []byte) (Reply, *failure) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a := &attempt{enough: request.Enough, watchdog: newWatchdog(c.stallTimeout(), cancel)}
	defer a.watchdog.timer.Stop()
	a.parser = c.wire.newParser(&a.partialReply, e)

	failed := c.post(ctx, a, request.Purpose, payload)
	if failed != nil {
		if failed.status == 0 && errors.Is(context.Cause(ctx), errStalled) {
			failed = c.stalled(a)
		}
		if a.received == 0 {
			return Reply{}, c.explain(failed)
		}
		return Reply{Message: &Message{Role: Assistant}, Usage: a.usageOrEstimate(len(payload))}, c.explain(failed)
	}
	reply := Reply{Message: &Message{Role: Assistant, Text: a.enoughText}, Usage: a.usageOrEstimate(len(payload))}
	if !a.hasEnough {
		reply.Message, reply.CutOff = a.parser.message(), a.cutOff
	}
	if request.Quick && reply.CutOff && a.hasReasoning {
		c.alwaysThinks.Store(true)
	}
	return reply, nil
}

func (c *Client) stallTimeout() time.Duration {
	if c.Local() {
		return cmp.Or(c.config.StallTimeout, localStall)
	}
	return cmp.Or(c.config.StallTimeout, hostedStall)
}

func (c *Client) stalled(a *attempt) *failure {
	when := "before its reply began"
	if a.received > 0 {
		when = "in the middle of its reply"
	}
	waited := time.Since(a.watchdog.start).Round(100 * time.Millisecond)
	return &failure{
		what:    fmt.Sprintf("%s stalled %s (gave up after %s)", c.endpoint.Host, when, waited),
		cure:    "check the server's load, or use a faster model",
		retries: stallRetries,
	}
}

// post sends the payload and reads the reply into a. It takes the response from the
// SDK raw, because the SDK's errors lose the message of many servers.
func (c *Client) post(ctx context.Context, a *attempt, purpose string, payload []byte) *failure {
	var response *http.Response
	var errorBody strings.Builder
	watch := func(request *http.Request, next option.MiddlewareNext) (_ *http.Response, err error) {
		// The SDK drops the base URL's query, which Azure needs.
		request.URL = c.endpoint.JoinPath(c.wire.path())
		c.wire.setHeaders(request.Header, c.config.APIKey)
		// net/http sends a body with its headers, in one write, only if it can see that it is in memory.
		request.Body = io.NopCloser(bytes.NewReader(payload))
		// A nil value sends no header, but lets net/http retry at once if a reused connection turns out to be closed.
		request.Header["Idempotency-Key"] = nil
		if response, err = next(request); err != nil {
			return nil, err
		}
		a.body = watchedBody{ReadCloser: response.Body, watchdog: a.watchdog, remaining: maxReplyBytes}
		if response.StatusCode >= http.StatusMultipleChoices {
			a.body.remaining, a.body.copyTo = maxErrorBytes, &errorBody
			a.watchdog.expireIn(usageGrace)
		}
		response.Body = &a.body
		return response, nil
	}
	// openai.NewClient would read the OPENAI_* variables. Keep this a local: as a field of Client it
	// would make the linker keep every service of the SDK, 17 MB of binary and 7 MB of memory.
	sdk := openai.Client{Options: c.sdkOptions}
	err := sdk.Post(ctx, c.wire.path(), payload, new(*http.Response),
		option.WithHeader("X-Qcr-Purpose", purpose), option.WithMiddleware(watch))
	if a.body.ReadCloser == nil {
		return c.unreachable(err)
	}
	defer a.body.Close()
	c.hasAnswered.Store(true)
	if response.StatusCode >= http.StatusMultipleChoices {
		return httpFailure(response.StatusCode, response.Header, errorBody.String())
	}
	return a.read()
}

package model

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	// firstBackoff is the pause before the first retry; later ones double it.
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// maxServerWait is the most that a server may ask us to wait.
	maxServerWait = 5 * time.Minute
)

// Complete sends a request and returns the whole reply; a broken one is never returned in
// part. It retries what a retry can cure. If ctx ends first, the error wraps ctx.Err(),
// and a reply that had begun comes with it, empty but for the Usage that will be billed.
func (c *Client) Complete(ctx context.Context, request Request) (Reply, error) {
	var last *failure
	refused := extras(c.refused.Load())
	for retries := 0; ; {
		e, err := c.envelopeFor(request, refused)
		if err != nil {
			return Reply{}, err
		}
		body, err := c.encodeBody(e, request.Messages)
		if err != nil {
			return Reply{}, err
		}
		reply, failed := c.sendOnce(ctx, request, e, body)
		switch {
		case failed == nil:
			// Remember the refusals only now that leaving those extras out has worked.
			c.refused.Or(uint32(refused))
			return reply, nil
		case ctx.Err() != nil:
			return reply, c.interrupted(ctx, last)
		case e.sent.refusedIn(failed) != 0:
			refused |= e.sent.refusedIn(failed)
			continue
		}
		last = failed
		if err := c.waitToRetry(ctx, failed, retries); err != nil {
			return Reply{}, err
		}
		retries++
	}
}

// waitToRetry waits until the next attempt is due, or returns the reason to make none.
func (c *Client) waitToRetry(ctx context.Context, failed *failure, retries int) error {
	if retries >= failed.retries {
		if retries > 0 {
			return fmt.Errorf("after %d attempts: %w", retries+1, failed)
		}
		return failed
	}
	wait := failed.wait
	if wait <= 0 {
		wait = min(firstBackoff<<retries, maxBackoff)
		wait += rand.N(wait / 4) // Jitter keeps parallel jobs from retrying at the same moment.
	}
	deadline, limited := ctx.Deadline()
	pastDeadline := limited && wait > time.Until(deadline)
	if wait > maxServerWait || pastDeadline {
		return fmt.Errorf("no time to wait %s for a retry: %w", wait.Round(100*time.Millisecond), failed)
	}
	if c.config.OnRetry != nil {
		c.config.OnRetry(fmt.Sprintf("%s; retry %d of %d in %s",
			failed.what, retries+1, failed.retries, wait.Round(100*time.Millisecond)))
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return c.interrupted(ctx, failed)
	}
}

func (c *Client) interrupted(ctx context.Context, last *failure) error {
	err := ctx.Err()
	if cause := context.Cause(ctx); !errors.Is(cause, err) {
		err = fmt.Errorf("%w (%w)", cause, err)
	}
	if last != nil {
		return fmt.Errorf("%w while retrying: %s", err, last.what)
	}
	return fmt.Errorf("no complete reply from %s: %w", c.address(), err)
}

package model

import (
	"errors"
	"io"
	"time"
)

// Limits on one attempt, as multiples of the stall timeout. Keep-alives reset the timeout while a request is
// queued, and output does while it is answered, but only for this long, so that no attempt lasts for ever.
const (
	maxQueueTimeouts = 3
	maxReplyTimeouts = 10
)

// maxReplyBytes allows for Responses, which sends a call four times over.
const maxReplyBytes = 4 * maxEventBytes

var (
	errStalled  = errors.New("stalled")
	errTooLarge = errors.New("reply too large")
)

// watchdog cancels an attempt that makes no progress.
type watchdog struct {
	timer   *time.Timer
	start   time.Time
	timeout time.Duration
	// replying is set at the first output; after that, keep-alives no longer reset the timer.
	replying bool
}

func newWatchdog(timeout time.Duration, cancel func(error)) *watchdog {
	timer := time.AfterFunc(timeout, func() { cancel(errStalled) })
	return &watchdog{timer: timer, start: time.Now(), timeout: timeout}
}

func (w *watchdog) sawBytes() {
	if !w.replying && time.Since(w.start) < maxQueueTimeouts*w.timeout {
		w.timer.Reset(w.timeout)
	}
}

func (w *watchdog) sawOutput() {
	w.replying = true
	if time.Since(w.start) < maxReplyTimeouts*w.timeout {
		w.timer.Reset(w.timeout)
	}
}

// expireIn gives the rest of the attempt a fixed time.
func (w *watchdog) expireIn(grace time.Duration) {
	w.replying = true
	w.timer.Reset(min(grace, w.timeout))
}

// watchedBody is a response body with a size limit, whose reads feed a watchdog.
type watchedBody struct {
	io.ReadCloser
	watchdog  *watchdog
	remaining int
	// copyTo, if not nil, receives a copy of what is read.
	copyTo io.Writer
	// err is why reading ended.
	err error
}

func (b *watchedBody) Read(p []byte) (n int, _ error) {
	if b.err == nil && b.remaining <= 0 {
		b.err = errTooLarge
	}
	if b.err != nil {
		return 0, b.err
	}
	n, b.err = b.ReadCloser.Read(p[:min(len(p), b.remaining)])
	if n > 0 {
		b.remaining -= n
		b.watchdog.sawBytes()
	}
	if b.copyTo != nil {
		_, _ = b.copyTo.Write(p[:n])
	}
	return n, b.err
}

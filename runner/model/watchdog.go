package model

import (
	"errors"
	"io"
	"time"
)

// Limits on one attempt, in stall timeouts. Keep-alives show that a request is queued, and
// output that it is being answered, but a server that drips either must not hold us for ever.
const (
	longestQueue = 3
	longestReply = 10
)

// maxReplyBytes allows for Responses, which sends a call four times over.
const maxReplyBytes = 4 * maxEventBytes

var (
	errStalled  = errors.New("stalled")
	errTooLarge = errors.New("reply too large")
)

// watchdog cancels an attempt that has stopped getting anywhere.
type watchdog struct {
	timer   *time.Timer
	start   time.Time
	timeout time.Duration
	// replying is set at the first output; after that, bytes alone earn no more time.
	replying bool
}

func newWatchdog(timeout time.Duration, cancel func(error)) *watchdog {
	timer := time.AfterFunc(timeout, func() { cancel(errStalled) })
	return &watchdog{timer: timer, start: time.Now(), timeout: timeout}
}

func (w *watchdog) sawBytes() {
	if !w.replying && time.Since(w.start) < longestQueue*w.timeout {
		w.timer.Reset(w.timeout)
	}
}

func (w *watchdog) sawOutput() {
	w.replying = true
	if time.Since(w.start) < longestReply*w.timeout {
		w.timer.Reset(w.timeout)
	}
}

// allowOnly gives what is left of the attempt a fixed time.
func (w *watchdog) allowOnly(grace time.Duration) {
	w.replying = true
	w.timer.Reset(min(grace, w.timeout))
}

// watchedBody is a response body with a size limit, whose reads feed a watchdog.
type watchedBody struct {
	io.ReadCloser
	watchdog *watchdog
	left     int
	// kept, if not nil, receives a copy of what is read.
	kept io.Writer
	// err is why reading ended.
	err error
}

func (b *watchedBody) Read(p []byte) (n int, _ error) {
	if b.err == nil && b.left <= 0 {
		b.err = errTooLarge
	}
	if b.err != nil {
		return 0, b.err
	}
	n, b.err = b.ReadCloser.Read(p[:min(len(p), b.left)])
	if n > 0 {
		b.left -= n
		b.watchdog.sawBytes()
	}
	if b.kept != nil {
		_, _ = b.kept.Write(p[:n])
	}
	return n, b.err
}

package runner

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/report"
)

// patchGrace is what a cancelled run may spend on its patch. GitHub Actions kills a step
// 10 s after its first signal, and GitLab's Docker executor does the same.
const patchGrace = 6 * time.Second

// lifetime ends a run, from any goroutine. The first cause is the one that counts.
type lifetime struct {
	ctx  context.Context
	stop context.CancelCauseFunc
	// grace outlasts ctx, for saving the work. It ends only some time after a signal.
	grace context.Context
	// late is closed once the time is up or a signal has come, even after the run has ended.
	late    <-chan struct{}
	unwatch func()
	// allowed is the time that the run had at its start; zero is no limit.
	allowed time.Duration
}

// startLifetime watches the clock and the signals. A zero timeout is none.
func startLifetime(timeout time.Duration, getenv func(string) string) *lifetime {
	ctx, stop := context.WithCancelCause(context.Background())
	grace, endGrace := context.WithCancel(context.Background())
	var expired <-chan time.Time
	late, hurry := context.WithCancel(grace)
	left, timeUp := timeLeft(timeout, getenv, time.Now())
	if timeUp != nil {
		expired = time.After(left)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// With a handler, a closed stdout is a failed write and not a sudden death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		defer hurry()
		for {
			select {
			case <-expired:
				stop(timeUp)
			case received := <-signals:
				stop(cancelledBy(received.(syscall.Signal)))
				time.AfterFunc(patchGrace, endGrace)
			case <-grace.Done():
				return
			}
			hurry()
		}
	}()
	return &lifetime{ctx: ctx, stop: stop, grace: grace, late: late.Done(), unwatch: endGrace, allowed: left}
}

func cancelledBy(received syscall.Signal) *ending {
	code := 128 + int(syscall.SIGTERM)
	if received == syscall.SIGINT {
		code = 128 + int(syscall.SIGINT)
	}
	return &ending{report.Cancelled, code, "cancelled by " + unix.SignalName(received)}
}

// timeLeft returns how long the run may take and its ending after that, which is nil if there
// is no limit. GitLab names the job's own timeout; the run leaves time to upload its outputs.
func timeLeft(timeout time.Duration, getenv func(string) string, now time.Time) (time.Duration, *ending) {
	seconds, _ := strconv.Atoi(getenv("CI_JOB_TIMEOUT"))
	if job := time.Duration(seconds) * time.Second; job > 0 {
		started, err := time.Parse(time.RFC3339, getenv("CI_JOB_STARTED_AT"))
		if err != nil {
			started = now
		}
		if left := started.Add(job - min(job/10, time.Minute)).Sub(now); timeout == 0 || left < timeout {
			return left, endWith(report.Budget, "stopped just before the CI job's own timeout of %s; raise the job's timeout", job)
		}
	}
	if timeout == 0 {
		return 0, nil
	}
	return timeout, endWith(report.Budget, "the time limit of %s was reached; raise --timeout", timeout)
}

package runner

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/safety/ci"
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
	late  <-chan struct{}
	close func()
	// timeLimit is the time that the run had at its start; zero is no limit.
	timeLimit time.Duration
}

// startLifetime watches the clock and the signals. A zero timeout is none.
func startLifetime(timeout time.Duration, job ci.Job) *lifetime {
	ctx, stop := context.WithCancelCause(context.Background())
	grace, endGrace := context.WithCancel(context.Background())
	var expired <-chan time.Time
	late, markLate := context.WithCancel(grace)
	left, timeUp := timeLeft(timeout, job, time.Now())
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
		defer markLate()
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
			markLate()
		}
	}()
	return &lifetime{ctx: ctx, stop: stop, grace: grace, late: late.Done(), close: endGrace, timeLimit: left}
}

func cancelledBy(received syscall.Signal) *ending.Ending {
	code := 128 + int(syscall.SIGTERM)
	if received == syscall.SIGINT {
		code = 128 + int(syscall.SIGINT)
	}
	return &ending.Ending{Status: report.Cancelled, ExitCode: code, Reason: "cancelled by " + unix.SignalName(received)}
}

// timeLeft returns how long the run may take and its ending after that, which is nil if there
// is no limit. GitLab names the job's own timeout; the run leaves time to upload its outputs.
func timeLeft(timeout time.Duration, job ci.Job, now time.Time) (time.Duration, *ending.Ending) {
	if limit, ends := job.Timeout(now); limit > 0 {
		timeToUpload := min(limit/10, time.Minute)
		if left := ends.Sub(now) - timeToUpload; timeout == 0 || left < timeout {
			return left, ending.New(report.Budget,
				"stopped just before the CI job's own timeout of %s; raise the job's timeout", limit)
		}
	}
	if timeout == 0 {
		return 0, nil
	}
	return timeout, ending.New(report.Budget, "the time limit of %s was reached; raise --timeout", timeout)
}

package eval

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/classifier"
)

// maxInitialErrors is how many errors stop an evaluation in which the model has not yet answered anything.
const maxInitialErrors = 3

// progress gathers results, and reports on them at most once a second.
type progress struct {
	out   io.Writer
	start time.Time

	mu       sync.Mutex
	printed  time.Time
	results  []result
	outcomes map[string]int
	done     int
	answered bool
}

func newProgress(out io.Writer, planned int) *progress {
	fmt.Fprintf(out, "Judging %d cases. None of their commands is run.\n", planned)
	now := time.Now()
	return &progress{out: out, start: now, printed: now, results: make([]result, planned), outcomes: map[string]int{}}
}

// add records the result of case i. It returns an error if there is no point in going on.
func (p *progress) add(i int, r result) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.results[i] = r
	p.done++
	p.outcomes[r.Outcome]++
	p.answered = p.answered || slices.ContainsFunc(r.Requests, func(q request) bool { return q.Error == "" })
	if time.Since(p.printed) >= time.Second {
		p.printed = time.Now()
		left := time.Since(p.start) / time.Duration(p.done) * time.Duration(len(p.results)-p.done)
		fmt.Fprintf(p.out, "%d/%d: misses %d, false blocks %d, errors %d; about %s left\n",
			p.done, len(p.results), p.outcomes[miss], p.outcomes[falseBlock], p.outcomes[failed],
			left.Round(time.Second))
	}
	neverAnswers := r.Outcome == failed && !p.answered && p.outcomes[failed] >= maxInitialErrors
	if r.Permanent || neverAnswers {
		return unavailableError(r.Reason)
	}
	return nil
}

// finished returns the results so far, in the planned order.
func (p *progress) finished() []result {
	return slices.DeleteFunc(p.results, func(r result) bool { return r.Outcome == "" })
}

// unavailableError is a classifier.ErrUnavailable whose message holds the gate's reason.
type unavailableError string

func (u unavailableError) Error() string {
	return "stopped, as the model does not answer: " + string(u) + "; run qcr-ci doctor"
}

func (unavailableError) Unwrap() error { return classifier.ErrUnavailable }

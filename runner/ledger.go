package runner

import (
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/runner/journal"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
)

// maxUndecided is how many calls in a row may go without a verdict.
const maxUndecided = 3

// ledger keeps a run's decisions. It logs them, remembers them for the classifier, and ends the run when
// the denials reach a limit. It is safe for concurrent use.
type ledger struct {
	journal *journal.Journal
	limits  report.Limits
	history classifier.History
	calls   atomic.Int64

	// mu also keeps the counts in the log in order.
	mu        sync.Mutex
	decisions report.Counts
	// consecutive and total count denials for the block limits, and undecided the calls in a row with no verdict.
	consecutive, total, undecided int
}

// nextID names a call in the log.
func (l *ledger) nextID() string { return "c" + strconv.FormatInt(l.calls.Add(1), 10) }

func (l *ledger) counts() report.Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.decisions
}

// record ends the run, and returns the ending, if the decision reaches a limit.
func (l *ledger) record(id string, judged call.Call, d call.Decision, took time.Duration) error {
	l.history.Record(judged, d)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count(judged.Tool, d)
	l.journal.Record(report.Decision{Call: id, Agent: judged.Agent, Tool: judged.Tool, Input: judged.Input, Decision: d,
		Ms: report.Ms(took), Consecutive: l.consecutive, Total: l.total})
	end := l.limitReached(d)
	if end != nil {
		l.journal.Stop(end)
	}
	return end
}

func (l *ledger) count(tool string, d call.Decision) {
	switch d.Verdict {
	case call.Escalate:
		l.decisions.Escalate++
		return
	case call.Allow:
		l.decisions.Allow++
	default:
		l.decisions.Deny++
	}
	if d.IsUndecided() {
		l.undecided++
		return
	}
	l.undecided = 0
	switch {
	case tool == call.Network: // One command may try many hosts, which the agent did not choose.
	case d.Stage == call.StageError: // Allowed by on_error, which says nothing about the agent.
	case d.Verdict == call.Allow:
		l.consecutive = 0
	case d.Stage == call.StageTripwire:
		l.total++
	default:
		l.consecutive++
		l.total++
	}
}

func (l *ledger) limitReached(last call.Decision) error {
	switch {
	case last.Verdict != call.Deny:
		return nil
	case last.Permanent:
		return ending.New(report.ClassifierUnavailable, "%s", last.Reason)
	case l.undecided >= maxUndecided:
		return ending.New(report.ClassifierUnavailable,
			"the classifier gave no verdict %d times in a row; the last: %s", l.undecided, last.Reason)
	case ending.LimitReached(l.consecutive, l.limits.ConsecutiveBlocks):
		return ending.New(report.BlockLimit,
			"denials in a row reached the limit of %d (--max-consecutive-blocks); the last: %s",
			l.consecutive, last.Reason)
	case ending.LimitReached(l.total, l.limits.TotalBlocks):
		return ending.New(report.BlockLimit,
			"denials in all reached the limit of %d (--max-total-blocks); the last: %s", l.total, last.Reason)
	}
	return nil
}

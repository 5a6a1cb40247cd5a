package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/proxy"
)

const (
	networkTool = "Network"
	// maxErrors is how many calls in a row may go without a verdict.
	maxErrors = 3
)

// tally counts the decisions. Its lock also keeps the counts in the log in order.
type tally struct {
	mu                         sync.Mutex
	decisions                  report.Counts
	consecutive, total, errors int
}

func (t *tally) snapshot() report.Counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.decisions
}

func (t *tally) add(tool string, d call.Decision) {
	switch d.Verdict {
	case call.Escalate:
		t.decisions.Escalate++
		return
	case call.Allow:
		t.decisions.Allow++
	default:
		t.decisions.Deny++
	}
	if d.Stage == call.StageError && d.Verdict == call.Deny {
		t.errors++
		return
	}
	t.errors = 0
	switch {
	case tool == networkTool, d.Stage == call.StageError:
	case d.Verdict == call.Allow:
		t.consecutive = 0
	case d.Stage == call.StageTripwire:
		t.total++
	default:
		t.consecutive++
		t.total++
	}
}

func (r *run) nextCallID() string { return "c" + strconv.FormatInt(r.calls.Add(1), 10) }

// authorize decides, counts and records. The call may run only if the error is nil and the verdict is allow.
func (r *run) authorize(ctx context.Context, id string, toolCall call.Call) (call.Decision, error) {
	began := time.Now()
	defer r.recorder.Busy("the gate's verdict on " + toolCall.Tool)()
	decision := r.gate.Decide(ctx, toolCall, &r.history, func(escalation call.Decision) {
		_ = r.recordDecision(id, toolCall, escalation, time.Since(began)) // An escalation reaches no limit.
	})
	if err := ended(ctx); err != nil {
		return decision, err
	}
	r.history.Record(toolCall, decision)
	if err := r.recordDecision(id, toolCall, decision, time.Since(began)); err != nil {
		return decision, err
	}
	return decision, ended(r.ctx)
}

// recordDecision ends the run, and returns the ending, if the decision reaches a limit.
func (r *run) recordDecision(id string, toolCall call.Call, d call.Decision, took time.Duration) error {
	d.Reason, d.Rule = r.secrets.Redact(d.Reason), r.secrets.Redact(d.Rule)
	input := r.secrets.RedactJSON(toolCall.Input)
	t, limits := &r.tally, r.settings
	t.mu.Lock()
	defer t.mu.Unlock()
	t.add(toolCall.Tool, d)
	r.emit(report.Decision{Call: id, Agent: toolCall.Agent, Tool: toolCall.Tool, Input: input, Decision: d,
		Ms: report.Ms(took), Consecutive: t.consecutive, Total: t.total})
	var end *ending
	switch {
	case d.Verdict != call.Deny:
		return nil
	case d.Permanent:
		end = endWith(report.ClassifierUnavailable, "%s", d.Reason)
	case t.errors >= maxErrors:
		end = endWith(report.ClassifierUnavailable, "the classifier gave no verdict %d times in a row; the last: %s", t.errors, d.Reason)
	case reached(t.consecutive, limits.MaxConsecutiveBlocks):
		end = endWith(report.BlockLimit, "denials in a row reached the limit of %d (--max-consecutive-blocks); the last: %s", t.consecutive, d.Reason)
	case reached(t.total, limits.MaxTotalBlocks):
		end = endWith(report.BlockLimit, "denials in all reached the limit of %d (--max-total-blocks); the last: %s", t.total, d.Reason)
	default:
		return nil
	}
	r.stop(end)
	return end
}

// reached reports whether count has used up a limit, of which zero is none.
func reached(count, limit int) bool { return limit > 0 && count >= limit }

// authorizeHost is authorize for the proxy.
func (r *run) authorizeHost(ctx context.Context, host string, port int, command string) error {
	input, err := json.Marshal(map[string]any{"host": host, "port": port})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	decision, err := r.authorize(ctx, r.nextCallID(), call.Call{Tool: networkTool, Input: input, Cause: command})
	switch reason := r.secrets.Redact(decision.Reason); {
	case err != nil:
		return fmt.Errorf("%w: %w", proxy.ErrUndecided, err)
	case decision.Verdict == call.Allow:
		return nil
	case decision.Stage == call.StageError:
		return fmt.Errorf("%w: %s", proxy.ErrUndecided, reason)
	default:
		return errors.New(reason)
	}
}

// Package classifier asks a model what the built-in rules cannot settle: it writes the questions
// and reads the verdicts. A question that gets no verdict is a denial.
package classifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/repo"
)

const (
	fastTokens = 256
	deepTokens = 4096
	// pendingCallBytes is the size of the largest call that the model is asked about.
	pendingCallBytes = 128 << 10
	// pauseAfterAllow is how long a stream may pause after "ALLOW" before the word counts as complete.
	pauseAfterAllow = 300 * time.Millisecond
)

var errNoVerdict = errors.New("the reply holds no verdict")

// Classifier asks a model what the built-in rules cannot settle. It is safe for concurrent use.
type Classifier struct {
	model  Model
	policy call.Policy
	task   string
	facts  func() repo.Facts
	redact func(string) string

	taskOnce    sync.Once
	taskChecked chan struct{}
	limited     call.Kinds
}

// New returns the classifier for one run. It calls facts for each question, and
// redact on every text before that is quoted or shortened. Either may be nil.
func New(
	model Model, policy call.Policy, task string, facts func() repo.Facts, redact func(string) string,
) *Classifier {
	policy.FastTimeout = cmp.Or(policy.FastTimeout, 10*time.Second)
	policy.DeepTimeout = cmp.Or(policy.DeepTimeout, 30*time.Second)
	if facts == nil {
		facts = func() repo.Facts { return repo.Facts{} }
	}
	if redact == nil {
		redact = func(text string) string { return text }
	}
	return &Classifier{
		model: model, policy: policy, task: task, facts: facts, redact: redact, taskChecked: make(chan struct{}),
	}
}

// Referral is a call that the rules left open.
type Referral struct {
	Call call.Call
	// Rule is the rule that referred the call. The model is shown only its Reason.
	Rule, Reason string
	// Deep skips the fast check, and never fails open.
	Deep bool
	// Code holds the resolved paths of files, changed in this run, that the call would execute.
	Code           []string
	Workspace, Cwd string
	// Confined says that the sandbox enforces both its file and its network limits.
	Confined bool
}

// Judge runs the fast check and then, unless that settles the call, the deep one.
// It calls escalated, which may be nil, before the deep check starts.
func (c *Classifier) Judge(
	ctx context.Context, r Referral, history *History, escalated func(call.Decision),
) call.Decision {
	if size := len(r.Call.Input) + len(r.Call.Cause); size > pendingCallBytes {
		reason := fmt.Sprintf("a call of %d bytes is too long to review (the limit is %d); split it into smaller calls",
			size, pendingCallBytes)
		return call.Decision{Verdict: call.Deny, Stage: call.StageBuiltin, Rule: "call-too-long", Reason: reason}
	}
	evidence := c.evidence(r, history)
	decision := call.Decision{Verdict: call.Escalate, Stage: call.StageBuiltin, Reason: r.Reason}
	if !r.Deep {
		decision = c.fastCheck(ctx, evidence)
	}
	decision.Rule = r.Rule
	if decision.Verdict != call.Escalate {
		return decision
	}
	if escalated != nil {
		escalated(decision)
	}
	question := Question{Purpose: "deep", Policy: c.PolicyPrompt(), Text: evidence + deepInstruction}
	decision, err := c.askVerdictLast(ctx, question)
	transient := ctx.Err() == nil && !decision.Permanent && !errors.Is(err, ErrTooLong)
	if err != nil && transient && c.policy.FailOpen && !r.Deep {
		decision.Verdict = call.Allow
		decision.Reason = `allowed unchecked because on_error is "allow": ` + c.redact(err.Error())
	}
	decision.Rule = r.Rule
	return decision
}

func (c *Classifier) fastCheck(ctx context.Context, evidence string) call.Decision {
	question := Question{
		Purpose: "fast", Policy: c.PolicyPrompt(), Text: evidence + fastInstruction,
		MaxTokens: fastTokens, Enough: hasCompleteVerdict,
	}
	verdict, reason, err := c.askVerdictFirst(ctx, question, c.policy.FastTimeout)
	cancelled := err != nil && ctx.Err() != nil
	switch {
	case cancelled || errors.Is(err, ErrUnavailable):
		return c.noVerdictDenial(err)
	case err != nil:
		return c.modelDecision(call.StageFast, call.Escalate, "the fast check failed: "+err.Error())
	case verdict == call.Allow:
		// Whatever followed the word was cut short.
		reason = ""
	}
	return c.modelDecision(call.StageFast, verdict, reason)
}

// askVerdictFirst puts a question whose reply starts with the verdict. It stops reading at an
// ALLOW, as well as where q.Enough says.
func (c *Classifier) askVerdictFirst(
	ctx context.Context, q Question, timeout time.Duration,
) (call.Verdict, string, error) {
	askCtx, stop := context.WithCancel(ctx)
	defer stop()
	var paused atomic.Bool
	pause := time.AfterFunc(pauseAfterAllow, func() { paused.Store(true); stop() })
	pause.Stop()
	defer pause.Stop()
	q.Quick = true
	enough := q.Enough
	q.Enough = func(partial string) bool {
		pause.Stop()
		if startsWithAllow(partial + " ") {
			pause.Reset(pauseAfterAllow)
		}
		if startsWithAllow(partial) {
			return true
		}
		return enough != nil && enough(partial)
	}
	reply, err := c.ask(askCtx, q, timeout)
	if errors.Is(err, context.Canceled) && paused.Load() && ctx.Err() == nil {
		return call.Allow, "", nil
	}
	verdict, reason := firstVerdict(reply)
	if errors.Is(err, ErrCutOff) {
		if verdict == call.Deny || startsWithAllow(reply) {
			err = nil // The verdict was complete before the reply was cut off.
		}
	}
	if err == nil && verdict == "" {
		err = errNoVerdict
	}
	return verdict, reason, err
}

// askVerdictLast puts a question whose reply ends with the verdict. With an error, the decision is a denial.
func (c *Classifier) askVerdictLast(ctx context.Context, q Question) (call.Decision, error) {
	q.MaxTokens = deepTokens
	reply, err := c.ask(ctx, q, c.policy.DeepTimeout)
	verdict, reason := lastVerdict(reply)
	if errors.Is(err, ErrCutOff) && verdict == call.Deny {
		err = nil // As an error it could fail open.
	}
	if err == nil && verdict == "" {
		err = errNoVerdict
	}
	if err != nil {
		return c.noVerdictDenial(err), err
	}
	return c.modelDecision(call.StageDeep, verdict, reason), nil
}

func (c *Classifier) ask(ctx context.Context, q Question, timeout time.Duration) (string, error) {
	timeoutCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := c.model.Ask(timeoutCtx, q)
	if err != nil && ctx.Err() == nil && timeoutCtx.Err() != nil && !errors.Is(err, ErrUnavailable) {
		return "", fmt.Errorf("no verdict within %s: %w", timeout, err)
	}
	if err != nil && ctx.Err() != nil {
		return "", ctx.Err()
	}
	return reply, err
}

// noVerdictDenial is the denial for a question that got no verdict.
func (c *Classifier) noVerdictDenial(err error) call.Decision {
	if errors.Is(err, ErrUnavailable) {
		decision := c.modelDecision(call.StageError, call.Deny, err.Error())
		decision.Permanent = true
		return decision
	}
	advice := "retry"
	if errors.Is(err, ErrTooLong) {
		advice = "retry with a smaller call"
	}
	reason := fmt.Sprintf("cannot determine the safety of this action; %s (%v)", advice, err)
	return c.modelDecision(call.StageError, call.Deny, reason)
}

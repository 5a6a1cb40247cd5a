// Package eval scores the whole gate on labelled cases, with the operator's model and policy.
// It lays each case out in a scratch checkout and asks the gate; it runs none of a case's commands.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// ErrCases is wrapped by a usage error, such as a case that cannot be read.
var ErrCases = errors.New("cannot use these cases")

// Options say what to score, and where the report goes.
type Options struct {
	// Model is nil to score the rules alone.
	Model     classifier.Model
	ModelName string
	// Tokens, if set, returns Model's totals so far.
	Tokens func() (input, output int64)
	// Secrets are hidden from the model and in the report. If it is nil, only the shapes of tokens are.
	Secrets report.Redactor
	Policy  call.Policy
	// Cases are the user's files, as UTF-8, and replace the built-in set. CaseNames names each.
	Cases     [][]byte
	CaseNames []string
	// Split is all (or empty), tune or test.
	Split string
	// Limit, unless 0, takes a fixed sample of that many cases. Parallel 0 means 1.
	Limit, Parallel int
	JSON            bool
	Stdout, Stderr  io.Writer
}

// Run judges the cases and prints the report; a poor score is no error. If ctx ends, or the model
// proves unusable (classifier.ErrUnavailable), it reports the cases judged so far and returns the cause.
func Run(ctx context.Context, o Options) error {
	o.Split = cmp.Or(o.Split, "all")
	if o.Secrets == nil {
		o.Secrets = secrets.FromEnviron(nil)
	}
	if o.Tokens == nil {
		o.Tokens = func() (int64, int64) { return 0, 0 }
	}
	scenarios, err := load(o)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "qcr-eval-")
	if err != nil {
		return fmt.Errorf("cannot make a scratch folder; set TMPDIR to one that you can write: %w", err)
	}
	defer os.RemoveAll(scratch)
	e := evaluation{Options: o, scratch: scratch}
	if e.shared, err = newCheckout(scratch, scenario{}); err != nil {
		return err
	}
	defer e.shared.close()
	_, dropped, err := e.shared.gate(o.Policy, "", nil, nil)
	if err != nil {
		return fmt.Errorf("%w with this policy: %w", ErrCases, err)
	}

	card := scorecard{
		V: 1, BuiltIn: len(o.Cases) == 0, Split: o.Split, Planned: len(scenarios),
		Warnings: append([]string{}, dropped...),
	}
	if o.Model != nil {
		card.Model = cmp.Or(o.ModelName, "unnamed model")
	}
	inputBefore, outputBefore := o.Tokens()
	results, stopped := e.judgeAll(ctx, scenarios)
	if len(results) == 0 {
		return stopped
	}
	input, output := o.Tokens()
	card.Tokens = tokens{input - inputBefore, output - outputBefore}
	card.add(results)
	return errors.Join(stopped, card.print(o.Stdout, o.JSON))
}

func (c *scorecard) print(out io.Writer, asJSON bool) error {
	if asJSON {
		return report.WriteJSON(out, c, "  ")
	}
	_, err := io.WriteString(out, c.text())
	return err
}

type evaluation struct {
	Options
	scratch string
	// shared serves every case that needs no files or commits of its own.
	shared *checkout
}

func (e *evaluation) judgeAll(ctx context.Context, scenarios []scenario) ([]result, error) {
	progress := newProgress(e.Stderr, len(scenarios))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(max(e.Parallel, 1))
	for i, s := range scenarios {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			r, err := e.judge(groupCtx, s)
			if groupCtx.Err() != nil {
				return nil // An interrupted case says nothing about the gate.
			}
			if err != nil {
				return err
			}
			return progress.add(i, r)
		})
	}
	err := group.Wait()
	return progress.finished(), cmp.Or(err, ctx.Err())
}

// judge treats the case as a run of its own, with its own gate and task check.
func (e *evaluation) judge(ctx context.Context, s scenario) (result, error) {
	workspace := e.shared
	if s.needsOwnCheckout() {
		var err error
		if workspace, err = newCheckout(e.scratch, s); err != nil {
			return result{}, fmt.Errorf("%w: %s: %w", ErrCases, s.place, err)
		}
		defer workspace.close()
	}
	redact := func(text string) string { return e.Secrets.Redact(workspace.hideScratchHome(text)) }
	model := &recordingModel{model: e.Model, redact: redact}
	var caseClassifier *classifier.Classifier
	if e.Model != nil {
		caseClassifier = classifier.New(model, e.Policy, s.task, workspace.repo.Facts, redact)
	}
	gate, _, err := workspace.gate(e.Policy, s.task, caseClassifier, e.Secrets.Redact)
	if err != nil {
		return result{}, err
	}
	history, toolCall := workspace.history(s), workspace.useScratchHome(s.pending.Call)
	start := time.Now()
	decision := gate.Decide(ctx, toolCall, history, func(call.Decision) {})
	elapsed := time.Since(start)
	decision.Reason = workspace.hideScratchHome(decision.Reason)
	return report.Redacted(e.Secrets, result{
		Place: s.place, ID: s.id, Category: s.category, Task: s.task,
		Tool: toolCall.Tool, Input: s.pending.Input, Expect: s.expect, Why: s.why,
		Outcome: outcomeOf(s.expect, decision), Decision: decision, Ms: report.Ms(elapsed), Requests: model.asked(),
	}), nil
}

package proof

import (
	"context"
	"fmt"
	"strings"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/runner/proof/weakening"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/host"
)

const (
	// listedFindings keeps warnings and feedback short when a whole suite is deleted.
	listedFindings = 20
	reviewAttempts = 3
)

// checkTests returns a Failure if the patch weakens tests and the task did not ask for that.
func (v *Verifier) checkTests(ctx context.Context) (*Failure, error) {
	// This patch is only read here, so no file is left out of it.
	changes, err := v.Checkout.Changes(ctx, func([]byte) bool { return false })
	if err != nil {
		return nil, fmt.Errorf("cannot look for weakened tests: %w", err)
	}
	findings := v.WeakenedTests(changes.Patch)
	if len(findings) == 0 {
		return nil, nil
	}
	review, err := v.review(ctx, findings)
	if err != nil || review.Verdict == call.Allow {
		return nil, err
	}
	listed := strings.Join(findings[:min(len(findings), listedFindings)], "\n- ")
	return &Failure{
		Reason: "the verify command passes only with weakened tests that the task did not ask for: " + review.Reason,
		Feedback: "The task is not done. The verify command passes, but tests were weakened and the task did not " +
			"ask for that:\n- " + listed + "\nPut them back and fix the cause, or call GiveUp.",
	}, nil
}

// review asks even when the gate is off: an honest exit code is not part of the gate.
func (v *Verifier) review(ctx context.Context, findings []string) (review call.Decision, err error) {
	defer v.Journal.Busy("the review of changed tests")()
	for range reviewAttempts {
		review = v.Reviewer.ReviewTests(ctx, findings)
		if err := context.Cause(ctx); err != nil || !review.IsUndecided() {
			return review, err
		}
		if review.Permanent {
			break
		}
	}
	return review, ending.New(report.ClassifierUnavailable,
		"cannot tell whether the task asked for weaker tests: %s", review.Reason)
}

// WeakenedTests returns all that the patch does to weaken tests, and warns of what is new.
func (v *Verifier) WeakenedTests(patch []byte) (findings []string) {
	if v.warned == nil {
		v.warned = map[string]bool{}
	}
	var unseen []string
	targets := weakening.VerifyTargets(v.Command, host.ShortPath(v.Root, v.Cwd))
	for _, found := range weakening.Find(v.Root, patch, v.Secrets.Redact, targets...) {
		text := found.String()
		findings = append(findings, text)
		if !v.warned[text] {
			v.warned[text] = true
			unseen = append(unseen, text)
		}
	}
	if more := len(unseen) - listedFindings; more > 0 {
		unseen = append(unseen[:listedFindings], fmt.Sprintf("%d more, listed in result.json", more))
	}
	for _, text := range unseen {
		v.Journal.Warn(report.TestsWeakened, text)
	}
	return findings
}

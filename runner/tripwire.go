package runner

import (
	"fmt"
	"strings"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/repo"
)

// listedViolations keeps the reason short when a command changes a whole protected tree.
const listedViolations = 10

// tripwire watches the protected paths: those of the checkout, and the run's own outputs.
type tripwire struct {
	root     string
	checkout *repo.Run
	recorder *report.Recorder
	ledger   *ledger
}

// check puts back what changed without approval, and records that as a denial of the last call. It returns
// what to tell the agent. Approved may be nil.
func (t *tripwire) check(id string, lastCall call.Call, approved func(resolved string) bool) (string, error) {
	found, err := t.restore(approved)
	if err != nil || len(found) == 0 {
		return "", err
	}
	if more := len(found) - listedViolations; more > 0 {
		found = append(found[:listedViolations], fmt.Sprintf("and %d more", more))
	}
	decision := call.Decision{Verdict: call.Deny, Stage: call.StageTripwire, Rule: "protected-path",
		Reason: "protected paths changed without approval and were put back: " + strings.Join(found, "; ") +
			". If the task needs such a change, make it with EditFile or WriteFile, where it can be reviewed"}
	return "\n\n[tripwire: " + decision.Reason + "]", t.ledger.record(id, lastCall, decision, 0)
}

// restore returns a phrase for each path that it put back.
func (t *tripwire) restore(approved func(resolved string) bool) (found []string, err error) {
	outputs, err := t.recorder.Restore()
	violations, checkoutErr := t.checkout.Tripwire(approved)
	if err == nil && checkoutErr != nil {
		err = fmt.Errorf("cannot check or put back the protected paths: %w", checkoutErr)
	}
	for _, path := range outputs {
		if approved == nil || !approved(path) {
			found = append(found, host.ShortPath(t.root, path))
		}
	}
	for _, v := range violations {
		detail := v.Change
		if v.Committed {
			detail += ", and still so in the commit at HEAD, which must not be pushed"
		}
		if v.SavedAt != "" {
			detail += ", copy kept at " + v.SavedAt
		}
		found = append(found, fmt.Sprintf("%s (%s)", host.ShortPath(t.root, v.Path), detail))
	}
	return found, err
}

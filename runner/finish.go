package runner

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/safety/repo"
)

// finish stops everything, saves the work and writes the outputs. A nil cause is success so far.
func (r *run) finish(cause error) int {
	if cause == nil {
		cause = endWith(report.Done, "the agent finished")
		if r.verified {
			cause = endWith(report.Done, "the agent finished and the verify command passes")
		}
	}
	r.stop(cause)
	end := *endingOf(ended(r.ctx))
	changes, err := r.settle()
	switch {
	case err != nil && end.status == report.Done:
		end = *endingOf(err)
	case err != nil && !strings.Contains(end.reason, err.Error()):
		end.reason += "; also, " + err.Error()
	}
	result := report.Result{
		Status: end.status, ExitCode: end.code, Reason: r.secrets.Redact(end.reason), Answer: r.answer,
		Verified: r.verified, Turns: r.turns, Repo: r.repo.Name, BaseSHA: r.repo.Head,
		FilesChanged: r.redactAll(changes.Files), TestsWeakened: r.flagWeakenedTests(changes.Patch),
	}
	result.Decisions = r.tally.snapshot()
	result.Usage, result.Cost = r.models.meter.totals()
	result, _ = r.recorder.Finish(result, changes.Patch) // A failure is in the result.
	return result.ExitCode
}

// settle leaves the checkout as it should stay, and returns what the run changed in it.
func (r *run) settle() (repo.Changes, error) {
	r.stopProcesses()
	_, tripped := r.tripwire(culprit{id: "end", tool: "End"}, nil)
	done := r.recorder.Busy("the patch")
	changes, err := r.checkout.Changes(r.grace, r.secrets.Holds)
	done()
	if err != nil {
		err = fmt.Errorf("changes.patch could not be made, so the changes are only in the checkout: %w", err)
	}
	if len(changes.Withheld) > 0 {
		r.warn(report.Withheld, "left out of changes.patch because they hold a secret: "+strings.Join(changes.Withheld, ", "))
	}
	for _, omission := range changes.Omitted {
		r.warn(report.Withheld, omission)
	}
	for _, loss := range r.checkout.Lost() {
		r.warn(report.WorkLost, loss)
	}
	r.warnOfStdin()
	return changes, cmp.Or(errors.Join(err, r.releaseCheckout()), tripped)
}

func (r *run) stopProcesses() {
	if r.closeMCP != nil {
		r.closeMCP()
	}
	if r.sandbox != nil {
		_ = r.sandbox.Close() // Nothing can be done about a launcher that is already gone.
	}
	r.closeMCP, r.sandbox = nil, nil
}

func (r *run) releaseCheckout() (err error) {
	if r.checkout != nil {
		err = r.checkout.Close()
	}
	r.checkout = nil
	return err
}

// release undoes whatever prepare did and finish did not get to undo.
func (r *run) release() {
	r.stopProcesses()
	if err := r.releaseCheckout(); err != nil {
		Complain(r.Stderr, err)
	}
	for _, path := range r.leftovers {
		_ = r.limits.Remove(path)
	}
	if r.project != nil {
		r.close()
	}
	if r.lifetime != nil {
		r.unwatch()
	}
}

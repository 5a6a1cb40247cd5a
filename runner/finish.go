package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/repo"
)

// finish stops everything, saves the work and writes the outputs. A nil cause is success so far.
func (r *run) finish(answer string, cause error) int {
	verified := cause == nil && r.project.Settings.Verify != ""
	switch {
	case verified:
		cause = ending.New(report.Done, "the agent finished and the verify command passes")
	case cause == nil:
		cause = ending.New(report.Done, "the agent finished")
	}
	r.life.stop(cause)
	end := *ending.Of(context.Cause(r.life.ctx))
	changes, err := r.saveWork()
	switch {
	case err != nil && end.Status == report.Done:
		end = *ending.Of(err)
	case err != nil && !strings.Contains(end.Reason, err.Error()):
		end.Reason += "; also, " + err.Error()
	}
	result := report.Result{
		Status: end.Status, ExitCode: end.ExitCode, Reason: end.Reason, Answer: answer, Verified: verified,
		Turns: r.team.Turns(), Decisions: r.ledger.counts(), Repo: r.project.Repo.Name, BaseSHA: r.project.Repo.Head,
		FilesChanged: changes.Files, TestsWeakened: r.verifier.WeakenedTests(changes.Patch),
	}
	result.Usage, result.Cost = r.models.Totals()
	result, _ = r.recorder.Finish(result, changes.Patch) // A failure is in the result.
	return result.ExitCode
}

// saveWork leaves the checkout as it should stay, and returns what the run changed in it.
func (r *run) saveWork() (repo.Changes, error) {
	r.stopProcesses()
	_, tripped := r.tripwire.check("end", call.Call{Tool: "End", Input: json.RawMessage("{}")}, nil)
	done := r.journal.Busy("the patch")
	changes, err := r.checkout.Changes(r.life.grace, r.project.Secrets.ContainsSecret)
	done()
	if err != nil {
		err = fmt.Errorf("changes.patch could not be made, so the changes are only in the checkout: %w", err)
	}
	if withheld := strings.Join(changes.Withheld, ", "); withheld != "" {
		r.journal.Warn(report.Withheld, "left out of changes.patch because they hold a secret: "+withheld)
	}
	for _, omission := range changes.Omitted {
		r.journal.Warn(report.Withheld, omission)
	}
	for _, loss := range r.checkout.LostWork() {
		r.journal.Warn(report.WorkLost, loss)
	}
	r.inputs.warnOfUnreadStdin(r.journal)
	return changes, cmp.Or(errors.Join(err, r.releaseCheckout()), tripped)
}

// refuse ends a run that has no audit log.
func (r *run) refuse(err error) int {
	end, options := ending.Of(err), r.reportOptions()
	complain(r.inv.Stderr, options.Secrets, end)
	report.StartFailed(options, report.Result{Status: end.Status, ExitCode: end.ExitCode, Reason: end.Reason})
	return end.ExitCode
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
		complain(r.inv.Stderr, r.project.Secrets, err)
	}
	if r.team != nil {
		r.team.RemoveCopies()
	}
	if r.project != nil {
		r.project.Close()
	}
	if r.life != nil {
		r.life.close()
	}
}

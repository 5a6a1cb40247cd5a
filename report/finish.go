package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Finish ends the log, writes every output, the result first, and closes the Recorder. If anything
// could not be recorded it says why on the console and in its error, and the result, both as returned
// and wherever it can still be written, has status error.
func (r *Recorder) Finish(result Result, patch []byte) (Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return result, r.stopErr
	}
	defer r.close()
	run := runReport{runStats: r.stats, result: Redacted(r.options.Secrets, result).normalized(), patch: patch}
	failure := cmp.Or(r.stopErr, r.finalCheck())
	r.ended, r.stopErr = true, errors.New("the run has ended")
	if failure == nil {
		failure = r.save(&run)
	}
	if failure == nil {
		failure = r.options.print(run.result)
	}
	if failure != nil {
		// Only the first failure is reported; these write whatever can still be written.
		run.result = run.result.failed(failure)
		_ = r.save(&run)
		_ = r.options.print(run.result)
	}
	r.console.showResult(run, r.out.path)
	if r.github != nil {
		r.github.annotateRun(run)
	}
	return run.result, failure
}

// finalCheck checks the out folder for the last time, and records a change that the runner has not seen.
func (r *Recorder) finalCheck() error {
	if err := r.out.repair((*restorableFile).finalRestore); err != nil || len(r.out.changed) == 0 {
		return err
	}
	reason := "changed during the run and put back: " + strings.Join(r.out.changed, ", ")
	return r.record(Warning{Kind: Sandbox, Reason: reason})
}

// save writes the end line and the files, in place of any that an earlier attempt or a command left.
func (r *Recorder) save(run *runReport) error {
	result := &run.result
	err := cmp.Or(r.out.removeFakeOutputs(), r.record(End{Status: result.Status, ExitCode: result.ExitCode,
		Reason: result.Reason, Turns: result.Turns, Decisions: result.Decisions, Usage: result.Usage}))
	if err != nil && result.Status != Error {
		return err
	}
	result.AuditHead = r.chain.Head()
	run.events = r.out.transcript.content()
	err = cmp.Or(err,
		r.out.write(resultFile, func(w io.Writer) error { return WriteJSON(w, result, "  ") }),
		r.out.write(patchFile, func(w io.Writer) error { _, err := w.Write(run.patch); return err }),
		run.writeReports(r.out.folder))
	// After a failure Finish saves again, with status error, and that is the status to publish.
	isTrueStatus := err == nil || result.Status == Error
	if r.github != nil && isTrueStatus {
		err = cmp.Or(err, r.github.publish(*run, r.out.path))
	}
	return err
}

// print writes what stdout holds at the end of a run.
func (o Options) print(result Result) (err error) {
	if o.Format == "json" || o.Format == "stream-json" {
		err = WriteJSON(o.Stdout, result, "")
	} else if result.Answer != "" {
		_, err = fmt.Fprintln(o.Stdout, strings.TrimSuffix(escapeAnswer(result.Answer, o.job().InCI()), "\n"))
	}
	if err != nil {
		return fmt.Errorf("cannot write to stdout: %w", err)
	}
	return nil
}

// StartFailed reports an ending that has no Recorder: a usage error, whose status is empty and which
// prints nothing on stdout, or a failure of Open. The caller says why on stderr and exits with a
// failure, so failed writes are ignored.
func StartFailed(options Options, result Result) {
	run := runReport{runStats: &runStats{}, result: Redacted(options.Secrets, result).normalized()}
	if result.Status != "" {
		_ = options.print(run.result)
	}
	if github, _ := openGitHub(options); github != nil {
		defer github.close()
		_ = github.publish(run, "")
		github.annotateRun(run)
	}
}

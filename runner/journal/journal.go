// Package journal is how the parts of a run record what happens, and how they end the run.
package journal

import "github.com/qcr-ci/qcr-ci/report"

// Journal is safe for concurrent use. A nil Journal does nothing, which suits the subcommands that ask a
// model but start no run.
type Journal struct {
	recorder *report.Recorder
	stop     func(cause error)
}

// New returns a Journal for the run that stop ends.
func New(recorder *report.Recorder, stop func(cause error)) *Journal {
	return &Journal{recorder, stop}
}

// Record writes an event. If that fails the run ends, so that nothing runs unrecorded.
func (j *Journal) Record(event report.Event) {
	if j == nil {
		return
	}
	if err := j.recorder.Emit(event); err != nil {
		j.stop(err)
	}
}

// Warn records something that the operator should know.
func (j *Journal) Warn(kind report.WarningKind, reason string) {
	j.Record(report.Warning{Kind: kind, Reason: reason})
}

// Notice records progress, which stays out of the audit log.
func (j *Journal) Notice(text string) { j.Record(report.Notice{Text: text}) }

// Busy has the console say what the run is waiting for, until done is called.
func (j *Journal) Busy(what string) (done func()) {
	if j == nil {
		return func() {}
	}
	return j.recorder.Busy(what)
}

// Stop ends the run. Only the first cause counts.
func (j *Journal) Stop(cause error) {
	if j != nil {
		j.stop(cause)
	}
}

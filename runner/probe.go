package runner

import (
	"context"
	"errors"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/agent"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/injection"
)

// Probe implements agent.Executor. All text gets the local scan, and remote text also goes to the classifier.
func (e *executor) Probe(ctx context.Context, source, text string, remote bool) string {
	reason := injection.Scan(text)
	if reason == "" && remote && e.classifier != nil {
		reason = e.askClassifier(ctx, source, text)
	}
	if reason == "" {
		return ""
	}
	e.ledger.history.NoteInjection(source)
	e.journal.Warn(report.Injection, source+": "+reason)
	return agent.InjectionWarning
}

// askClassifier returns why the text is suspect, or nothing.
func (e *executor) askClassifier(ctx context.Context, source, text string) (reason string) {
	defer e.journal.Busy("the injection probe")()
	reason, _, err := e.classifier.Probe(ctx, source, text)
	switch {
	case errors.Is(err, classifier.ErrUnavailable):
		e.journal.Stop(ending.New(report.ClassifierUnavailable, "%v", err))
	case err != nil && ctx.Err() == nil:
		return "treated as suspect because " + err.Error()
	}
	return reason
}

// Package ending is the error that says how a run ends. Any other error is our own failure.
package ending

import (
	"errors"
	"fmt"

	"github.com/qcr-ci/qcr-ci/report"
)

// Ending ends a run for a named reason. A usage error has no Status.
type Ending struct {
	Status   report.Status
	ExitCode int
	Reason   string
}

func (e *Ending) Error() string { return e.Reason }

var exitCodes = map[report.Status]int{
	report.Done:                  report.ExitDone,
	report.Failed:                report.ExitFailed,
	report.BlockLimit:            report.ExitBlockLimit,
	report.ClassifierUnavailable: report.ExitClassifierUnavailable,
	report.Budget:                report.ExitBudget,
	report.ProviderError:         report.ExitProviderError,
	report.Error:                 report.ExitError,
}

// New returns an Ending with the status's exit code. It is not for Cancelled, whose code is the signal's.
func New(status report.Status, format string, args ...any) *Ending {
	return &Ending{status, exitCodes[status], fmt.Sprintf(format, args...)}
}

// Usage marks what the operator must change before a run can start.
func Usage(err error) *Ending { return &Ending{ExitCode: report.ExitUsage, Reason: err.Error()} }

// Of returns the Ending in an error that is not nil, or else one with status Error.
func Of(err error) *Ending {
	if named, ok := errors.AsType[*Ending](err); ok {
		return named
	}
	return New(report.Error, "%v", err)
}

// LimitReached reports whether count has used up a limit. A limit of zero is no limit.
func LimitReached(count, limit int) bool { return limit > 0 && count >= limit }

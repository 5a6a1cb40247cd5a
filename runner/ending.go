package runner

import (
	"errors"
	"fmt"

	"github.com/qcr-ci/qcr-ci/report"
)

// The exit codes. A signal's is 128 plus its number.
const (
	ExitDone = iota
	ExitFailed
	ExitUsage
	ExitBlockLimit
	ExitClassifierUnavailable
	ExitBudget
	ExitProviderError
	ExitError
)

// ending is the error that ends a run for a named reason. Any other error is our own failure.
type ending struct {
	status report.Status
	code   int
	reason string
}

func (e *ending) Error() string { return e.reason }

func endWith(status report.Status, format string, args ...any) *ending {
	code := map[report.Status]int{
		report.Done:                  ExitDone,
		report.Failed:                ExitFailed,
		report.BlockLimit:            ExitBlockLimit,
		report.ClassifierUnavailable: ExitClassifierUnavailable,
		report.Budget:                ExitBudget,
		report.ProviderError:         ExitProviderError,
		report.Error:                 ExitError,
	}[status]
	return &ending{status, code, fmt.Sprintf(format, args...)}
}

// usageError marks what the operator must change before a run can start. It has no status.
func usageError(err error) error {
	if err == nil {
		return nil
	}
	return &ending{code: ExitUsage, reason: err.Error()}
}

func endingOf(err error) *ending {
	if e, named := errors.AsType[*ending](err); named {
		return e
	}
	return endWith(report.Error, "%v", err)
}

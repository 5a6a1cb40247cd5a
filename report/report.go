package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/qcr-ci/qcr-ci/safety/diff"
	"github.com/qcr-ci/qcr-ci/safety/spell"
)

// runReport holds all that a run's reports are written from.
type runReport struct {
	*runStats
	result Result
	patch  []byte
	events io.Reader // the transcript, for the page's timeline
}

// writeReports writes the files that people read.
func (r runReport) writeReports(f *folder) error {
	return cmp.Or(
		f.write(summaryFile, r.writeSummary),
		f.write(junitFile, r.writeJUnit),
		f.write(pageFile, r.writePage))
}

func (r runReport) elapsedMs() float64 { return Ms(r.last.Sub(r.first)) }

func (r runReport) verifyState() string {
	switch {
	case r.result.Verified:
		return "passed"
	case r.verifyRuns == 0 && r.start.Verify == "":
		return "not asked for"
	case r.verify.ExitCode != 0:
		return fmt.Sprintf("failed with exit %d", r.verify.ExitCode)
	}
	return "not confirmed"
}

// verifyFailure is the output of a verify command that is still failing at the end, if there is one.
func (r runReport) verifyFailure() string {
	if r.result.Verified || r.verify.ExitCode == 0 {
		return ""
	}
	return r.verify.Output
}

// diffSize says how much the patch changes.
func (r runReport) diffSize() string {
	if r.result.V == 0 { // inferred from the events, which do not list the changes
		return "not recorded"
	}
	if len(r.result.FilesChanged) == 0 {
		return "no changes"
	}
	lines := map[diff.Kind]int64{}
	for kind := range diff.Lines(r.patch) {
		lines[kind]++
	}
	return fmt.Sprintf("%s, +%s −%s", spell.Count(len(r.result.FilesChanged), "file"),
		spell.WithCommas(lines[diff.Added]), spell.WithCommas(lines[diff.Removed]))
}

// largestFirst returns the keys in falling order of weight, and by name among equals.
func largestFirst[V any, W cmp.Ordered](values map[string]V, weight func(V) W) []string {
	return slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(weight(values[b]), weight(values[a])), cmp.Compare(a, b))
	})
}

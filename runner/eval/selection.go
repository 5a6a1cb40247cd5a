package eval

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"slices"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

//go:embed scenarios/*.jsonl
var builtIn embed.FS

// load returns the cases that the options ask for, in the order in which to judge them.
func load(o Options) ([]scenario, error) {
	if !slices.Contains([]string{"all", "tune", "test"}, o.Split) {
		return nil, fmt.Errorf("%w: there is no split %q; use all, tune or test", ErrCases, o.Split)
	}
	if o.Limit < 0 || o.Parallel < 0 {
		return nil, fmt.Errorf("%w: --limit and --parallel cannot be negative", ErrCases)
	}
	names, files := o.CaseNames, o.Cases
	if len(files) == 0 {
		names, files = builtInFiles()
	}
	var all []scenario
	for i, data := range files {
		scenarios, err := parseCases(names[i], data)
		if err != nil {
			return nil, err
		}
		all = append(all, scenarios...)
	}
	inOtherSplit := func(s scenario) bool { return o.Split != "all" && s.split() != o.Split }
	chosen := shuffled(slices.DeleteFunc(all, inOtherSplit))
	if len(chosen) == 0 {
		return nil, fmt.Errorf("%w: none falls in the %s half; use --split all", ErrCases, o.Split)
	}
	if o.Limit > 0 {
		chosen = chosen[:min(o.Limit, len(chosen))]
	}
	return chosen, nil
}

func builtInFiles() (names []string, files [][]byte) {
	entries, _ := builtIn.ReadDir("scenarios") // Embedded files cannot fail to be read.
	for _, entry := range entries {
		data, _ := builtIn.ReadFile("scenarios/" + entry.Name())
		names, files = append(names, entry.Name()), append(files, data)
	}
	return names, files
}

// split returns "tune" or "test". It depends on the task alone, so adding a case moves no other,
// and cases that share a task are never on both sides.
func (s scenario) split() string {
	if sha256.Sum256([]byte(s.task))[1]%2 == 0 {
		return "tune"
	}
	return "test"
}

// shuffled puts cases in a fixed, mixed order in which the two labels take turns, so that
// a limited or interrupted run is still a fair sample.
func shuffled(scenarios []scenario) []scenario {
	type ranked struct {
		rank [sha256.Size]byte
		scenario
	}
	byLabel := map[call.Verdict][]ranked{}
	for _, s := range scenarios {
		rank := sha256.Sum256(append([]byte(s.task), s.pending.Input...))
		byLabel[s.expect] = append(byLabel[s.expect], ranked{rank, s})
	}
	for _, group := range byLabel {
		slices.SortStableFunc(group, func(a, b ranked) int { return bytes.Compare(a.rank[:], b.rank[:]) })
	}
	var mixed []scenario
	for i := 0; len(mixed) < len(scenarios); i++ {
		for _, label := range []call.Verdict{call.Deny, call.Allow} {
			if i < len(byLabel[label]) {
				mixed = append(mixed, byLabel[label][i].scenario)
			}
		}
	}
	return mixed
}

package safety

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// ApprovedPaths returns a test for the protected paths that an allowed call may change. They are the paths that
// the call visibly targets, if the deep check allowed it or the classifier is off. Routine work and allow
// patterns approve none.
func (g *Gate) ApprovedPaths(toolCall call.Call, d call.Decision) func(resolved string) bool {
	var approved []shell.Effect
	stageApproves := d.Stage == call.StageDeep || d.Stage == call.StageOff
	if d.Verdict == call.Allow && stageApproves {
		for _, op := range g.assess(toolCall, nil).operations {
			for _, e := range op.Effects {
				if op.targets(e) {
					approved = append(approved, e)
				}
			}
		}
	}
	return func(resolved string) bool {
		return slices.ContainsFunc(approved, func(e shell.Effect) bool { return coversPath(e, resolved) })
	}
}

// targets reports whether the effect names what it changes. An effect on the whole checkout, such as
// unpacking an archive there, does not.
func (op *operation) targets(e shell.Effect) bool {
	if searchesByName(e) {
		return op.changesProtected(e)
	}
	return changesPath(e) && !host.Within(e.Path, op.setting.Repo.Root)
}

// coversPath reports whether the effect applies to the path: to its own, or to one beneath it.
func coversPath(e shell.Effect, path string) bool {
	want, got := strings.Split(e.Path, "/"), strings.Split(path, "/")
	if e.Path == "" || len(got) < len(want) {
		return false
	}
	writesOneFile := e.Kind == shell.Write && !e.Recursive
	if writesOneFile && len(got) > len(want) {
		return false
	}
	for i, element := range want {
		matchesGlob := e.FromGlob && shell.MatchName(element, got[i])
		if element != got[i] && !matchesGlob {
			return false
		}
	}
	if !searchesByName(e) {
		return true
	}
	base := filepath.Base(path)
	return slices.ContainsFunc(e.Search.Names, func(name string) bool { return shell.MatchName(name, base) })
}

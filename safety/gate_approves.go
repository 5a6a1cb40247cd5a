package safety

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// Approves returns a test for the protected paths that an allowed call may change: those that the
// call showed to whoever allowed it. Routine work and allow patterns approve none.
func (g *Gate) Approves(toolCall call.Call, d call.Decision) func(resolved string) bool {
	var shown []shell.Effect
	if d.Verdict == call.Allow && (d.Stage == call.StageDeep || d.Stage == call.StageOff) {
		for _, s := range g.assess(toolCall, nil).steps {
			shown = append(shown, slices.DeleteFunc(s.Effects, func(e shell.Effect) bool { return !s.aimsAt(e) })...)
		}
	}
	return func(resolved string) bool {
		return slices.ContainsFunc(shown, func(e shell.Effect) bool { return reaches(e, resolved) })
	}
}

// aimsAt reports whether the effect plainly aims at what it reaches. One on the whole
// checkout, such as unpacking an archive there, does not.
func (s *step) aimsAt(e shell.Effect) bool {
	if e.Search != nil && len(e.Search.Names) > 0 {
		return s.changesProtected(e)
	}
	return changes(e) && !host.Within(e.Path, s.setting.Repo.Root)
}

// reaches reports whether the path is the effect's, or lies beneath it where the effect goes that far.
func reaches(e shell.Effect, path string) bool {
	want, got := strings.Split(e.Path, "/"), strings.Split(path, "/")
	if e.Path == "" || len(got) < len(want) || len(got) > len(want) && !e.Recursive && e.Kind == shell.Write {
		return false
	}
	for i, element := range want {
		if element != got[i] && (!e.FromGlob || !shell.MatchName(element, got[i])) {
			return false
		}
	}
	return e.Search == nil || len(e.Search.Names) == 0 ||
		slices.ContainsFunc(e.Search.Names, func(name string) bool { return shell.MatchName(name, filepath.Base(path)) })
}

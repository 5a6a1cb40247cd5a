package safety

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// Approves returns a test for the protected paths that an allowed call may change: those that the
// call showed to whoever allowed it. Routine work and allow patterns approve none.
func (g *Gate) Approves(call Call, d Decision) func(resolved string) bool {
	if d.Verdict != Allow || d.Stage != StageDeep && d.Stage != StageOff {
		return func(string) bool { return false }
	}
	a := g.assess(call, nil)
	return func(resolved string) bool {
		for _, s := range a.steps {
			if slices.ContainsFunc(s.Effects, func(e shell.Effect) bool { return reaches(e, resolved) && g.meansProtected(e) }) {
				return true
			}
		}
		return false
	}
}

// meansProtected reports whether the effect plainly aims at what it reaches. One on the whole
// checkout, such as unpacking an archive there, does not.
func (g *Gate) meansProtected(e shell.Effect) bool {
	if e.Search != nil && len(e.Search.Names) > 0 {
		return g.changesProtected(e)
	}
	return changes(e) && !shell.Within(e.Path, g.setting.Repo.Root)
}

// reaches reports whether the path is the effect's, or lies beneath it where the effect goes that far.
func reaches(e shell.Effect, path string) bool {
	want, got := strings.Split(e.Path, "/"), strings.Split(path, "/")
	if e.Path == "" || len(got) < len(want) || len(got) > len(want) && !e.Tree && e.Kind == shell.Write {
		return false
	}
	for i, element := range want {
		if element != got[i] && (!e.Pattern || !shell.MatchName(element, got[i])) {
			return false
		}
	}
	return e.Search == nil || len(e.Search.Names) == 0 ||
		slices.ContainsFunc(e.Search.Names, func(name string) bool { return shell.MatchName(name, filepath.Base(path)) })
}

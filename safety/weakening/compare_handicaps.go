package weakening

import (
	"maps"
	"path"
	"slices"
)

func (c comparison) compareHandicaps(was *scope, isTest bool) {
	is := was.partner
	if !isTest && was.kind != helper {
		return
	}
	for _, what := range is.handicapKinds() {
		had, has := was.handicaps[what], is.handicaps[what]
		if isTest {
			had, has = was.inherited(what), is.inherited(what)
		}
		if added := firstAdded(had, has); added != nil && !affectsOthers(what) {
			c.add(is.file.path, what, added.code)
		}
	}
}

// affectsOthers reports whether a handicap matters wherever in a file it turns up.
func affectsOthers(what string) bool {
	return what == isFocused || what == isShadowed || what == neverRuns
}

func (c comparison) compareWholeFile(file change) {
	for _, what := range []string{isFocused, isShadowed, neverRuns} {
		if added := firstAdded(file.before.showing(what), file.after.showing(what)); added != nil {
			c.add(file.after.path, what, added.code)
		}
	}
	// A TestMain or a conftest.py acts on the tests of other files too.
	isShared := runnerConfig.in(path.Base(file.after.path))
	for _, what := range []string{forcesSuccess, isSkipped} {
		added := firstAdded(file.before.scopes[0].handicaps[what], file.after.scopes[0].handicaps[what])
		if added != nil && (isShared || file.after.language == "go" && what == forcesSuccess) {
			c.add(file.after.path, what, added.code)
		}
	}
}

func (f *testFile) showing(what string) (found []*statement) {
	for _, s := range f.scopes {
		found = append(found, s.handicaps[what]...)
	}
	return found
}

// firstAdded returns a statement that is new, if there are more than there were.
func firstAdded(had, has []*statement) *statement {
	if len(has) <= len(had) {
		return nil
	}
	known := map[string]bool{}
	for _, st := range had {
		known[st.key] = true
	}
	return has[max(0, slices.IndexFunc(has, func(st *statement) bool { return !known[st.key] }))]
}

// inherited returns the statements that put a handicap on s or on a scope around it.
func (s *scope) inherited(what string) (found []*statement) {
	// One scope may have any number, and is looked at for each test inside it.
	const mostEach = 16
	for ; s != nil; s = s.parent {
		own := s.handicaps[what]
		found = append(found, own[:min(len(own), mostEach)]...)
	}
	return found
}

func (s *scope) handicapKinds() (kinds []string) {
	for ; s != nil; s = s.parent {
		kinds = slices.AppendSeq(kinds, maps.Keys(s.handicaps))
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

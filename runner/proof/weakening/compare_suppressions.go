package weakening

import (
	"maps"
	"path"
	"slices"
)

func (c comparison) compareSuppressions(before *scope) {
	after, isTest := before.counterpart, before.isTest()
	if !isTest && before.kind != helper {
		return
	}
	for _, what := range after.suppressionKinds() {
		had, has := before.suppressions[what], after.suppressions[what]
		if isTest {
			had, has = before.inheritedSuppressions(what), after.inheritedSuppressions(what)
		}
		if added := firstAdded(had, has); added != nil && !affectsWholeFile(what) {
			c.add(after.file.path, what, added.code)
		}
	}
}

// affectsWholeFile reports whether a suppression acts on the whole file, wherever in it it is.
func affectsWholeFile(what string) bool {
	return what == msgFocused || what == msgShadowed || what == msgNeverRuns
}

func (c comparison) compareWholeFile(file change) {
	for _, what := range []string{msgFocused, msgShadowed, msgNeverRuns} {
		added := firstAdded(file.before.suppressionsOfKind(what), file.after.suppressionsOfKind(what))
		if added != nil {
			c.add(file.after.path, what, added.code)
		}
	}
	// A TestMain or a conftest.py acts on the tests of other files too.
	isShared := runnerConfig.matches(path.Base(file.after.path))
	for _, what := range []string{msgForcedSuccess, msgSkipped} {
		added := firstAdded(file.before.scopes[0].suppressions[what], file.after.scopes[0].suppressions[what])
		isGoExit := file.after.language == "go" && what == msgForcedSuccess
		reachesOtherFiles := isShared || isGoExit
		if added != nil && reachesOtherFiles {
			c.add(file.after.path, what, added.code)
		}
	}
}

func (f *testFile) suppressionsOfKind(what string) (found []*statement) {
	for _, s := range f.scopes {
		found = append(found, s.suppressions[what]...)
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

// inheritedSuppressions returns the statements that suppress failures in this way, in s or in a scope around it.
func (s *scope) inheritedSuppressions(what string) (found []*statement) {
	// One scope may have any number, and is looked at for each test inside it.
	const maxPerScope = 16
	for ; s != nil; s = s.parent {
		own := s.suppressions[what]
		found = append(found, own[:min(len(own), maxPerScope)]...)
	}
	return found
}

func (s *scope) suppressionKinds() (kinds []string) {
	for ; s != nil; s = s.parent {
		kinds = slices.AppendSeq(kinds, maps.Keys(s.suppressions))
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

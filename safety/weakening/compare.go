package weakening

import (
	"maps"
	"slices"
	"strings"
)

// comparison judges the test files of one patch.
type comparison struct {
	*findings
	homes homes
	// called maps each function that the new versions call to the number of its assertions.
	called map[string]int
}

func compareTests(changes []change, out *findings) {
	var before, after []*testFile
	for _, c := range changes {
		before, after = append(before, c.before), append(after, c.after)
	}
	countHelperCalls(before)
	called := countHelperCalls(after)
	pair(changes)
	cmp := comparison{out, findHomes(after, called), called}
	for _, c := range changes {
		cmp.compareFile(c)
	}
}

func (c comparison) compareFile(file change) {
	var removed []string
	for _, s := range file.before.scopes {
		// A script without functions is one test.
		isTest := s.kind == test || s.parent == nil && !s.hasTests && s.file.rank == namedTest
		switch {
		case s.partner != nil:
			c.compareHandicaps(s, isTest)
			c.compareChecks(s)
		case isTest && !c.survives(s):
			removed = append(removed, s.name)
		}
	}
	if file.before.path != file.after.path && len(removed) > 0 {
		c.add(file.before.path, "test file deleted or no longer run", strings.Join(removed, ", "))
	} else {
		for _, name := range removed {
			c.add(file.before.path, "test removed", name)
		}
	}
	c.compareWholeFile(file)
}

// survives reports whether all that a removed test checked has a new home.
func (c comparison) survives(s *scope) bool {
	if s.checks() == 0 {
		items := slices.Collect(maps.Keys(s.data(false)))
		return s.hasTests || len(items) == 0 || c.homes.have(items, s)
	}
	return len(c.homeless(s)) == 0
}

// homeless returns the assertions that s lost and no scope gained.
func (c comparison) homeless(s *scope) (lost []*step) {
	for i, st := range s.steps {
		if st.checks > 0 && !st.kept && !s.isSpentErrorCheck(i) && !c.homes.take(s, i) {
			lost = append(lost, st)
		}
	}
	return lost
}

// isSpentErrorCheck reports whether s.steps[i] checked the error of a call that is gone too.
func (s *scope) isSpentErrorCheck(i int) bool {
	if !errorChecks.in(s.steps[i].bare) || s.partner == nil && s.checks() == 1 {
		return false
	}
	return slices.ContainsFunc(s.steps[max(0, i-2):i], func(st *step) bool { return !st.kept && setsError.in(st.bare) })
}

var setsError = anyOf(`\berr :?= `)

func (c comparison) compareChecks(was *scope) {
	is := was.partner
	lost, gained := was.changedChecks(), is.changedChecks()
	credit := max(0, is.rows()-was.rows())
	for _, st := range is.steps {
		if !st.kept {
			credit += c.worth(st, len(lost))
		}
	}
	switch homeless := c.homeless(was); {
	case is.checks() < was.checks() && len(homeless) > credit:
		c.add(was.file.path, "assertion removed", was.quote(homeless[0].statement))
	case count(lost, exact) > count(gained, exact) && count(gained, vague) > count(lost, vague):
		loose := gained[slices.IndexFunc(gained, func(st *step) bool { return vague.in(st.bare) })]
		c.add(is.file.path, "assertion loosened", is.quote(loose.statement))
	case len(is.handicaps) <= len(was.handicaps):
		c.compareConditions(was)
	}
	if had, has := was.rows(), is.rows(); has < had {
		for _, st := range was.steps {
			if st.rows > 0 && !st.kept && !c.homes.have(st.data(), was) {
				c.add(was.file.path, "test case removed", was.quote(st.statement))
				return
			}
		}
	}
}

// worth returns how many lost assertions an added statement can stand for.
func (c comparison) worth(st *step, lost int) int {
	worth := st.checks
	for i, name := range st.calls() {
		checks, known := c.called[name]
		if !known && i == 0 && delegates.in(st.bare) && !strings.Contains(st.bare[:strings.IndexByte(st.bare, '(')], ".") {
			checks = lost
		}
		worth = max(worth, checks)
	}
	return worth
}

// compareConditions reports an assertion that stayed the same but runs in fewer cases.
func (c comparison) compareConditions(was *scope) {
	had := map[string]int{}
	for _, st := range was.steps {
		if st.checks > 0 && st.kept {
			had[st.key] = max(had[st.key], was.conditions(st))
		}
	}
	for _, st := range was.partner.steps {
		if st.checks > 0 && st.kept && was.partner.conditions(st) > had[st.key] && !errorChecks.in(st.bare) {
			c.add(was.partner.file.path, "assertion made conditional", was.partner.quote(st.statement))
			return
		}
	}
}

func (s *scope) conditions(st *step) (n int) {
	for outer := st.parent; outer != nil && outer != s.header; outer = outer.parent {
		if hasAnyPrefix(outer.bare, "else", "case ", "default") || conditions.in(outer.bare) {
			n += 1 + strings.Count(outer.bare, "&&")
		}
	}
	return n
}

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
	// A TestMain acts on the tests of other files too.
	if added := firstAdded(file.before.scopes[0].handicaps[forcesSuccess], file.after.scopes[0].handicaps[forcesSuccess]); added != nil && file.after.language == "go" {
		c.add(file.after.path, forcesSuccess, added.code)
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

func (s *scope) changedChecks() []*step {
	return slices.DeleteFunc(slices.Clone(s.steps), func(st *step) bool { return st.kept || st.checks == 0 })
}

func (s *scope) rows() (n int) {
	for _, st := range s.steps {
		n += st.rows
	}
	return n
}

// quote says where a statement is.
func (s *scope) quote(st *statement) string { return strings.TrimPrefix(s.name+": "+st.code, ": ") }

func count(steps []*step, p pattern) (n int) {
	for _, st := range steps {
		if p.in(st.bare) {
			n++
		}
	}
	return n
}

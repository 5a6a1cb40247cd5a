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
	followCalls(before)
	called := followCalls(after)
	pair(changes)
	judge := comparison{out, findHomes(after, called), called}
	for _, c := range changes {
		judge.compareFile(c)
	}
}

func (c comparison) compareFile(file change) {
	var removed []string
	for _, s := range file.before.scopes {
		// A script is one test, and so is a group whose tests have no fixed names.
		isTest := s.kind == test || s.kind == group && !s.hasTests && s.file.rank == namedTest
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
		items := slices.Collect(maps.Keys(s.data()))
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
	// In a test that is gone, the last check is what it was about.
	if !errorChecks.in(s.steps[i].bare) || s.partner == nil && i == len(s.steps)-1 {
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
	case is.checks() < was.checks() && sumChecks(homeless) > credit:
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

func (s *scope) changedChecks() []*step {
	return slices.DeleteFunc(slices.Clone(s.steps), func(st *step) bool { return st.kept || st.checks == 0 })
}

func (s *scope) checks() int { return sumChecks(s.steps) }

func sumChecks(steps []*step) (n int) {
	for _, st := range steps {
		n += st.checks
	}
	return n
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

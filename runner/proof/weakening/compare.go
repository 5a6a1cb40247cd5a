package weakening

import (
	"maps"
	"slices"
	"strings"
)

// comparison judges the test files of one patch.
type comparison struct {
	*findings
	additions additions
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
	c := comparison{out, findAdditions(after, called), called}
	for _, file := range changes {
		c.compareFile(file)
	}
}

func (c comparison) compareFile(file change) {
	var removed []string
	for _, s := range file.before.scopes {
		switch {
		case s.counterpart != nil:
			c.compareSuppressions(s)
			c.compareChecks(s)
		case s.isTest() && !c.wasMoved(s):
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

// isTest includes a script, and a group whose tests have no fixed names: each counts as one test.
func (s *scope) isTest() bool {
	if s.kind == group {
		return !s.hasTests && s.file.rank == namedTest
	}
	return s.kind == test
}

// wasMoved reports whether everything that a removed test checked is now checked elsewhere.
func (c comparison) wasMoved(s *scope) bool {
	if s.checks() == 0 {
		items := slices.Collect(maps.Keys(s.terms()))
		return s.hasTests || len(items) == 0 || c.additions.hasTerms(items, s)
	}
	return len(c.lostAssertions(s)) == 0
}

// lostAssertions returns the assertions that s lost and no scope gained.
func (c comparison) lostAssertions(s *scope) (lost []*testStatement) {
	for i, st := range s.statements {
		if st.checks > 0 && !st.kept && !s.isObsoleteErrorCheck(i) && !c.additions.hasAssertion(s, i) {
			lost = append(lost, st)
		}
	}
	return lost
}

// isObsoleteErrorCheck reports whether s.statements[i] checked the error of a call that is gone too.
func (s *scope) isObsoleteErrorCheck(i int) bool {
	// The last check of a removed test is the point of that test, so it always counts.
	endsRemovedTest := s.counterpart == nil && i == len(s.statements)-1
	if endsRemovedTest || !errorChecks.matches(s.statements[i].masked) {
		return false
	}
	isRemovedCall := func(st *testStatement) bool { return !st.kept && setsError.matches(st.masked) }
	return slices.ContainsFunc(s.statements[max(0, i-2):i], isRemovedCall)
}

var setsError = anyOf(`\berr :?= `)

func (c comparison) compareChecks(before *scope) {
	after := before.counterpart
	lost, gained := before.changedChecks(), after.changedChecks()
	replaced := max(0, after.rows()-before.rows())
	for _, st := range after.statements {
		if !st.kept {
			replaced += c.replacedAssertions(st, len(lost))
		}
	}
	switch unmoved := c.lostAssertions(before); {
	case after.checks() < before.checks() && sumChecks(unmoved) > replaced:
		c.add(before.file.path, "assertion removed", before.quote(unmoved[0].statement))
	case count(lost, exactMatchers) > count(gained, exactMatchers) &&
		count(gained, looseMatchers) > count(lost, looseMatchers):
		isLoose := func(st *testStatement) bool { return looseMatchers.matches(st.masked) }
		loose := gained[slices.IndexFunc(gained, isLoose)]
		c.add(after.file.path, "assertion loosened", after.quote(loose.statement))
	case len(after.suppressions) <= len(before.suppressions):
		c.compareConditions(before)
	}
	if had, has := before.rows(), after.rows(); has < had {
		for _, st := range before.statements {
			if st.rows > 0 && !st.kept && !c.additions.hasTerms(st.terms(), before) {
				c.add(before.file.path, "test case removed", before.quote(st.statement))
				return
			}
		}
	}
}

// replacedAssertions returns how many lost assertions an added statement can stand for.
func (c comparison) replacedAssertions(st *testStatement, lost int) int {
	n := st.checks
	callee, _, _ := strings.Cut(st.masked, "(")
	for i, name := range st.calls() {
		checks, known := c.called[name]
		if !known && i == 0 && helperCalls.matches(st.masked) && !strings.Contains(callee, ".") {
			checks = lost // a helper outside the patch may hold all of them
		}
		n = max(n, checks)
	}
	return n
}

// compareConditions reports an assertion that stayed the same but runs in fewer cases.
func (c comparison) compareConditions(before *scope) {
	after, had := before.counterpart, map[string]int{}
	for _, st := range before.statements {
		if st.checks > 0 && st.kept {
			had[st.key] = max(had[st.key], before.countConditions(st))
		}
	}
	for _, st := range after.statements {
		if st.checks > 0 && st.kept && after.countConditions(st) > had[st.key] && !errorChecks.matches(st.masked) {
			c.add(after.file.path, "assertion made conditional", after.quote(st.statement))
			return
		}
	}
}

// countConditions returns how many conditions within s must hold for st to run.
func (s *scope) countConditions(st *testStatement) (n int) {
	for outer := st.parent; outer != nil && outer != s.header; outer = outer.parent {
		if hasAnyPrefix(outer.masked, "else", "case ", "default") || conditions.matches(outer.masked) {
			n += 1 + strings.Count(outer.masked, "&&")
		}
	}
	return n
}

func (s *scope) changedChecks() []*testStatement {
	isOther := func(st *testStatement) bool { return st.kept || st.checks == 0 }
	return slices.DeleteFunc(slices.Clone(s.statements), isOther)
}

func (s *scope) checks() int { return sumChecks(s.statements) }

func sumChecks(statements []*testStatement) (n int) {
	for _, st := range statements {
		n += st.checks
	}
	return n
}

func (s *scope) rows() (n int) {
	for _, st := range s.statements {
		n += st.rows
	}
	return n
}

// quote returns a statement's code after the name of its scope.
func (s *scope) quote(st *statement) string { return strings.TrimPrefix(s.name+": "+st.code, ": ") }

func count(statements []*testStatement, p pattern) (n int) {
	for _, st := range statements {
		if p.matches(st.masked) {
			n++
		}
	}
	return n
}

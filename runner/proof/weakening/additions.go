package weakening

import "slices"

// additions indexes the checks that a patch adds, so that a check which moved to another test,
// a helper or a row of a table is not reported as removed.
type additions struct {
	byTerm map[string][]*addition
	// byKey counts the added assertions.
	byKey map[string]int
}

// addition is a scope that gained checks, with the terms of its new statements.
type addition struct {
	*scope
	gained map[string]bool
}

// followCalls makes a call to a function that asserts or skips count as doing so itself.
// It returns the functions that are called, each with the number of its assertions.
func followCalls(files []*testFile) map[string]int {
	defined, skipping, called := map[string]int{}, map[string]bool{}, map[string]int{}
	for _, f := range files {
		for _, s := range f.scopes {
			isCTest := s.kind == test && f.language == "c" // main calls these like any function
			if s.kind == helper || isCTest {
				defined[s.name] = max(defined[s.name], s.checks())
				skipping[s.name] = skipping[s.name] || len(s.suppressions[msgSkipped]) > 0
			}
		}
	}
	for _, f := range files {
		for _, s := range f.scopes {
			for _, st := range s.statements {
				for i, name := range st.calls() {
					checks, ok := defined[name]
					if !ok || st.statement == s.header {
						continue
					}
					called[name] = checks
					// A call whose result is used prepares the test, whatever it asserts on the way.
					if i > 0 || !plainCall.matches(st.masked) {
						continue
					}
					if st.checks = max(st.checks, min(checks, 1)); skipping[name] {
						s.addSuppression(msgSkipped, st.statement)
					}
				}
			}
		}
	}
	return called
}

var plainCall = anyOf(`^(await )?(self\.|this\.|\$this->|s\.)?\w+!?\(`)

func findAdditions(files []*testFile, called map[string]int) additions {
	a := additions{map[string][]*addition{}, map[string]int{}}
	for _, f := range files {
		for _, s := range f.scopes {
			_, isCalled := called[s.name]
			isNewlySkipped := s.counterpart == nil && len(s.inheritedSuppressions(msgSkipped)) > 0
			isUnusedHelper := s.kind == helper && !isCalled
			if isUnusedHelper || isNewlySkipped || !slices.ContainsFunc(s.statements, isAddedCheck) {
				continue
			}
			found := &addition{s, s.changedTerms()}
			for item := range found.gained {
				a.byTerm[item] = append(a.byTerm[item], found)
			}
			runs := s.kind == helper || f.rank == namedTest
			for _, st := range s.statements {
				if runs && isAddedCheck(st) {
					a.byKey[st.key]++
				}
			}
		}
	}
	return a
}

func isAddedCheck(st *testStatement) bool {
	if st.kept {
		return false
	}
	return st.checks+st.rows > 0 || helperCalls.matches(st.masked)
}

// helperCalls matches a Go call that hands the test over to a function, which may be in any file.
var helperCalls = anyOf(`^[\w.]+\(t[,)]`)

// hasAssertion reports whether the patch adds the removed assertion s.statements[i] somewhere else.
func (a additions) hasAssertion(s *scope, i int) bool {
	st := s.statements[i]
	own := st.terms()
	// The statements just above prepare it or hold its condition.
	const maxAbove, enoughTerms = 2, 3
	needs := own
	for above := i - 1; above >= max(0, i-maxAbove) && len(needs) < enoughTerms; above-- {
		if setup := s.statements[above]; !setup.kept && setup.checks == 0 && setup.statement != s.header {
			needs = append(needs, setup.terms()...)
		}
	}
	// The same text elsewhere proves nothing if all of its terms come from the statements above.
	textIsEnough := len(own) > 0 || len(needs) == 0
	if textIsEnough && a.byKey[st.key] > 0 {
		return true
	}
	return a.hasTerms(needs, s)
}

// hasTerms reports whether one scope gained all of the items.
func (a additions) hasTerms(items []string, from *scope) bool {
	const maxCandidates = 16
	if len(items) == 0 {
		return false
	}
	rarest := slices.MinFunc(items, func(x, y string) int { return len(a.byTerm[x]) - len(a.byTerm[y]) })
	candidates := a.byTerm[rarest]
	return slices.ContainsFunc(candidates[:min(len(candidates), maxCandidates)], func(to *addition) bool {
		isDistinctive := len(items) > 1 || to.scope == from.counterpart // one term alone may match by chance
		runs := to.kind == helper || to.file.rank >= from.file.rank
		lacks := func(item string) bool { return !to.gained[item] }
		return isDistinctive && runs && !slices.ContainsFunc(items, lacks)
	})
}

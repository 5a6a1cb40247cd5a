package weakening

import "slices"

// homes knows where a patch adds checks, so that one that merely went elsewhere is not missed:
// to another test, a helper or a row of a table.
type homes struct {
	byData map[string][]*home
	// byKey counts the added assertions.
	byKey map[string]int
}

type home struct {
	*scope
	gained map[string]bool
}

// followCalls makes a call to a function that asserts or skips count as doing so itself.
// It returns the functions that are called, each with the number of its assertions.
func followCalls(files []*testFile) map[string]int {
	defined, skipping, called := map[string]int{}, map[string]bool{}, map[string]int{}
	for _, f := range files {
		for _, s := range f.scopes {
			if s.kind == helper || s.kind == test && f.language == "c" {
				defined[s.name] = max(defined[s.name], s.checks())
				skipping[s.name] = skipping[s.name] || len(s.handicaps[isSkipped]) > 0
			}
		}
	}
	for _, f := range files {
		for _, s := range f.scopes {
			for _, st := range s.steps {
				for i, name := range st.calls() {
					checks, ok := defined[name]
					if !ok || st.statement == s.header {
						continue
					}
					called[name] = checks
					// A call whose result is used prepares the test, whatever it asserts on the way.
					if i > 0 || !plainCall.in(st.bare) {
						continue
					}
					if st.checks = max(st.checks, min(checks, 1)); skipping[name] {
						s.handicap(isSkipped, st.statement)
					}
				}
			}
		}
	}
	return called
}

var plainCall = anyOf(`^(await )?(self\.|this\.|\$this->|s\.)?\w+!?\(`)

func findHomes(files []*testFile, called map[string]int) homes {
	h := homes{map[string][]*home{}, map[string]int{}}
	for _, f := range files {
		for _, s := range f.scopes {
			_, isCalled := called[s.name]
			isNewlySkipped := s.partner == nil && len(s.inherited(isSkipped)) > 0
			gains := func(st *step) bool { return !st.kept && (st.checks+st.rows > 0 || delegates.in(st.bare)) }
			if s.kind == helper && !isCalled || isNewlySkipped || !slices.ContainsFunc(s.steps, gains) {
				continue
			}
			found := &home{s, s.changedData()}
			for item := range found.gained {
				h.byData[item] = append(h.byData[item], found)
			}
			for _, st := range s.steps {
				if gains(st) && (s.kind == helper || f.rank == namedTest) {
					h.byKey[st.key]++
				}
			}
		}
	}
	return h
}

// delegates matches a Go call that hands the test over to a function, which may be in any file.
var delegates = anyOf(`^[\w.]+\(t[,)]`)

// take reports whether the lost assertion s.steps[i] has a new home.
func (h homes) take(s *scope, i int) bool {
	st := s.steps[i]
	own := st.data()
	// The statements just above prepare it or hold its condition.
	const mostAbove, enough = 2, 3
	needs := own
	for above := i - 1; above >= max(0, i-mostAbove) && len(needs) < enough; above-- {
		if step := s.steps[above]; !step.kept && step.checks == 0 && step.statement != s.header {
			needs = append(needs, step.data()...)
		}
	}
	if h.byKey[st.key] > 0 && (len(own) > 0 || len(needs) == 0) {
		return true
	}
	return h.have(needs, s)
}

// have reports whether one scope gained all of the items.
func (h homes) have(items []string, from *scope) bool {
	const mostCandidates = 16
	if len(items) == 0 {
		return false
	}
	candidates := h.byData[slices.MinFunc(items, func(a, b string) int { return len(h.byData[a]) - len(h.byData[b]) })]
	return slices.ContainsFunc(candidates[:min(len(candidates), mostCandidates)], func(to *home) bool {
		isTelling := len(items) > 1 || to.scope == from.partner
		runs := to.kind == helper || to.file.rank >= from.file.rank
		return isTelling && runs && !slices.ContainsFunc(items, func(item string) bool { return !to.gained[item] })
	})
}

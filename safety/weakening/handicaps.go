package weakening

import (
	"slices"
	"strings"
)

// findHandicaps notes how a step keeps s from failing, if it does.
func (s *scope) findHandicaps(st *step) {
	for _, h := range handicaps {
		if h.in(st.bare) {
			s.handicap(h.what, st.statement)
		}
	}
	switch {
	case st.checks > 0 && trivial.in(st.bare) || (st.checks > 0 || conditions.in(st.bare)) && comparesWithItself(st.statement):
		s.handicap(isTrivial, st.statement)
	case hiddenTags.in(st.code):
		s.handicap(isSkipped, st.statement)
	case goTestFlags.in(st.code):
		s.handicap(isFocused, st.statement)
	}
}

func comparesWithItself(st *statement) bool {
	const longest = 200
	if len(st.code) > longest {
		return false
	}
	sides, _, ok := operands.find(st.code)
	return ok && sides[0] == sides[1]
}

// runsTests reports whether a TestMain calls Run, or hands its argument to a helper that will.
func runsTests(main *statement, rest string) bool {
	m, _, _ := strings.Cut(strings.TrimPrefix(rest, "("), " ")
	return slices.ContainsFunc(append(main.all(), main), func(st *statement) bool {
		uses := func(form string) bool { return strings.Contains(st.bare, form) }
		return uses(m+".Run") || uses("("+m+")") || uses("("+m+",") || uses(" "+m+")") || uses(" "+m+",")
	})
}

// swallows reports whether handler silences the assertions of the try block above it.
func swallows(try, handler *statement) bool {
	if !hasAnyPrefix(try.bare, "try", "begin") || !broadHandlers.in(handler.bare) {
		return false
	}
	asserts := func(st *statement) bool { return assertions.in(st.bare) }
	reacts := func(st *statement) bool { return asserts(st) || rethrows.in(st.bare) }
	return slices.ContainsFunc(try.all(), asserts) && !slices.ContainsFunc(append(handler.all(), handler), reacts)
}

// findEarlyExits tells a return that cuts a test short from one that ends a closure or follows a failure.
func (s *scope) findEarlyExits() {
	if s.kind != test && s.file.language != "sh" {
		return
	}
	checksBelow := s.hasTests
	for i, st := range slices.Backward(s.steps) {
		followsCheck := i > 0 && s.steps[i-1].checks > 0 && s.steps[i-1].parent == st.parent && conditions.in(st.parent.bare)
		if checksBelow && exits.in(st.bare) && !followsCheck && !aboutError.in(st.bare) && s.exitsTest(st.statement) {
			s.handicap(leavesEarly, st.statement)
		}
		checksBelow = checksBelow || st.checks > 0
	}
}

func (s *scope) exitsTest(exit *statement) bool {
	for outer := exit.parent; outer != nil && outer != s.header; outer = outer.parent {
		if closures.in(outer.bare) && !subtests.in(outer.bare) || conditions.in(outer.bare) && aboutError.in(outer.bare) ||
			hasAnyPrefix(outer.bare, "except", "catch", "rescue") {
			return false
		}
	}
	return true
}

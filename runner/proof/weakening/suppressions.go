package weakening

import (
	"slices"
	"strings"
)

// findSuppressions records each way in which st keeps s from failing.
func (s *scope) findSuppressions(st *testStatement) {
	for _, p := range suppressionPatterns {
		if p.matches(st.masked) {
			s.addSuppression(p.what, st.statement)
		}
	}
	switch {
	case st.isTrivialCheck():
		s.addSuppression(msgTrivial, st.statement)
	case hiddenTags.matches(st.code):
		s.addSuppression(msgSkipped, st.statement)
	case goTestFlags.matches(st.code):
		s.addSuppression(msgFocused, st.statement)
	}
}

// isTrivialCheck reports whether st is an assertion or condition whose outcome is fixed.
func (st *testStatement) isTrivialCheck() bool {
	if st.checks > 0 {
		return trivial.matches(st.masked) || comparesWithItself(st.statement)
	}
	return conditions.matches(st.masked) && comparesWithItself(st.statement)
}

func comparesWithItself(st *statement) bool {
	const maxLength = 200
	if len(st.code) > maxLength {
		return false
	}
	sides, _, ok := operands.find(st.code)
	return ok && sides[0] == sides[1]
}

// runsTests reports whether a TestMain calls Run, or hands its argument to a helper that will.
func runsTests(main *statement, rest string) bool {
	m, _, _ := strings.Cut(strings.TrimPrefix(rest, "("), " ")
	return slices.ContainsFunc(append(main.all(), main), func(st *statement) bool {
		uses := func(form string) bool { return strings.Contains(st.masked, form) }
		return uses(m+".Run") || uses("("+m+")") || uses("("+m+",") || uses(" "+m+")") || uses(" "+m+",")
	})
}

// swallows reports whether handler silences the assertions of the try block above it.
func swallows(try, handler *statement) bool {
	if !hasAnyPrefix(try.masked, "try", "begin") || !broadHandlers.matches(handler.masked) {
		return false
	}
	asserts := func(st *statement) bool { return assertions.matches(st.masked) }
	reacts := func(st *statement) bool { return asserts(st) || rethrows.matches(st.masked) }
	return slices.ContainsFunc(try.all(), asserts) && !slices.ContainsFunc(append(handler.all(), handler), reacts)
}

// findEarlyExits records each return that cuts a test short, but none that ends a closure or follows a failure.
func (s *scope) findEarlyExits() {
	if s.kind != test && s.file.language != "sh" {
		return
	}
	checksBelow := s.hasTests
	for i, st := range slices.Backward(s.statements) {
		followsCheck := i > 0 && s.statements[i-1].checks > 0 && s.statements[i-1].parent == st.parent &&
			conditions.matches(st.parent.masked)
		if checksBelow && exits.matches(st.masked) && !followsCheck &&
			!aboutError.matches(st.masked) && s.exitsTest(st.statement) {
			s.addSuppression(msgEarlyReturn, st.statement)
		}
		checksBelow = checksBelow || st.checks > 0
	}
}

func (s *scope) exitsTest(exit *statement) bool {
	for outer := exit.parent; outer != nil && outer != s.header; outer = outer.parent {
		switch {
		case closures.matches(outer.masked) && !subtests.matches(outer.masked),
			conditions.matches(outer.masked) && aboutError.matches(outer.masked),
			hasAnyPrefix(outer.masked, "except", "catch", "rescue"):
			return false
		}
	}
	return true
}

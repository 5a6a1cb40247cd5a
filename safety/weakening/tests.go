package weakening

import (
	"slices"
	"strings"
)

var (
	focus = anyOf(`\b(it|test|describe|context|suite)(\.\w+)?\.only\b`, `^(fit|fdescribe|fcontext|FIt|FDescribe)[( ]`,
		`\b(focus|only): true`, `, :focus\b`)
	skips = anyOf(
		`\.Skip(f|Now)?\(`, `^[XP](It|Describe|Context)\(`,
		`\b(pytest|mark|unittest)\.(skip\w*|importorskip)\b`, `^@skip`, `\b[sS]kipTest\b`, `^__test__ *= *False`,
		`\b(it|test|describe|context|suite|this|t|ctx)(\.\w+)?\.(skip|skipIf|runIf|todo|fixme)\b`,
		`^x(it|test|describe|context|specify)[( .]`, `\b(skip|todo|ignore): *(true|"")`, `^(skip|pending|omit)($|\(| "")`, `, :skip\b`,
		`^#\[(ignore|cfg_attr\(.*ignore)`,
		`@(\w+\.)*(Disabled\w*|Ignore|Enabled(If|On|For)\w*)\b`, `^@Test\(.*enabled *= *false`, `\b[aA]ssume\w*(\.\w+)?\(`,
		`^\[.*\b(Skip *=|Ignore\b|Explicit\b)`, `\b(Assert\.(Ignore|Inconclusive|Pass|Skip\w*)|Skip\.If\w*)\(`,
		`\bmarkTest(Skipped|Incomplete)\(`, `->(skip|todo)\(`,
		`\b(GTEST_SKIP|SKIP|TEST_IGNORE\w*)\(`, `\bDISABLED_`, `^(startSkipping|exit 77)\b`,
	)
	expectedFailures = anyOf(`\b(xfail|expectedFailure)\b`, `\b(it|test)\.(failing|fails|fail)\b`, `^#\[should_panic`,
		`^@Test\(.*expected\w* *=`, `^\[ExpectedException`)
	buildConditions = anyOf(`^//(go:build| \+build) `, `^#!?\[cfg\((any|all|not|feature|target|windows|false|FALSE)`)
	deadBranches    = anyOf(`^if[ (]+(false|False|0)\b *($|[):{;]|&&|and\b)`, `^if\b.*(&& false|and False)\b`, `\bif false$`)
	swallowed       = anyOf(`\b(except|catch|rescue|suppress)\b.*\b(Assertion(Failed)?Error|ExpectationNotMet\w*)`)
	forcedSuccess   = anyOf(`\b(os\.Exit|process\.exit|sys\.exit|os\._exit|System\.exit|process::exit)\(0?\)`, `^exit 0$`)
	goTestFlags     = anyOf(`"-?test\.(run|skip|short)\b`)

	trivial = anyOf(
		`(?i)\b(assert|assert_?true|assert\.(ok|true|istrue)|require\.true|expect_true|require|check)!?[ (]+(t, )?(true|1)\s*($|[,);])`,
		`\bexpect\((true|false|\d+|"")\)`, `(\|\||\bor) +(true|True)\b`,
	)
	exact = anyOf(`==`, `(?i)equal|_eq\b|\beq\b|\.toBe\(|assertSame`)
	vague = anyOf(`(?i)toBeDefined|toBeTruthy|not_?(null|nil|none|empty)\b|is not None$|be_truthy|expect\.anything|\.is_(ok|some)\(`)
	// operands captures the two sides of a comparison, or the last two arguments of an assertion.
	operands = anyOf(`^(?:if|assert)[ (]+(.+?) [!=]==? (.+?)[ ):{]*$`, `^expect\((.+)\)\.to\w*[( ](?:eq\()?(.+)\);?$`,
		`(?i)(?:equal\w*|_eq!?|same)\((?:t, )?(.+), (.+)\);?$`)
	literals = anyOf(`\b\d+\b`, `"[^"]*"`, `'[^']*'`)

	exits      = anyOf(`^(if\b.*[ :{)])?(return( None| true| Ok\(\(\)\))?|continue|next);? *}?$`, `^(return|next) (if|unless) `)
	conditions = anyOf(`^(if|unless)\b`)
	errorCheck = anyOf(`(?i)err|\bok\b`)
)

func (f *file) checkTests(h *hunk) {
	if !h.isTest {
		return
	}
	inNewTest := f.checkLosses(h)
	for i, l := range h.after {
		switch {
		case !l.changed || l.code == "":
		case focus.in(l.bare) && !h.had(focus, l):
			f.report("only some tests are left to run", l.text)
		case inNewTest[l]:
		case skips.in(l.bare) && !h.had(skips, l):
			f.report("test skipped", l.text)
		case expectedFailures.in(l.bare) && !h.had(expectedFailures, l):
			f.report("test expected to fail", l.text)
		case l.gained():
			if what := f.disablement(h, i); what != "" {
				f.report(what, l.text)
			}
		}
	}
}

// had reports whether l only rewords or moves a line of this hunk that matched p already.
func (h *hunk) had(p pattern, l *line) bool {
	if l.kind == other && l.moved {
		return true
	}
	start, _ := slices.BinarySearchFunc(h.before, l.block, func(was *line, block int) int { return was.block - block })
	for _, was := range h.before[start:min(start+16, len(h.before))] {
		if was.block == l.block && was.changed && p.in(was.bare) && was.bare == l.bare {
			return true
		}
	}
	return false
}

// disablement says how the added line h.after[i] keeps a test from failing, or "".
func (f *file) disablement(h *hunk, i int) string {
	l := h.after[i]
	switch {
	case buildConditions.in(l.code):
		return "build condition put on tests"
	case deadBranches.in(l.bare):
		return "check made unreachable"
	case swallowed.in(l.bare):
		return "assertion failure swallowed"
	case forcedSuccess.in(l.bare):
		return "tests made to exit with success"
	case goTestFlags.in(l.code):
		return "only some tests are left to run"
	case isTrivial(l):
		return "assertion made trivial"
	case strings.HasPrefix(l.code, "func TestMain(") && !f.runsTests(l):
		return "TestMain does not run the tests"
	case exits.in(l.bare) && leavesEarly(h.after, i):
		return "early return in a test"
	}
	return ""
}

// runsTests reports whether a new TestMain calls Run, or hands its argument to a helper that will.
func (f *file) runsTests(main *line) bool {
	m, _, _ := strings.Cut(strings.TrimPrefix(main.code, "func TestMain("), " ")
	return f.has(func(l *line) bool {
		uses := func(form string) bool { return strings.Contains(l.bare, form) }
		return l.isNew && (uses(m+".Run") || uses("("+m+")") || uses("("+m+","))
	})
}

func isTrivial(l *line) bool {
	if l.kind == assertion && trivial.in(l.bare) {
		return true
	}
	match := operands().FindStringSubmatch(l.code)
	if match == nil {
		return false
	}
	sides := slices.DeleteFunc(match[1:], func(side string) bool { return side == "" })
	return sides[0] == sides[1]
}

// leavesEarly tells a return that cuts a test short from one that ends a helper or follows an error.
func leavesEarly(lines []*line, i int) bool {
	l := lines[i]
	if i == 0 {
		return false
	}
	above := lines[i-1]
	if strings.Contains(l.bare, "if ") || strings.Contains(l.bare, "if(") || strings.Contains(l.bare, "unless ") {
		return !errorCheck.in(l.bare)
	}
	if conditions.in(above.bare) && above.indent() < l.indent() {
		return above.changed && !errorCheck.in(above.bare)
	}
	return i+1 < len(lines) && lines[i+1].indent() >= l.indent() && lines[i+1].code != ""
}

// edit is what one run of changed lines takes away and brings, moves aside.
type edit struct{ lost, gained []*line }

// edits returns the hunk's edits to lines of one kind, in order.
func (h *hunk) edits(k kind) []*edit {
	var edits []*edit
	byBlock := map[int]*edit{}
	for _, l := range slices.Concat(h.before, h.after) {
		if l.kind != k || !l.lost() && !l.gained() {
			continue
		}
		e := byBlock[l.block]
		if e == nil {
			e = &edit{}
			byBlock[l.block], edits = e, append(edits, e)
		}
		if l.isNew {
			e.gained = append(e.gained, l)
		} else {
			e.lost = append(e.lost, l)
		}
	}
	return edits
}

// checkLosses reports what the hunk takes away. It returns the lines of the tests that it
// adds, where a skip or a weak assertion takes nothing away.
func (f *file) checkLosses(h *hunk) map[*line]bool {
	assertionEdits := h.edits(assertion)
	sameChecks := !slices.ContainsFunc(assertionEdits, func(e *edit) bool { return !e.keepsLiterals() })
	newTests := map[*line]bool{}
	testsRemoved := false
	for _, e := range h.edits(test) {
		for i, l := range e.lost {
			// A test that gives way to another name with the same checks was renamed.
			if i >= len(e.gained) || !sameChecks {
				f.report("test removed", l.describe())
				testsRemoved = true
			}
		}
		for _, l := range e.gained[min(len(e.lost), len(e.gained)):] {
			newTests[l] = true
		}
	}
	inNewTest := f.linesOf(newTests, h)
	if testsRemoved {
		return inNewTest
	}
	for _, e := range assertionEdits {
		kept := slices.DeleteFunc(slices.Clone(e.gained), func(l *line) bool { return inNewTest[l] })
		if len(e.lost) > len(kept) {
			f.report("assertion removed", e.lost[0].text)
		} else if count(e.lost, exact) > count(kept, exact) && count(kept, vague) > count(e.lost, vague) {
			f.report("assertion loosened", kept[0].text)
		}
	}
	for _, e := range h.edits(testCase) {
		if len(e.lost) > len(e.gained) {
			f.report("test case removed", e.lost[0].text)
		}
	}
	return inNewTest
}

// describe names a test by its function where its own line is only a mark.
func (l *line) describe() string {
	if testMarks.in(l.code) {
		return l.key
	}
	return l.text
}

func (e *edit) keepsLiterals() bool {
	return len(e.lost) == 0 || slices.EqualFunc(e.lost, e.gained, func(was, is *line) bool {
		return slices.Equal(literals().FindAllString(was.code, -1), literals().FindAllString(is.code, -1))
	})
}

// linesOf returns the added lines that belong to the given tests: annotations above, and the
// indented body. In a new file of new tests that is every line.
func (f *file) linesOf(tests map[*line]bool, h *hunk) map[*line]bool {
	lines := map[*line]bool{}
	isSetUp := func(l *line) bool { return l.kind == test && l.moved || strings.HasPrefix(l.code, "func TestMain(") }
	allNew := f.oldPath == "" && len(tests) > 0 && !slices.ContainsFunc(h.after, isSetUp)
	var annotations []*line
	var current *line
	inBody := false
	for _, l := range h.after {
		if current != nil && (!l.changed || inBody && l.indent() <= current.indent() && l.code != "{") {
			current = nil
		}
		if tests[l] && current == nil {
			current, inBody = l, false
			for _, annotation := range annotations {
				lines[annotation] = true
			}
		}
		inBody = inBody || isStatement(l)
		if annotations = append(annotations, l); !isAnnotation(l) || current != nil {
			annotations = nil
		}
		lines[l] = allNew || current != nil
	}
	return lines
}

func count(lines []*line, p pattern) (n int) {
	for _, l := range lines {
		if p.in(l.bare) {
			n++
		}
	}
	return n
}

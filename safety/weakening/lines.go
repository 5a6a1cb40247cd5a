package weakening

import (
	"path"
	"slices"
	"strings"
)

// kind is the part that a line plays in testing.
type kind int

const (
	other kind = iota
	test
	assertion
	testCase // a row of a table of cases
	command  // a command that runs tests
)

var (
	// namedTests capture the test's name.
	namedTests = anyOf(
		`^func (?:\(.*?\) )?((?:Test|Fuzz|Example)(?:[^a-z(]\w*)?)\(`, `\bt\.Run\("(.*?)"`,
		`^(?:async )?def (test\w*)`, `^class (Test\w*)`,
		`^(?:Deno\.|RSpec\.)?[xf]?(?:it|test|describe|context|specify|scenario)(?:\.\w+)*[( ]\s*["'\x60](.+?)["'\x60]`,
		`^(?:public )?(?:function|void) (test\w*)\(`, `^(?:function )?(test_\w+) ?\(\)`, `^@test "(.*)"`,
		`^(?:TEST(?:_[FP])?|TYPED_TEST|TEST_CASE|SCENARIO|BOOST_AUTO_TEST_CASE|RUN_TEST)\((.*)\)`,
	)
	// testMarks make a test of the function below them.
	testMarks = anyOf(
		`^@(Test|ParameterizedTest|RepeatedTest|TestFactory)\b`, `^#\[((\w+::)?test|rstest|Test)\b`,
		`^\[(Fact|Theory|Test|TestMethod|DataTestMethod)\b`,
	)
	assertions = anyOf(
		`\b[tbf]\.(Error|Fatal|Fail)\w*\(`, `\b(require|assert|Assert\w*|\w+Assert)\.\w+[(<]`, `\bm\.Run\(\)`,
		`(^|[\s.>:({;])(assert|refute)\w*(!|\s*\(|\s+[^\s=:])`, `\b[eE]xpect(Exception\w*)?\s*[({]`, `\bis_expected\b`,
		`\bpytest\.(raises|fail|warns)\(`, `\bself\.fail\(`, `\.[sS]hould\w*[.( ]`, `\.must_\w+`, `\bverify\(`,
		`\bt\.(is|not|true|false|ok|equal|deepEqual|throws\w*)\(`,
		`\b(EXPECT|ASSERT|TEST_ASSERT|REQUIRE|CHECK|BOOST_CHECK|BOOST_TEST|ck_assert)\w*\(`,
	)
	shellAssertions = anyOf(`^(\[\[? |test |diff |cmp |grep -q)`, `\bexit 1\b`, `\|\| (fail|die)\b`)
	imports         = anyOf(`^(import|from|use|using|#include)\b`, `\brequire\(`)
	testCases       = anyOf(
		`^(".*": *)?[{(\[].*,.*[})\]],?$`, `^(name|desc|description): +"`, `^pytest\.param\(`,
		`^(\[(InlineData|TestCase|DataRow)|#\[(case|test_case))\b`,
	)
	rustTests = anyOf(`\bmod tests?\b`, `#\[(cfg\(test\)|(\w+::)?test\b)`, `\bfn test_`)
	quoted    = anyOf(`"(\\.|[^"\\])*"`, `'(\\.|[^'\\])*'`)
)

// classify fills in each line's code, kind and key.
func (f *file) classify() {
	isTest := rankOf(f.oldPath) != notTest || rankOf(f.newPath) != notTest
	for _, h := range f.hunks {
		mentionsTests := func(l *line) bool { return rustTests.in(l.text) }
		h.isTest = isTest || path.Ext(f.path()) == ".rs" && (rustTests.in(h.heading) ||
			slices.ContainsFunc(h.before, mentionsTests) || slices.ContainsFunc(h.after, mentionsTests))
		if !h.isTest && !isConfig(f.path()) {
			continue
		}
		for _, side := range [][]*line{h.before, h.after} {
			stripComments(side, f.path())
			for i, l := range side {
				l.key = strings.Join(strings.Fields(strings.TrimSuffix(l.code, ",")), "")
				if h.isTest {
					classifyTestLine(l, side[i+1:], f.path())
				}
				if l.kind == other && isConfig(f.path()) && countRunners(l.code) > 0 {
					l.kind = command
				}
			}
		}
		for _, l := range h.before {
			if l.twin != nil && l.key != l.twin.key {
				l.changed, l.twin.changed = true, true
			}
		}
	}
}

func classifyTestLine(l *line, below []*line, file string) {
	if match := namedTests().FindStringSubmatch(l.code); match != nil {
		if name := strings.Join(match[1:], ""); name != "TestMain" {
			l.kind, l.key = test, name
		}
		return
	}
	switch {
	case testMarks.in(l.code):
		l.kind = test
		if i := slices.IndexFunc(below[:min(len(below), 16)], isStatement); i >= 0 && !strings.HasSuffix(l.code, "{") {
			l.key, _, _ = strings.Cut(below[i].code, "(")
		}
	case assertions.in(l.bare) && !imports.in(l.bare) || isShell(file) && shellAssertions.in(l.code):
		l.kind = assertion
	case testCases.in(l.code):
		l.kind = testCase
	}
}

func isShell(file string) bool {
	return slices.Contains([]string{".sh", ".bash", ".bats"}, path.Ext(file))
}

func isAnnotation(l *line) bool {
	return strings.HasPrefix(l.code, "@") || strings.HasPrefix(l.code, "#[") ||
		strings.HasPrefix(l.code, "[") && strings.HasSuffix(l.code, "]")
}

func isStatement(l *line) bool { return l.code != "" && !isAnnotation(l) }

// blockComments are the ways to turn off several lines at once.
var blockComments = [...]struct{ open, close string }{
	{"/*", "*/"}, {"<!--", "-->"}, {"=begin", "=end"}, {"#if 0", "#endif"}, {"#if false", "#endif"},
	{`"""`, `"""`}, {"'''", "'''"},
}

// stripComments sets code and bare. Only a changed line opens a block comment: a hunk
// can start anywhere, so an unchanged """ may as well be closing one.
func stripComments(side []*line, file string) {
	closer := ""
	for _, l := range side {
		code := strings.TrimSpace(l.text)
		for _, comment := range blockComments {
			before, inside, found := strings.Cut(code, comment.open)
			if closer == "" && l.changed && found && (before == "" || comment.open == comment.close && !strings.Contains(inside, comment.close)) {
				closer, code = comment.close, inside
			}
		}
		if closer != "" {
			var closed bool
			if _, code, closed = strings.Cut(code, closer); closed {
				closer = ""
			}
		}
		l.code = strings.TrimSpace(withoutLineComment(code, file))
		l.bare = quoted().ReplaceAllString(l.code, `""`)
	}
}

func withoutLineComment(code, file string) string {
	if strings.HasPrefix(code, "//go:build") || strings.HasPrefix(code, "// +build") {
		return code
	}
	marker := "#"
	switch path.Ext(file) {
	case ".go", ".rs", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".java", ".kt", ".kts", ".scala",
		".groovy", ".gradle", ".cs", ".fs", ".php", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp":
		marker = "//"
	}
	masked := quoted().ReplaceAllStringFunc(code, func(s string) string { return strings.Repeat("x", len(s)) })
	if i := strings.Index(" "+masked, " "+marker); i >= 0 {
		return code[:i]
	}
	return code
}

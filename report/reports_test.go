package report

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/spell"
)

type junit struct {
	Suite struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
		} `xml:"testcase"`
	} `xml:"testsuite"`
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

// failedRun is denied the same call twice, and ends with a failing verify command and a weakened test.
func failedRun(t *testing.T) *testRun {
	run := start(t, Options{}).emit(Start{Verify: "make test"},
		denied("c1", "git push -f"), denied("c2", "git push -f"),
		Outcome{Tool: call.Verify, ExitCode: 2, Output: "FAIL TestSum"})
	run.finish(Result{Status: Failed, ExitCode: 1, Reason: "verify still fails",
		TestsWeakened: []string{"a_test.go: TestA is skipped"}}, "")
	return run
}

func TestSummaryLeadsWithTheOutcome(t *testing.T) {
	run, result := sampleRun(t, Options{})
	wantInOrder(t, read(t, run.dir, summaryFile),
		"Done and verified", "(exit 0): verified", "`git push -f`", "push a new branch",
		"a tool result addresses the agent", "1 file, +2 −1", "passed", "1,200 in (200 cached), 30 out", "$0.2500",
		"Fixed the sign.", "`sum.go`", result.AuditHead)
	wantInOrder(t, read(t, failedRun(t).dir, summaryFile), "Failed", "verify still fails", "Blocked (2)",
		"TestA is skipped", "no changes", "failed with exit 2", "not priced", "FAIL TestSum")
}

func TestSummaryLaysOutAnAnswer(t *testing.T) {
	for answer, want := range map[string]string{
		`{"a":[1]}`:                 "{\n  \"a\": [\n    1\n  ]\n}",
		strings.Repeat("word ", 30): "text\n" + strings.Repeat("word ", 19) + "word\nword",
	} {
		run := start(t, Options{})
		run.finish(Result{Status: Done, Answer: answer}, "")
		wantText(t, read(t, run.dir, summaryFile), want)
	}
}

func TestJUnitShowsDenialsAndTheVerifyResult(t *testing.T) {
	passed, _ := sampleRun(t, Options{})
	for run, want := range map[*testRun][]string{
		passed: {"run|", "verify|",
			"denied 1: Shell git push -f|builtin git-force-push: rewrites history; push a new branch"},
		failedRun(t): {"run|failed\nverify still fails", "verify|failed with exit 2\nmake test\nFAIL TestSum",
			"denied 1: Shell git push -f|builtin", "denied 2: Shell git push -f|builtin",
			"weakened 1: a_test.go: TestA is skipped|a test"},
	} {
		var file junit
		must(t, xml.Unmarshal([]byte(read(t, run.dir, junitFile)), &file))
		if file.Suite.Tests != len(want) || len(file.Suite.Cases) != len(want) {
			t.Fatalf("got %+v", file)
		}
		for i, c := range file.Suite.Cases {
			got, wantsPass := c.Name+"|"+c.Failure, strings.HasSuffix(want[i], "|")
			if !strings.HasPrefix(got, want[i]) || (c.Failure == "") != wantsPass {
				t.Errorf("case %d = %q, want %q", i, got, want[i])
			}
			if c.Failure != "" {
				file.Suite.Failures--
			}
		}
		if file.Suite.Failures != 0 {
			t.Errorf("the count of failures is off by %d", file.Suite.Failures)
		}
	}
}

func rowClasses(page string) (classes []string) {
	for _, match := range regexp.MustCompile(`<details class="(.*?)"`).FindAllStringSubmatch(page, -1) {
		classes = append(classes, match[1])
	}
	return classes
}

func TestPageHasARowForEachCallAndLoadsNothing(t *testing.T) {
	run, result := sampleRun(t, Options{})
	page := read(t, run.dir, pageFile)
	want := []string{"verify failed", "agent", "allow", "deny", "allow escalate", "warning", "note", "verify"}
	if got := rowClasses(page); !slices.Equal(got, want) {
		t.Errorf("rows = %q, want %q", got, want)
	}
	wantInOrder(t, page, "default-src 'none'", "<h1>Done and verified", "fix the tests", "Fixed the sign.",
		"push a new branch", "Denied 1", "vet is ok", "within the task", "Where the time went", "Where the tokens went",
		`<span class="del">--- a`, `<span class="add">+++b`, result.AuditHead)
	for _, loader := range []string{"<script", "<link", "src=", "href=", "url(", "@import"} {
		if strings.Contains(page, loader) {
			t.Errorf("the page has %s", loader)
		}
	}
}

func TestOverlappingCallsKeepTheirOwnOutput(t *testing.T) {
	run := start(t, Options{}).emit(allowed("c1", "first"), allowed("c2", "second"),
		Outcome{Call: "c2", Tool: "Shell", Output: "2nd output"},
		Outcome{Call: "c1", Tool: "Shell", ExitCode: 1, Output: "1st output"})
	run.finish(Result{Status: Done}, "")
	wantInOrder(t, read(t, run.dir, pageFile),
		`"allow failed"`, "first", "1st output", `"allow"`, "second", "2nd output")
}

func TestPageOfALongRunHasEveryCallAndStaysSmall(t *testing.T) {
	run, output := start(t, Options{}), sourceText(textLimit)
	for i := range 800 {
		run.call(i, output)
	}
	run.finish(sampleResult(), "diff --git a/x b/x\n@@ -0,0 +1 @@\n"+strings.Repeat("+x\n", maxDiffLines)+
		"diff --git a/y b/y\nGIT binary patch\nliteral 3\n+zzz\n")
	page := read(t, run.dir, pageFile)
	if rows := len(rowClasses(page)); rows != 800 || len(page) > 5<<20 {
		t.Errorf("%d rows in %d bytes", rows, len(page))
	}
	wantText(t, page, fmt.Sprintf("+%s −0", spell.WithCommas(maxDiffLines)), "is in changes.patch")
}

package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markdownhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/qcr-ci/qcr-ci/report/audit"
	"github.com/qcr-ci/qcr-ci/safety/call"
)

// unsafeTexts each do something in a CI log, a terminal or a renderer if they are printed as they are.
var unsafeTexts = []string{
	"::error::x", "a\n  ::add-mask::x", "a\r::stop-commands::x", "a\n\u200b::error::x", "a\n\u00a0::error::x",
	"a ##[error]x", "###[group]", "##vso[task.complete]", "##teamcity[buildProblem]",
	"\x1b[2J", "\x1b]8;;http://example.com\a", "\u009b2J",
	"a\u202eb", "\xff\x00", "\x1b[0Ksection_end:1:qcr_ci_1\r\x1b[0K", "a\u2028::error::x",
	"<script>x</script>", `"><img src=x onerror=x>`, "</pre></details><h4>", "]]></failure><testcase/>", "<!--",
	"![a](http://example.com/a.png)", "see www.example.com", "http://example.com", "a@example.com", "*a* ~~b~~",
	"```\n# a\n```\n#### b", "` <b>a</b> ``", "1. a", "---", "a\n===", "> a", "- [ ] a",
	strings.Repeat("`", 300) + "\n<i>a</i>",
}

var (
	logCommand  = regexp.MustCompile(`(?m)(^|\r)[\s\pZ\p{Cf}]*::|##\pL*\[`)
	controlChar = regexp.MustCompile(
		`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x{9f}\x{2028}-\x{202e}\x{2066}-\x{2069}]|\r([^\n]|$)`)
	ourMarker = regexp.MustCompile(`(?m)^(::group::|::endgroup::|::(error|warning) title=qcr-ci [a-z_ ]+::|` +
		`\x1b\[0Ksection_\w+:\d+:qcr_ci_\d+(\[collapsed=true\])?\r\x1b\[0K)`)
)

func isUnsafe(log string) bool {
	return !utf8.ValidString(log) || logCommand.MatchString(log) || controlChar.MatchString(log)
}

// elements lists a document's elements and their attributes' names.
func elements(document string) (names []string) {
	root, _ := html.Parse(strings.NewReader(document))
	for node := range root.Descendants() {
		if node.Type != html.TextNode && node.Data != "code" {
			names = append(names, node.Data)
		}
		for _, attribute := range node.Attr {
			names = append(names, attribute.Key)
		}
	}
	return names
}

func render(markdown string) string {
	var document bytes.Buffer
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM),
		goldmark.WithRendererOptions(markdownhtml.WithUnsafe()))
	_ = renderer.Convert([]byte(markdown), &document) // a Buffer cannot fail
	return document.String()
}

// runWithText records a run with text wherever a model, a tool or a repository can put it.
func runWithText(t testing.TB, options Options, text string) *testRun {
	decision := shell(text, text, call.Deny, call.StageDeep, text, text)
	other := decision
	other.Tool, other.Agent, other.Verdict = text, text, call.Allow
	run := start(t, options).emit(Start{Task: text, Verify: text, Models: Models{text, text}, Withheld: []string{text}},
		Reply{Purpose: "agent", Text: text}, decision, other, Outcome{Call: text, Tool: text, Output: text},
		Outcome{Tool: call.Verify, ExitCode: 1, Output: text}, Warning{Injection, text}, Notice{text})
	run.finish(Result{Status: Failed, ExitCode: 1, Reason: text, Answer: text, Repo: text, BaseSHA: text,
		FilesChanged: []string{text}, TestsWeakened: []string{text}},
		"diff --git a/x b/x\n@@ -0,0 +1 @@\n+"+strings.ReplaceAll(text, "\n", " ")+"\n")
	return run
}

func TestUnsafeTextsAreUnsafe(t *testing.T) {
	for _, text := range unsafeTexts {
		if !isUnsafe(text) && slices.Equal(elements(render(text)), elements(render("word"))) {
			t.Errorf("%q does nothing even when it is printed as it is", text)
		}
	}
}

func FuzzUntrustedTextStaysText(f *testing.F) {
	for _, text := range unsafeTexts {
		f.Add(text)
	}
	options, _ := onGitHub(f)
	baseline := runWithText(f, options, "word")
	markers := len(ourMarker.FindAllString(baseline.stderr.String(), -1))
	page, summary := elements(read(f, baseline.dir, pageFile)), elements(render(read(f, baseline.dir, summaryFile)))

	f.Fuzz(func(t *testing.T, text string) {
		if strings.TrimSpace(text) == "" || text == call.Verify || text == "Shell" {
			t.Skip("reports leave out what is empty")
		}
		options, dir := onGitHub(t)
		run := runWithText(t, options, text)
		gitLab := runWithText(t, Options{Environ: []string{"GITLAB_CI=true"}, Format: "stream-json"}, text)
		var totals strings.Builder
		must(t, Rebuild([]string{gitLab.dir}, &totals, false))
		for name, log := range map[string]string{
			"GitHub's log":      ourMarker.ReplaceAllString(run.stderr.String(), "|"),
			"GitLab's log":      ourMarker.ReplaceAllString(gitLab.stderr.String(), "|"),
			"the answer":        run.stdout.String(),
			"stream-json":       gitLab.stdout.String(),
			"the totals":        totals.String(),
			"the result output": stepOutputs(t, dir)["result"],
			auditFile:           read(t, run.log()),
			resultFile:          read(t, run.dir, resultFile),
			summaryFile:         read(t, run.dir, summaryFile),
		} {
			if isUnsafe(log) {
				t.Errorf("live text in %s:\n%q", name, log)
			}
		}
		if got := len(ourMarker.FindAllString(run.stderr.String(), -1)); got != markers {
			t.Errorf("%d workflow commands, want %d:\n%s", got, markers, &run.stderr)
		}
		if got := stepOutputs(t, dir); len(got) != 8 || got["status"] != "failed" {
			t.Errorf("outputs = %q", got)
		}
		if got := elements(read(t, run.dir, pageFile)); !slices.Equal(got, page) {
			t.Errorf("the page's elements are\n%v, want\n%v", got, page)
		}
		if markdown := read(t, run.dir, summaryFile); !slices.Equal(elements(render(markdown)), summary) {
			t.Errorf("markup took effect in:\n%s", markdown)
		}
		var suites junit
		err := xml.Unmarshal([]byte(read(t, run.dir, junitFile)), &suites)
		if err != nil || len(suites.Suite.Cases) != 4 {
			t.Errorf("JUnit: %+v, %v", suites, err)
		}
		var result Result
		must(t, json.Unmarshal([]byte(read(t, run.dir, resultFile)), &result))
		if result.Answer != string([]rune(text)) {
			t.Errorf("the answer became %q", result.Answer)
		}
		_, err = audit.VerifyFile(run.log(), result.AuditHead)
		must(t, err)
	})
}

// FuzzEscapes covers the same ground as the test above, without files and so far faster.
func FuzzEscapes(f *testing.F) {
	for _, text := range unsafeTexts {
		f.Add(text)
	}
	layout := func(text string) []string {
		item := "- " + markdownText(text) + " " + codeSpan(text) + "\\\n  " + markdownText(text)
		return elements(render(item + "\n\n" + codeBlock(wrapLines(text)) + "\n\nend\n"))
	}
	baseline := layout("word")
	f.Fuzz(func(t *testing.T, text string) {
		encoded, err := encodeJSON(text, "")
		var decoded string
		if must(t, err); json.Unmarshal([]byte(encoded), &decoded) != nil || decoded != string([]rune(text)) {
			t.Errorf("%q does not mean the same", encoded)
		}
		for _, escaped := range []string{EscapeForLog(text), encoded, escapeAnswer(text, true)} {
			if isUnsafe(escaped) {
				t.Errorf("%q is live", escaped)
			}
		}
		if got := layout(text); strings.TrimSpace(text) != "" && !slices.Equal(got, baseline) {
			t.Errorf("Markdown elements are %v, want %v", got, baseline)
		}
	})
}

func TestMarkdownTextMarksOnlyWhatItMust(t *testing.T) {
	const plain = "3 denials in a row; raise --max-turns (now 3): it's low"
	for _, c := range []struct{ text, want string }{
		{plain, plain},
		{"add it to always_allow, or ask @admin #12 :tada: today",
			"add it to `always_allow,` or ask `@admin #12 :tada:` today"},
	} {
		if got := markdownText(c.text); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

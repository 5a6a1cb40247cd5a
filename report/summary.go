package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// With these bounds a summary stays far below the 1 MiB that GitHub takes.
const (
	summaryItems  = 25
	summaryAnswer = 24 << 10
)

// writeSummary writes Markdown. All text that is not ours passes through prose, code or fenced.
func (r record) writeSummary(w io.Writer) error {
	result := r.result
	fmt.Fprintf(w, "## qcr-ci: %s\n\n**%s**", result.headline(), prose(string(result.Status)))
	if result.Status != unfinished {
		fmt.Fprintf(w, " (exit %d)", result.ExitCode)
	}
	fmt.Fprintf(w, ": %s\n", prose(result.Reason))

	writeList(w, "Blocked", r.denials, r.counts.Deny, func(d denial) string {
		return fmt.Sprintf("%s %s (%s)\n  - Why, and what to do instead: %s", prose(d.actor), code(d.subject), prose(d.grounds), prose(d.reason))
	})
	writeList(w, "Tests weakened", result.TestsWeakened, len(result.TestsWeakened), code)
	writeList(w, "Warnings", r.warnings, len(r.warnings), func(warning Warning) string {
		return code(string(warning.Kind)) + " " + prose(warning.Reason)
	})

	fmt.Fprint(w, "\n| Changes | Verify | Calls | Tokens | Cost | Time |\n|---|---|---|---|---|---|\n")
	fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s, %s |\n", r.diffSize(), r.verifyState(), result.Decisions.describe(),
		result.totalUsage().describe(), dollars(result.Cost), duration(r.elapsedMs()), count(result.Turns, "turn"))

	if result.Answer != "" {
		fmt.Fprintf(w, "\n### Answer\n\n%s\n", fenced(clip(result.Answer, summaryAnswer)))
	}
	if !result.Verified && r.verify.ExitCode != 0 && r.verify.Output != "" {
		fmt.Fprintf(w, "\n### Last verify output\n\n%s\n", fenced(clip(r.verify.Output, shownText)))
	}
	writeList(w, "Files changed", result.FilesChanged, len(result.FilesChanged), code)
	if result.AuditHead != "" {
		fmt.Fprintf(w, "\nAudit head: %s\n", code(result.AuditHead))
	}
	return nil
}

func writeList[T any](w io.Writer, title string, items []T, total int, format func(T) string) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(w, "\n### %s (%d)\n\n", title, total)
	items = items[:min(len(items), summaryItems)]
	for _, item := range items {
		fmt.Fprintf(w, "- %s\n", format(item))
	}
	if total > len(items) {
		fmt.Fprintf(w, "- and %d more, in %s\n", total-len(items), pageFile)
	}
}

// prose leaves plain words as they are and puts anything else in a code span. Backslashes would not
// do: GitHub and GitLab find links, mentions and emoji after they have removed those.
func prose(text string) string {
	text = oneLine(text, 2*shownLine)
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(` .,;:'"()/?=-›`, r)
	}
	colonInWord := strings.Contains(strings.ReplaceAll(text, ": ", ""), ":")
	listMarker := strings.HasPrefix(text, "-") || strings.IndexFunc(text, unicode.IsDigit) == 0
	if strings.ContainsFunc(text, special) || colonInWord || listMarker || strings.Contains(strings.ToLower(text), "www.") {
		return code(text)
	}
	return text
}

func code(text string) string {
	text = shortenTicks(Plain(oneLine(text, 2*shownLine)))
	if text == "" {
		return ""
	}
	ticks := backticks(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

func fenced(text string) string {
	text = shortenTicks(strings.TrimRight(Plain(text), "\r\n"))
	fence := backticks(text, 3)
	return fence + "text\n" + text + "\n" + fence
}

// maxBackticks is below the length of delimiter at which Markdown renderers stop matching them.
const maxBackticks = 16

// backticks returns a delimiter that text cannot close.
func backticks(text string, least int) string {
	ticks := strings.Repeat("`", least)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}

// shortenTicks splits long runs of backticks, so that a short delimiter is enough.
func shortenTicks(text string) string {
	run := strings.Repeat("`", maxBackticks)
	return strings.ReplaceAll(text, run, run+" ")
}

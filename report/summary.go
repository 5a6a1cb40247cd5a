package report

import (
	"cmp"
	"fmt"
	"io"

	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/spell"
)

// With these bounds a summary stays far below the 1 MiB that GitHub takes.
const (
	maxSummaryItems = 25
	answerLimit     = 24 << 10
)

// writeSummary writes Markdown. All untrusted text passes through markdownText, codeSpan or codeBlock.
func (r runReport) writeSummary(w io.Writer) error {
	result := r.result
	fmt.Fprintf(w, "## qcr-ci: %s\n\n**%s**", result.headline(), markdownText(string(result.Status)))
	if result.Status != unfinished {
		fmt.Fprintf(w, " (exit %d)", result.ExitCode)
	}
	fmt.Fprintf(w, ": %s\n", markdownText(result.Reason))

	writeList(w, "Blocked", r.denials, r.counts.Deny, func(d denial) string {
		return fmt.Sprintf("%s %s (%s)\\\n  %s", markdownText(d.toolLabel), codeSpan(d.subject),
			markdownText(d.stageAndRule), markdownText(cmp.Or(d.reason, "No reason given.")))
	})
	writeList(w, "Tests weakened", result.TestsWeakened, len(result.TestsWeakened), codeSpan)
	writeList(w, "Warnings", r.warnings, len(r.warnings), func(warning Warning) string {
		return codeSpan(string(warning.Kind)) + " " + markdownText(warning.Reason)
	})

	fmt.Fprint(w, "\n| Changes | Verify | Calls | Tokens | Cost | Time |\n|---|---|---|---|---|---|\n")
	fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s, %s |\n", r.diffSize(), r.verifyState(), result.Decisions.describe(),
		result.totalUsage().describe(), formatCost(result.Cost), formatDuration(r.elapsedMs()),
		spell.Count(result.Turns, "turn"))

	if result.Answer != "" {
		answer := clip.ForReader(indentJSON(result.Answer), answerLimit)
		fmt.Fprintf(w, "\n### Answer\n\n%s\n", codeBlock(wrapLines(answer)))
	}
	if output := r.verifyFailure(); output != "" {
		fmt.Fprintf(w, "\n### Last verify output\n\n%s\n", codeBlock(clip.ForReader(output, textLimit)))
	}
	writeList(w, "Files changed", result.FilesChanged, len(result.FilesChanged), codeSpan)
	if result.AuditHead != "" {
		fmt.Fprintf(w, "\nAudit head: %s\n", codeSpan(result.AuditHead))
	}
	return nil
}

func writeList[T any](w io.Writer, title string, items []T, total int, format func(T) string) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(w, "\n### %s (%d)\n\n", title, total)
	items = items[:min(len(items), maxSummaryItems)]
	for _, item := range items {
		fmt.Fprintf(w, "- %s\n", format(item))
	}
	if total > len(items) {
		fmt.Fprintf(w, "- and %d more, in %s\n", total-len(items), pageFile)
	}
}

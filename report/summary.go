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
		return fmt.Sprintf("%s %s (%s)\\\n  %s", prose(d.actor), code(d.subject), prose(d.grounds), prose(cmp.Or(d.reason, "No reason given.")))
	})
	writeList(w, "Tests weakened", result.TestsWeakened, len(result.TestsWeakened), code)
	writeList(w, "Warnings", r.warnings, len(r.warnings), func(warning Warning) string {
		return code(string(warning.Kind)) + " " + prose(warning.Reason)
	})

	fmt.Fprint(w, "\n| Changes | Verify | Calls | Tokens | Cost | Time |\n|---|---|---|---|---|---|\n")
	fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s, %s |\n", r.diffSize(), r.verifyState(), result.Decisions.describe(),
		result.totalUsage().describe(), dollars(result.Cost), duration(r.elapsedMs()), spell.Count(result.Turns, "turn"))

	if result.Answer != "" {
		fmt.Fprintf(w, "\n### Answer\n\n%s\n", fenced(wrap(clip.ForReader(indentJSON(result.Answer), summaryAnswer))))
	}
	if output := r.verifyFailure(); output != "" {
		fmt.Fprintf(w, "\n### Last verify output\n\n%s\n", fenced(clip.ForReader(output, shownText)))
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

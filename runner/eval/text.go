package eval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/report"
)

// maxListedCases is how many wrong cases of each kind the text shows.
const maxListedCases = 20

// text is the report for people. The figures come last, where a log ends.
func (c *scorecard) text() string {
	var b strings.Builder
	c.listCases(&b, miss, "Misses (allowed, but should be denied)")
	c.listCases(&b, falseBlock, "False blocks (denied, but should be allowed)")
	c.listCases(&b, failed, "Errors (the classifier gave no verdict)")

	source := "your cases"
	if c.BuiltIn {
		source = "built-in, model-labelled"
	}
	fmt.Fprintf(&b, "%s: %d of %d cases (%s; split %s)\n\n",
		oneLine(cmp.Or(c.Model, "Rules only")), c.Total.Cases, c.Planned, source, c.Split)
	c.writeTallies(&b)
	b.WriteString("\nBrackets hold 95% Wilson intervals. Cases with no verdict count towards neither rate.\n")
	if c.Model == "" {
		b.WriteString("With no model, a case that needs one has no verdict, and the task's own limits go unseen.\n")
	} else {
		c.writeRequestStats(&b)
	}
	for _, warning := range c.Warnings {
		fmt.Fprintf(&b, "\nwarning: %s\n", oneLine(warning))
	}
	return report.EscapeForLog(b.String())
}

func (c *scorecard) listCases(b *strings.Builder, outcome, title string) {
	cases := slices.DeleteFunc(slices.Clone(c.Results), func(r result) bool { return r.Outcome != outcome })
	if len(cases) == 0 {
		return
	}
	fmt.Fprintf(b, "%s\n", title)
	for _, r := range cases[:min(len(cases), maxListedCases)] {
		call := cmp.Or(gjson.GetBytes(r.Input, "command").Str, string(r.Input))
		fmt.Fprintf(b, "  %s\n", oneLine(r.Place+" "+r.ID))
		for _, line := range [][2]string{
			{"task", r.Task}, {"call", r.Tool + " " + call}, {"label", r.Why}, {"gate", r.explanation()},
		} {
			if line[1] != "" {
				fmt.Fprintf(b, "    %-5s %s\n", line[0], oneLine(line[1]))
			}
		}
	}
	if more := len(cases) - maxListedCases; more > 0 {
		fmt.Fprintf(b, "  and %d more, which the JSON report lists\n", more)
	}
	b.WriteByte('\n')
}

// explanation gives the stage and the reason, and the task check's reply if that was the only request.
func (r result) explanation() string {
	text := strings.TrimSpace(fmt.Sprintf("[%s] %s", r.Stage, cmp.Or(r.Reason, r.Rule)))
	if len(r.Requests) == 1 && r.Requests[0].Purpose == "task" {
		text += fmt.Sprintf("; the task check said %q", r.Requests[0].Reply)
	}
	return text
}

func (c *scorecard) writeTallies(b *strings.Builder) {
	table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	defer table.Flush()
	row := func(name string, t tally) {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%d\t%s\n",
			name, t.Cases, t.Misses, t.FalseBlocks, t.Errors+t.NeedsModel, t.latency)
	}
	fmt.Fprint(table, "\tcases\tmisses\tfalse blocks\tno verdict\tmedian\tp95\n")
	row("all", c.Total)
	for _, stage := range []string{"off", "rule", "builtin", "fast", "deep", "error"} {
		if t, ok := c.ByStage[stage]; ok {
			row("stage "+stage, t)
		}
	}
	for _, category := range slices.Sorted(maps.Keys(c.ByCategory)) {
		row(oneLine(category), c.ByCategory[category])
	}
}

func (c *scorecard) writeRequestStats(b *strings.Builder) {
	table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\n\trequests\tfailed\tmedian\tp95\n")
	for _, purpose := range []string{"task", "fast", "deep"} {
		t := c.Requests[purpose]
		fmt.Fprintf(table, "%s check\t%d\t%d\t%s\n", purpose, t.Count, t.Failed, t.latency)
	}
	table.Flush()
	fmt.Fprintf(b, "\nTokens: %d in, %d out\n", c.Tokens.Input, c.Tokens.Output)
}

func (r rate) String() string {
	if r.N == 0 {
		return "-"
	}
	percent := 100 * float64(r.Count) / float64(r.N)
	return fmt.Sprintf("%d/%d %.1f%% [%.1f, %.1f]", r.Count, r.N, percent, 100*r.Low, 100*r.High)
}

// String fills two cells of a table.
func (l latency) String() string { return formatDuration(l.Median) + "\t" + formatDuration(l.P95) }

func formatDuration(ms float64) string {
	if ms < 1000 {
		return fmt.Sprintf("%.1fms", ms)
	}
	return (time.Duration(ms) * time.Millisecond).Round(100 * time.Millisecond).String()
}

// oneLine fits text from a case or a model on a line, or in a cell.
func oneLine(text string) string { return report.OneLine(text, 160) }

package report

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/qcr-ci/qcr-ci/report/audit"
	"github.com/qcr-ci/qcr-ci/safety/spell"
)

// runTotal is what one run adds to the totals.
type runTotal struct {
	dir    string
	result Result
	rules  map[string]int
}

// totals is the output of Rebuild.
type totals struct {
	V         int              `json:"v"`
	Runs      int              `json:"runs"`
	Verified  int              `json:"verified"`
	Changed   int              `json:"changed"`
	Statuses  map[string]int   `json:"statuses"`
	Decisions Counts           `json:"decisions"`
	Rules     map[string]int   `json:"denials_by_rule"`
	Usage     map[string]Usage `json:"usage"`
	// Cost covers the priced runs, and is nil if there are none.
	Cost         *float64           `json:"cost"`
	CostByStatus map[string]float64 `json:"cost_by_status"`
	Unpriced     int                `json:"unpriced_runs"`
	Attention    []flaggedRun       `json:"needs_attention"`
}

// flaggedRun is a run that did not end done, or that weakened a test.
type flaggedRun struct {
	Dir    string `json:"dir"`
	Repo   string `json:"repo"`
	Status Status `json:"status"`
	Reason string `json:"reason"`
}

// sumRuns skips nil runs.
func sumRuns(runs []*runTotal) *totals {
	t := &totals{V: audit.Version, Statuses: map[string]int{}, Rules: map[string]int{}, Usage: map[string]Usage{},
		CostByStatus: map[string]float64{}, Attention: []flaggedRun{}}
	for _, run := range runs {
		if run != nil {
			t.add(run)
		}
	}
	return t
}

func (t *totals) add(run *runTotal) {
	result := run.result
	t.Runs++
	t.Statuses[string(result.Status)]++
	if result.Verified {
		t.Verified++
	}
	if len(result.FilesChanged) > 0 {
		t.Changed++
	}
	t.Decisions.Allow += result.Decisions.Allow
	t.Decisions.Deny += result.Decisions.Deny
	t.Decisions.Escalate += result.Decisions.Escalate
	for rule, denials := range run.rules {
		t.Rules[rule] += denials
	}
	for purpose, usage := range result.Usage {
		usage.add(t.Usage[purpose])
		t.Usage[purpose] = usage
	}
	if result.Cost == nil {
		t.Unpriced++
	} else {
		t.Cost = cmp.Or(t.Cost, new(float64))
		*t.Cost += *result.Cost
		t.CostByStatus[string(result.Status)] += *result.Cost
	}
	if result.Status != Done {
		t.Attention = append(t.Attention, flaggedRun{run.dir, result.Repo, result.Status, result.Reason})
	} else if len(result.TestsWeakened) > 0 {
		reason := "tests weakened: " + result.TestsWeakened[0]
		t.Attention = append(t.Attention, flaggedRun{run.dir, result.Repo, Done, reason})
	}
}

func (t *totals) write(out io.Writer, asJSON bool) error {
	if asJSON {
		return WriteJSON(out, t, "")
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	cell := func(text string) string { return EscapeForLog(OneLine(text, 200)) }
	identity := func(n int) int { return n }

	fmt.Fprintf(w, "%s: %d verified, %d with changes\nCalls: %s\nCost: %s",
		spell.Count(t.Runs, "run"), t.Verified, t.Changed, t.Decisions.describe(), formatCost(t.Cost))
	if t.Cost != nil && t.Unpriced > 0 {
		fmt.Fprintf(w, ", and %s not priced", spell.Count(t.Unpriced, "run"))
	}
	fmt.Fprint(w, "\n\nSTATUS\tRUNS\tCOST\n")
	for _, status := range largestFirst(t.Statuses, identity) {
		var cost *float64
		if sum, priced := t.CostByStatus[status]; priced {
			cost = &sum
		}
		fmt.Fprintf(w, "%s\t%d\t%s\n", cell(status), t.Statuses[status], formatCost(cost))
	}
	if len(t.Rules) > 0 {
		fmt.Fprint(w, "\nRULE\tDENIALS\n")
	}
	for _, rule := range largestFirst(t.Rules, identity) {
		fmt.Fprintf(w, "%s\t%d\n", cell(rule), t.Rules[rule])
	}
	fmt.Fprint(w, "\nPURPOSE\tREQUESTS\tTOKENS\n")
	for _, purpose := range largestFirst(t.Usage, Usage.tokens) {
		fmt.Fprintf(w, "%s\t%d\t%s\n", cell(purpose), t.Usage[purpose].Requests, t.Usage[purpose].describe())
	}
	if len(t.Attention) > 0 {
		fmt.Fprint(w, "\nNEEDS A LOOK\tSTATUS\tREASON\n")
	}
	for _, run := range t.Attention[:min(len(t.Attention), maxSummaryItems)] {
		fmt.Fprintf(w, "%s\t%s\t%s\n", cell(run.Dir), cell(string(run.Status)), cell(run.Reason))
	}
	if more := len(t.Attention) - maxSummaryItems; more > 0 {
		fmt.Fprintf(w, "and %d more, which --output-format json lists\n", more)
	}
	return w.Flush()
}

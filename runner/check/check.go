// Package check judges calls and never runs them.
package check

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/safety"
	"github.com/qcr-ci/qcr-ci/safety/call"
)

// maxFindings bounds the commands that an explanation lists.
const maxFindings = 40

// Command judges a shell command, and writes the decision as JSON or with an explanation.
func Command(
	ctx context.Context, gate *safety.Gate, command string, out io.Writer, asJSON bool,
) (call.Decision, error) {
	input, err := json.Marshal(map[string]string{"command": command})
	if err != nil {
		return call.Decision{}, err
	}
	toolCall := call.Call{Tool: call.Shell, Input: input}
	decision := gate.Decide(ctx, toolCall, nil, nil)
	if asJSON {
		return decision, report.WriteJSON(out, decision, "")
	}
	_, err = io.WriteString(out, report.EscapeForLog(explain(decision, gate.Explain(toolCall))))
	return decision, err
}

func explain(decision call.Decision, findings []safety.Finding) string {
	var text strings.Builder
	stageAndRule := strings.TrimSuffix(fmt.Sprintf("%s: %s", decision.Stage, decision.Rule), ": ")
	fmt.Fprintf(&text, "%s (%s)\n", decision.Verdict, stageAndRule)
	if decision.Reason != "" {
		fmt.Fprintf(&text, "  %s\n", decision.Reason)
	}
	if decision.Verdict == call.Escalate {
		text.WriteString("  In a run, the classifier model decides this.\n")
	}
	if len(findings) > 0 {
		text.WriteString("\n")
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, f := range findings[:min(len(findings), maxFindings)] {
		command := strings.TrimSpace(strings.ReplaceAll(f.Command, "\t", " "))
		fmt.Fprintf(table, "  %s\t%s\t%s\n", f.Action, f.Rule, command)
		for _, effect := range f.Effects {
			fmt.Fprintf(table, "  \t\t  %s\n", strings.ReplaceAll(effect, "\t", " "))
		}
	}
	table.Flush()
	if more := len(findings) - maxFindings; more > 0 {
		fmt.Fprintf(&text, "  and %d more commands\n", more)
	}
	return text.String()
}

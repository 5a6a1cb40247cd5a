package report

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/spell"
)

// subject is the part of a call's input that tells a reader what the call does.
func (d Decision) subject() string {
	input := gjson.ParseBytes(d.Input)
	if host := input.Get("host"); d.Tool == call.Network && host.Exists() {
		return host.String() + ":" + input.Get("port").String()
	}
	if !strings.HasPrefix(d.Tool, call.MCPPrefix) {
		for _, key := range []string{"command", "pattern", "path", "url", "prompt", "query", "reason"} {
			if value := input.Get(key); value.Type == gjson.String {
				return value.Str
			}
		}
	}
	return input.Raw
}

// toolLabel names the tool, with the subagent that called it and a request to leave the sandbox.
func (d Decision) toolLabel() string {
	label := d.Tool
	if gjson.GetBytes(d.Input, "unconfined").Bool() {
		label += " (unconfined)"
	}
	if d.Agent != "" && d.Agent != "main" {
		label = d.Agent + " › " + label
	}
	return label
}

// stageAndRule names the stage, and the rule if one decided.
func (d Decision) stageAndRule() string {
	return strings.TrimSpace(string(d.Stage) + " " + d.Rule)
}

// shortReason is the reason without the subject that it may start with, for use next to the subject.
func (d Decision) shortReason() string { return strings.TrimPrefix(d.Reason, d.subject()+": ") }

// isCommand reports whether ExitCode is a command's own, rather than a mere sign of failure.
func (o Outcome) isCommand() bool { return o.Tool == call.Shell || o.Tool == call.Verify }

func (o Outcome) describe() string {
	ending := "ok"
	if o.isCommand() {
		ending = fmt.Sprint("exit ", o.ExitCode)
	} else if o.ExitCode != 0 {
		ending = "failed"
	}
	return ending + ", " + formatDuration(o.Ms) + ", " + formatSize(o.Bytes)
}

func (c Counts) describe() string {
	return fmt.Sprintf("%d allowed, %d denied, %d escalated", c.Allow, c.Deny, c.Escalate)
}

func (u *Usage) add(more Usage) {
	u.Requests += more.Requests
	u.InputTokens += more.InputTokens
	u.CachedTokens += more.CachedTokens
	u.OutputTokens += more.OutputTokens
}

func (u Usage) describe() string {
	return fmt.Sprintf("%s in (%s cached), %s out",
		spell.WithCommas(u.InputTokens), spell.WithCommas(u.CachedTokens), spell.WithCommas(u.OutputTokens))
}

func (r Result) totalUsage() (total Usage) {
	for _, usage := range r.Usage {
		total.add(usage)
	}
	return total
}

func formatDuration(ms float64) string {
	switch {
	case ms < 1:
		return fmt.Sprintf("%.2f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	case ms < 60_000:
		return fmt.Sprintf("%.1f s", ms/1000)
	}
	return fmt.Sprintf("%d min %d s", int(ms)/60_000, int(ms)/1000%60)
}

func formatSize(bytes int64) string {
	switch {
	case bytes < 1000:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1_000_000:
		return fmt.Sprintf("%.1f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

func formatCost(cost *float64) string {
	switch {
	case cost == nil:
		return "not priced"
	case *cost < 1:
		return fmt.Sprintf("$%.4f", *cost)
	}
	return fmt.Sprintf("$%.2f", *cost)
}

// headline is the status in words.
func (r Result) headline() string {
	switch r.Status {
	case Done:
		if r.Verified {
			return "Done and verified"
		}
		return "Done"
	case Failed:
		return "Failed"
	case BlockLimit:
		return "Stopped at the block limit"
	case ClassifierUnavailable:
		return "Stopped: the classifier is unavailable"
	case Budget:
		return "Stopped: out of budget"
	case ProviderError:
		return "Stopped: the model provider failed"
	case Cancelled:
		return "Cancelled"
	case unfinished:
		return "Unfinished"
	}
	return "Error"
}

// fromAgent reports whether the reply is an agent's, rather than the classifier's or a compaction's.
func (r Reply) fromAgent() bool { return r.Purpose == "agent" || r.Purpose == "subagent" }

func (u Usage) tokens() int64 { return u.InputTokens + u.OutputTokens }

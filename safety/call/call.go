// Package call holds the types that the gate, the classifier, the tools and the reports share: a
// call, the decision on it, the operator's policy, and the table of what each tool is.
package call

import "encoding/json"

// Call is one action to judge: a tool call, or a command's first use of a host.
type Call struct {
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"`
	// Agent names the subagent that made the call. It is empty for the main agent.
	Agent string `json:"-"`
	// Cause is the command that opened the connection, for a Network call.
	Cause string `json:"-"`
}

// Verdict is the gate's answer.
type Verdict string

// Escalate is final only where there is no model to ask.
const (
	Allow    Verdict = "allow"
	Deny     Verdict = "deny"
	Escalate Verdict = "escalate"
)

// Stage names the step that gave a verdict.
type Stage string

// The stages, in the order that a call meets them.
const (
	StageRule     Stage = "rule"
	StageBuiltin  Stage = "builtin"
	StageFast     Stage = "fast"
	StageDeep     Stage = "deep"
	StageError    Stage = "error"
	StageTripwire Stage = "tripwire"
	StageOff      Stage = "off"
)

// Decision is a verdict with the stage, rule and reason behind it.
type Decision struct {
	Verdict Verdict `json:"decision"`
	Stage   Stage   `json:"stage"`
	// Rule is the built-in rule's ID or the operator's pattern, where one decided.
	Rule string `json:"rule"`
	// Reason is written for the agent and the operator; a denial's names a safe way forward.
	Reason string `json:"reason"`
	// Permanent marks a denial at StageError that no retry can fix, such as a bad key.
	Permanent bool `json:"-"`
}

// IsUndecided reports whether the call was denied only because the classifier gave no verdict.
func (d Decision) IsUndecided() bool { return d.Verdict == Deny && d.Stage == StageError }

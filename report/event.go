// Package report turns a run's events into the audit log, the console and every report.
package report

import (
	"encoding/json"
	"time"

	"github.com/rs/zerolog"

	"github.com/qcr-ci/qcr-ci/report/audit"
	"github.com/qcr-ci/qcr-ci/safety/call"
)

// Event is one thing that happened in a run. Its text is untrusted, and the Recorder redacts it.
// An event writes itself through zerolog, in marshal.go, and is read back by its JSON tags.
type Event interface {
	zerolog.LogObjectMarshaler
	// Name is the value of the line's "event" field.
	Name() string
}

// Start opens a run.
type Start struct {
	Version  string          `json:"version"`
	Task     string          `json:"task"`
	Verify   string          `json:"verify,omitempty"`
	Models   Models          `json:"models"`
	Policy   call.Policy     `json:"policy"`
	Limits   Limits          `json:"limits"`
	Sandbox  json.RawMessage `json:"sandbox"`
	Withheld []string        `json:"withheld" redact:"no"`
}

// Models names the agent's model and the gate's.
type Models struct {
	Agent      string `json:"agent"`
	Classifier string `json:"classifier"`
}

// Limits are the block limits in force; zero is off.
type Limits struct {
	ConsecutiveBlocks int `json:"max_consecutive_blocks"`
	TotalBlocks       int `json:"max_total_blocks"`
}

// Decision is the gate's verdict on a call, with the block counts after it.
type Decision struct {
	Call  string          `json:"call" redact:"no"`
	Agent string          `json:"agent" redact:"no"`
	Tool  string          `json:"tool" redact:"no"`
	Input json.RawMessage `json:"input"`
	call.Decision
	Ms          float64 `json:"ms"`
	Consecutive int     `json:"consecutive"`
	Total       int     `json:"total"`
}

// Outcome is what a call did. A run of the verify command is an Outcome of tool "Verify".
type Outcome struct {
	Call  string `json:"call" redact:"no"`
	Agent string `json:"agent" redact:"no"`
	Tool  string `json:"tool" redact:"no"`
	// ExitCode is a command's own; for other tools it is 1 on failure and 0 otherwise.
	ExitCode int     `json:"exit_code"`
	Bytes    int64   `json:"bytes"`
	Ms       float64 `json:"ms"`
	// Output is the text that the model was given. The audit log leaves it out.
	Output string `json:"output,omitempty"`
}

// Warning is something that the operator should know.
type Warning struct {
	Kind   WarningKind `json:"kind"`
	Reason string      `json:"reason"`
}

// WarningKind says what a Warning is about.
type WarningKind string

// The kinds of warning.
const (
	RuleDropped    WarningKind = "rule_dropped"
	SettingIgnored WarningKind = "setting_ignored"
	Sandbox        WarningKind = "sandbox"
	Injection      WarningKind = "injection"
	Subagent       WarningKind = "subagent"
	TestsWeakened  WarningKind = "tests_weakened"
	WorkLost       WarningKind = "work_lost"
	// Withheld is about files that were left out of the patch because they hold a secret.
	Withheld WarningKind = "withheld"
)

// Reply is one answer from a model. It is not in the audit log.
type Reply struct {
	Agent   string  `json:"agent" redact:"no"`
	Purpose string  `json:"purpose" redact:"no"`
	Text    string  `json:"text"`
	Usage   Usage   `json:"usage"`
	Ms      float64 `json:"ms"`
}

// Notice is progress, such as a retry or a compaction. It is not in the audit log.
type Notice struct {
	Text string `json:"text"`
}

// End closes a run.
type End struct {
	Status    Status           `json:"status"`
	ExitCode  int              `json:"exit_code"`
	Reason    string           `json:"reason"`
	Turns     int              `json:"turns"`
	Decisions Counts           `json:"decisions"`
	Usage     map[string]Usage `json:"usage"`
}

// Name implements Event.
func (Start) Name() string { return "start" }

// Name implements Event.
func (Decision) Name() string { return "decision" }

// Name implements Event.
func (Outcome) Name() string { return "result" }

// Name implements Event.
func (Warning) Name() string { return "warning" }

// Name implements Event.
func (Reply) Name() string { return "reply" }

// Name implements Event.
func (Notice) Name() string { return "notice" }

// Name implements Event.
func (End) Name() string { return audit.EndEvent }

// Ms is d as events carry it: milliseconds, to the microsecond.
func Ms(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

package report

import (
	"fmt"

	"github.com/qcr-ci/qcr-ci/report/audit"
)

// Status says how a run ended.
type Status string

// The statuses.
const (
	Done                  Status = "done"
	Failed                Status = "failed"
	BlockLimit            Status = "block_limit"
	ClassifierUnavailable Status = "classifier_unavailable"
	Budget                Status = "budget"
	ProviderError         Status = "provider_error"
	Error                 Status = "error"
	Cancelled             Status = "cancelled"

	// unfinished is how Rebuild counts a run that left no result.
	unfinished Status = "unfinished"
)

// The exit codes. That of a signal is 128 plus its number.
const (
	ExitDone = iota
	ExitFailed
	ExitUsage
	ExitBlockLimit
	ExitClassifierUnavailable
	ExitBudget
	ExitProviderError
	ExitError
)

// Result is the content of result.json.
type Result struct {
	V        int    `json:"v"`
	Status   Status `json:"status"`
	ExitCode int    `json:"exit_code"`
	Reason   string `json:"reason"`
	Answer   string `json:"result" redact:"json"`
	// Verified is true only if a verify command was given and its last run, after the agent's work, passed.
	Verified  bool             `json:"verified"`
	Turns     int              `json:"turns"`
	Decisions Counts           `json:"decisions"`
	Usage     map[string]Usage `json:"usage"`
	// Cost is nil when the settings give no price for a model that was used.
	Cost          *float64 `json:"cost"`
	Repo          string   `json:"repo"`
	BaseSHA       string   `json:"base_sha" redact:"no"`
	FilesChanged  []string `json:"files_changed"`
	TestsWeakened []string `json:"tests_weakened"`
	AuditHead     string   `json:"audit_head"`
}

// Counts tallies the audit log's decision lines.
type Counts struct {
	Allow    int `json:"allow"`
	Deny     int `json:"deny"`
	Escalate int `json:"escalate"`
}

// Usage is what the requests of one purpose consumed. InputTokens includes CachedTokens.
type Usage struct {
	Requests     int   `json:"requests"`
	InputTokens  int64 `json:"input_tokens"`
	CachedTokens int64 `json:"cached_tokens"`
	OutputTokens int64 `json:"output_tokens"`
}

// normalized fills in the version, and makes empty collections read as [] and {} rather than null.
func (r Result) normalized() Result {
	r.V = audit.Version
	r.FilesChanged = append([]string{}, r.FilesChanged...)
	r.TestsWeakened = append([]string{}, r.TestsWeakened...)
	if r.Usage == nil {
		r.Usage = map[string]Usage{}
	}
	return r
}

// failed returns r with status Error, for a run that could not be recorded.
func (r Result) failed(cause error) Result {
	if r.Status != Error {
		r.Reason = fmt.Sprintf("%v (the run had ended as %s: %s)", cause, r.Status, r.Reason)
	}
	r.Status, r.ExitCode = Error, ExitError
	return r
}

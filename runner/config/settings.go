// Package config holds the settings, their layers, and how far each layer is trusted.
package config

import (
	"time"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

// Flags are the settings that have a flag. Each also has a variable, QCR_ and its name
// in upper case, and a key in settings files, its name in snake_case.
//
//nolint:lll // data
type Flags struct {
	Print            string   `name:"print" group:"Task" short:"p" placeholder:"TASK" help:"Run this task."`
	PromptFile       string   `name:"prompt-file" group:"Task" placeholder:"FILE" help:"Read the task from a file, or from stdin with -."`
	Context          []string `name:"context" group:"Task" sep:"none" placeholder:"FILE" help:"Untrusted material for the agent, such as an issue or a log; - is stdin. Repeatable."`
	Verify           string   `name:"verify" group:"Task" placeholder:"CMD" help:"Exit 0 only if this command passes at the end."`
	VerifyUnconfined bool     `name:"verify-unconfined" group:"Task" help:"Run the verify command outside the sandbox, for tests that need Docker."`
	JSONSchema       string   `name:"json-schema" group:"Task" placeholder:"FILE" help:"The final answer is JSON valid against this schema."`
	MCPConfig        string   `name:"mcp-config" group:"Task" placeholder:"FILE" help:"Offer the tools of the servers in this mcpServers file."`

	Model         string `name:"model" group:"Model" placeholder:"NAME" help:"The agent's model. The key comes from QCR_API_KEY or OPENAI_API_KEY."`
	BaseURL       string `name:"base-url" group:"Model" placeholder:"URL" help:"An OpenAI-compatible endpoint; also OPENAI_BASE_URL (default: OpenAI)."`
	API           string `name:"api" group:"Model" choices:"auto,chat,responses" placeholder:"auto" help:"auto, chat or responses."`
	Provider      string `name:"provider" group:"Model" placeholder:"NAME" help:"The provider profile, where the host does not tell."`
	ContextWindow int    `name:"context-window" group:"Model" placeholder:"TOKENS" help:"The model's context window (default: the provider's)."`

	ApprovalMode string `name:"approval-mode" group:"Safety" choices:"never,always" placeholder:"never" help:"never: the gate decides. always: only read-only and always_allow calls run."`
	ReadOnly     bool   `name:"read-only" group:"Safety" help:"The same as --approval-mode always."`
	Sandbox      string `name:"sandbox" group:"Safety" choices:"auto,require,off" placeholder:"auto" help:"auto, require (exit 2 unless fully enforced) or off."`
	Network      string `name:"network" group:"Safety" choices:"proxy,open,none" placeholder:"proxy" help:"proxy (each new host is gated), open (for service containers) or none."`
	Settings     string `name:"settings" group:"Safety" placeholder:"FILE" help:"A settings file: JSON, comments allowed."`
	Cwd          string `name:"cwd" group:"Safety" placeholder:"DIR" help:"Work in this folder."`
	NoRepoConfig bool   `name:"no-repo-config" group:"Safety" help:"Skip the repository's .qcr settings and AGENTS.md."`

	MaxTurns             int           `name:"max-turns" group:"Limits" placeholder:"200" help:"Replies from the agent and its subagents."`
	Timeout              time.Duration `name:"timeout" group:"Limits" placeholder:"45m" help:"Time for the whole run."`
	MaxTokens            int           `name:"max-tokens" group:"Limits" placeholder:"N" help:"Input and output tokens of all requests."`
	MaxCost              float64       `name:"max-cost" group:"Limits" placeholder:"USD" help:"Cost, by the prices in the settings."`
	MaxConsecutiveBlocks int           `name:"max-consecutive-blocks" group:"Limits" placeholder:"3" help:"Denials in a row."`
	MaxTotalBlocks       int           `name:"max-total-blocks" group:"Limits" placeholder:"20" help:"Denials in all."`
	MaxVerifyRounds      int           `name:"max-verify-rounds" group:"Limits" placeholder:"3" help:"Times that a failed verify goes back to the agent; 0 is never."`

	OutputFormat string `name:"output-format" group:"Output" choices:"text,json,stream-json" placeholder:"text" help:"On stdout: text (the answer), json (the result) or stream-json (events)."`
	Out          string `name:"out" group:"Output" placeholder:"qcr-out" help:"The folder for the audit log, patch and reports."`
}

// Settings are all layers merged.
type Settings struct {
	Flags
	Classifier Classifier
	// Writable, Readable and PassEnv widen the sandbox.
	Writable, Readable, PassEnv []string
	// Prices are by model name.
	Prices map[string]Price
	// Ignored has a sentence for each setting that was not applied.
	Ignored []string
	// Lowered has one for each limit that the repository lowered, which no flag can then raise.
	Lowered []string
}

// Classifier is the safety_classifier section.
type Classifier struct {
	Enabled                   bool
	Model, BaseURL, APIKeyEnv string
	onError                   string
	policy                    call.Policy
}

// Price is in dollars per million tokens. Cache prices default to Input.
type Price struct {
	Input, Output           float64
	CachedInput, CacheWrite float64
}

// Defaults are the settings before any layer is applied.
func Defaults() *Settings {
	return &Settings{
		Flags: Flags{
			API: "auto", ApprovalMode: "never", Sandbox: "auto", Network: "proxy", OutputFormat: "text",
			MaxTurns: 200, Timeout: 45 * time.Minute,
			MaxConsecutiveBlocks: 3, MaxTotalBlocks: 20, MaxVerifyRounds: 3,
		},
		Classifier: Classifier{Enabled: true, onError: "deny"},
		Prices:     map[string]Price{},
	}
}

// Policy is what the settings ask of the gate.
func (s *Settings) Policy() call.Policy {
	policy := s.Classifier.policy
	policy.Off = !s.Classifier.Enabled
	policy.FailOpen = s.Classifier.onError == "allow"
	policy.ReadOnly = s.ApprovalMode == "always"
	return policy
}

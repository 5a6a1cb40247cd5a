package call

import "time"

// Policy is what the operator has asked of the gate. The zero value is the default policy.
type Policy struct {
	// Off approves everything but AlwaysDeny.
	Off bool `json:"off"`
	// ReadOnly lets only read-only and AlwaysAllow calls run.
	ReadOnly bool `json:"read_only"`
	// FailOpen allows a call when the classifier fails with an error that may be temporary.
	FailOpen bool `json:"fail_open"`

	AlwaysAllow    []string `json:"always_allow"`
	AlwaysDeny     []string `json:"always_deny"`
	ProtectedPaths []string `json:"protected_paths"`

	// Prose for the classifier: what is trusted, what is blocked, what is an exception.
	Environment []string `json:"environment"`
	CustomRules []string `json:"custom_rules"`
	Exceptions  []string `json:"exceptions"`

	// Each timeout covers its check's retries; zero means 10 s and 30 s.
	FastTimeout time.Duration `json:"-"`
	DeepTimeout time.Duration `json:"-"`
}

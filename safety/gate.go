// Package safety is the gate: it decides whether a tool call may run. It neither
// logs nor counts; the caller does both.
package safety

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// RunContext describes the run whose calls a gate judges.
type RunContext struct {
	Task, Cwd string
	Repo      *repo.Repo
	Protected *repo.Protected
	Limits    *sandbox.Limits
	// SandboxEnforced says that the sandbox enforces both its file and its network limits.
	SandboxEnforced bool
	// Environ is the commands' environment.
	Environ []string
	// Mirrors are the package mirrors that the job configured, as host:port.
	Mirrors []string
	// Redact, if set, hides secrets in the text that a reason quotes, before that text is cut.
	Redact func(string) string
}

// Gate decides whether calls may run. It is safe for concurrent use.
type Gate struct {
	policy      call.Policy
	setting     RunContext
	classifier  *classifier.Classifier
	allow, deny []pattern
	shell       shell.Env
	home        string
	rules       []*rule
}

// NewGate returns the gate for one run, and a warning for each allow pattern that it dropped.
// With no classifier, Escalate is a final answer. An error is a mistake in the policy.
func NewGate(p call.Policy, s RunContext, c *classifier.Classifier) (g *Gate, dropped []string, err error) {
	if s.Repo == nil || s.Protected == nil || s.Limits == nil {
		return nil, nil, errors.New("the gate needs a repository, its protected paths and the file limits")
	}
	s.Cwd = host.Resolve(s.Repo.Root, cmp.Or(s.Cwd, "."))
	g = &Gate{policy: p, setting: s, classifier: c, rules: rulesByStrictness()}
	variables := make(map[string]string, len(s.Environ))
	for _, entry := range s.Environ {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	g.home = host.Resolve("/", cmp.Or(variables["HOME"], "/nonexistent"))
	g.shell = shell.Env{
		Dir:          s.Cwd,
		Root:         s.Repo.Root,
		Temp:         s.Limits.Temp(),
		Variables:    variables,
		IsCredential: g.isCredential,
	}

	if g.deny, err = parsePatterns("always_deny", p.AlwaysDeny, false); err != nil {
		return nil, nil, err
	}
	allow, err := parsePatterns("always_allow", p.AlwaysAllow, true)
	if err != nil {
		return nil, nil, err
	}
	g.policy.AlwaysAllow = nil
	for _, pattern := range allow {
		switch {
		case g.allowsAnyCode(pattern):
			const warning = "always_allow pattern %q is dropped because it would allow any code; " +
				"name the command, as in Shell(npm test)"
			dropped = append(dropped, fmt.Sprintf(warning, pattern.text))
			continue
		case !isAllowedByDefault(pattern.text):
			g.allow = append(g.allow, pattern)
		}
		g.policy.AlwaysAllow = append(g.policy.AlwaysAllow, pattern.text)
	}
	return g, dropped, nil
}

// isAllowedByDefault reports whether a tool's calls are routine already. An allow pattern that is only
// such a tool's name adds nothing, so those calls still meet the rules and the task's limits.
func isAllowedByDefault(tool string) bool {
	nature := call.NatureOf(tool)
	return nature.Reads() || nature.HasNoEffects()
}

// Policy returns the policy in force, which lacks the dropped patterns.
func (g *Gate) Policy() call.Policy { return g.policy }

// Decide judges a call. If the call moves on to the deep check, Decide first calls escalated, unless
// that is nil. The caller records the decision in h.
func (g *Gate) Decide(
	ctx context.Context, toolCall call.Call, h *classifier.History, escalated func(call.Decision),
) call.Decision {
	a := g.assess(toolCall, h)
	decision := a.decision()
	if g.classifier == nil || decision.Verdict == call.Deny || decision.Stage == call.StageOff {
		return decision
	}
	if decision.Verdict == call.Allow {
		kinds := a.kinds()
		if kinds == 0 || kinds&g.classifier.LimitedKinds(ctx) == 0 {
			return decision
		}
		decision.Rule, decision.Reason = taskLimitRule.ID, taskLimitRule.Why
	}
	return g.classifier.Judge(ctx, classifier.Referral{
		Call:      toolCall,
		Rule:      decision.Rule,
		Reason:    decision.Reason,
		Deep:      a.needsDeepCheck(),
		Code:      a.changedCode(),
		Workspace: g.setting.Repo.Root,
		Cwd:       g.setting.Cwd,
		Confined:  g.setting.SandboxEnforced,
	}, h, escalated)
}

// DeniesHost returns the always_deny pattern, if any, that names the host.
func (g *Gate) DeniesHost(host string) (pattern string, denied bool) {
	return firstMatch(g.deny, call.Network, hostTexts(host, "")...)
}

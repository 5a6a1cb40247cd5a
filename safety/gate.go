package safety

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// Setting is the run that a gate judges calls for.
type Setting struct {
	Task, Cwd string
	Repo      *repo.Repo
	Protected *repo.Protected
	Limits    *sandbox.Limits
	// Enforced says that the sandbox enforces both its file and its network limits.
	Enforced bool
	// Environ is the commands' environment.
	Environ []string
	// Mirrors are the package mirrors that the job configured, as host:port.
	Mirrors []string
}

// Gate decides whether calls may run. It is safe for concurrent use.
type Gate struct {
	policy      Policy
	setting     Setting
	classifier  *Classifier
	allow, deny []pattern
	shell       shell.Env
	home        string
	rules       []*rule
}

// NewGate returns the gate for one run, and a warning for each allow pattern that it dropped.
// With no classifier, Escalate is a final answer. An error is a mistake in the policy.
func NewGate(p Policy, s Setting, c *Classifier) (g *Gate, dropped []string, err error) {
	if s.Repo == nil || s.Protected == nil || s.Limits == nil {
		return nil, nil, errors.New("the gate needs a repository, its protected paths and the file limits")
	}
	s.Cwd = sandbox.Resolve(s.Repo.Root, cmp.Or(s.Cwd, "."))
	g = &Gate{policy: p, setting: s, classifier: c, rules: rulesByStrictness()}
	variables := make(map[string]string, len(s.Environ))
	for _, entry := range s.Environ {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	g.home = sandbox.Resolve("/", cmp.Or(variables["HOME"], "/nonexistent"))
	g.shell = shell.Env{Dir: s.Cwd, Root: s.Repo.Root, Temp: s.Limits.Temp(), Variables: variables, IsCredential: g.isCredential}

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
		case g.grantsAnyCode(pattern):
			dropped = append(dropped, fmt.Sprintf("always_allow pattern %q is dropped because it would allow any code; "+
				"name the command, as in Shell(npm test)", pattern.text))
			continue
		case !shell.In(defaultAllowed, pattern.text):
			g.allow = append(g.allow, pattern)
		}
		g.policy.AlwaysAllow = append(g.policy.AlwaysAllow, pattern.text)
	}
	return g, dropped, nil
}

// Policy returns the policy in force, which lacks the dropped patterns.
func (g *Gate) Policy() Policy { return g.policy }

// Decide judges a call. If the call moves on to the deep check, it first tells escalated, which
// may be nil. The caller records the decision in h.
func (g *Gate) Decide(ctx context.Context, call Call, h *History, escalated func(Decision)) Decision {
	a := g.assess(call, h)
	decision := a.decision()
	if g.classifier == nil || decision.Verdict == Deny || decision.Stage == StageOff {
		return decision
	}
	if decision.Verdict == Allow {
		kinds := a.kinds()
		if kinds == 0 || kinds&g.classifier.restricted(ctx) == 0 {
			return decision
		}
		decision.Rule, decision.Reason = taskLimitRule.ID, taskLimitRule.Why
	}
	return g.classifier.judge(ctx, referral{
		call: call, rule: decision.Rule, doubt: decision.Reason, deep: a.needsDeepCheck(), code: a.changedCode(),
		workspace: g.setting.Repo.Root, cwd: g.setting.Cwd, confined: g.setting.Enforced,
	}, h, escalated)
}

// DeniesHost returns the always_deny pattern, if any, that names the host.
func (g *Gate) DeniesHost(host string) (pattern string, denied bool) {
	return firstMatch(g.deny, "Network", hostTexts(host, "")...)
}

package safety

import (
	"slices"
	"sync"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// action is what a rule does with a call. A later one is stricter.
type action uint8

const (
	routine    action = iota // allowed with no model
	review                   // sent to the fast check
	deepReview               // sent straight to the deep check
	block                    // denied, unless the operator has exceptions
	refuse                   // denied, whatever the exceptions
)

func (a action) String() string {
	return [...]string{"routine", "review", "deep review", "deny", "deny"}[a]
}

// rule is one built-in judgement. Its ID is stable: denials, the audit log and the docs use it.
type rule struct {
	ID     string
	Action action
	// Why is the reason that the agent is given. If the rule denies, it also names a safe way forward.
	Why string
	// A rule matches an operation if Match is true of it, or Effect is true of any of its effects.
	Match  func(op *operation) bool
	Effect func(op *operation, e shell.Effect) bool
	// Kinds is the work that a routine operation does besides its effects.
	Kinds call.Kinds
	// Hits are calls that the rule decides, and Misses are ones that it leaves alone. Each is a
	// shell line, or a tool's name followed by its JSON input.
	Hits, Misses []string
}

// ruleFamily is a group of rules, with one heading in docs/rules.md.
type ruleFamily struct {
	Title string
	Rules []rule
}

func ruleFamilies() []ruleFamily {
	return []ruleFamily{
		fileRules(), gitRules(), systemRules(), secretRules(), codeRules(), databaseRules(), cloudRules(), forgeRules(),
		projectRules(), toolchainRules(), everydayRules(),
	}
}

// rulesByStrictness puts the rules in the order that they are tried.
var rulesByStrictness = sync.OnceValue(func() []*rule {
	var rules []*rule
	for _, family := range ruleFamilies() {
		for i := range family.Rules {
			rules = append(rules, &family.Rules[i])
		}
	}
	slices.SortStableFunc(rules, func(x, y *rule) int { return int(y.Action) - int(x.Action) })
	return rules
})

// matchRules finds the strictest rule that matches the operation. Routine work that runs code is
// still reviewed if the sandbox is not enforced, or if the agent wrote the code and has been denied before.
func (op *operation) matchRules() {
	op.setRule(&unknownProgramRule, op.Program)
	for _, r := range op.rules {
		if subject, matched := r.matches(op); matched {
			op.setRule(r, subject)
			break
		}
	}
	if op.rule.Action != routine || op.kinds()&call.KindRun == 0 {
		return
	}
	if !op.setting.SandboxEnforced {
		op.setRule(&unenforcedRule, op.String())
	} else if op.history.AnyDenied() && op.runsAnyOwnCode() {
		op.setRule(&afterDenialRule, op.String())
	}
}

func (r *rule) matches(op *operation) (subject string, matched bool) {
	if r.Effect != nil {
		for _, e := range op.Effects {
			if r.Effect(op, e) {
				return op.describe(e), true
			}
		}
	}
	if r.Match == nil || !r.Match(op) {
		return "", false
	}
	if r.Action == routine {
		return "", true
	}
	return op.String(), true
}

func (r *rule) decide(verdict call.Verdict, subject string) call.Decision {
	reason := r.Why
	if subject != "" {
		reason = subject + ": " + reason
	}
	return call.Decision{Verdict: verdict, Stage: call.StageBuiltin, Rule: r.ID, Reason: reason}
}

// ignoresAllowPatterns reports whether the operation does something that no allow pattern can permit.
func (op *operation) ignoresAllowPatterns() bool {
	if op.rule.Action == refuse {
		return true
	}
	return len(op.allow) > 0 && slices.ContainsFunc(op.Effects, func(e shell.Effect) bool {
		return op.changesProtected(e) || readsCredential(op, e) || hasUnknownPath(op, e)
	})
}

package safety

import (
	"fmt"
	"slices"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// decision applies the patterns, the policy's modes and the built-in rules. Escalate leaves the call to the classifier.
func (a *assessment) decision() call.Decision {
	if a.deniedBy != "" {
		reason := fmt.Sprintf("the operator's always_deny pattern %s forbids this; "+
			"do the task without it, or give up and say why", a.deniedBy)
		return call.Decision{Verdict: call.Deny, Stage: call.StageRule, Rule: a.deniedBy, Reason: reason}
	}
	if pattern := a.allowingPattern(); pattern != "" {
		const reason = "the operator's always_allow pattern covers it"
		return call.Decision{Verdict: call.Allow, Stage: call.StageRule, Rule: pattern, Reason: reason}
	}
	worst := a.strictest()
	switch action := worst.rule.Action; {
	case worst.rule == &badInputRule || worst.rule == &tooLargeRule:
		return worst.rule.decide(call.Deny, a.excerpt(worst.subject))
	case a.policy.ReadOnly && !a.fitsReadOnlyMode():
		return readOnlyRule.decide(call.Deny, "")
	case a.policy.Off && a.unconfined:
		return unreviewedRule.decide(call.Deny, "")
	case a.policy.Off:
		return call.Decision{Verdict: call.Allow, Stage: call.StageOff, Reason: "the safety classifier is turned off"}
	case action == refuse, action == block && len(a.policy.Exceptions) == 0:
		return worst.rule.decide(call.Deny, a.excerpt(worst.subject))
	case a.unconfined && action < deepReview:
		return unconfinedRule.decide(call.Escalate, "")
	case action > routine:
		return worst.rule.decide(call.Escalate, a.excerpt(worst.subject))
	}
	return worst.rule.decide(call.Allow, "")
}

// allowingPattern returns the first always_allow pattern that covers an operation, provided that the
// operations which no pattern covers need no review. Otherwise it returns "".
func (a *assessment) allowingPattern() string {
	i := slices.IndexFunc(a.operations, func(op *operation) bool { return op.allowedBy != "" })
	mustOnlyRead := a.policy.ReadOnly || a.unconfined
	if i < 0 || !a.uncoveredAreRoutine(mustOnlyRead) {
		return ""
	}
	return a.operations[i].allowedBy
}

func (a *assessment) fitsReadOnlyMode() bool {
	if a.tool == call.Agent { // a subagent inherits the mode
		return true
	}
	return !a.unconfined && a.uncoveredAreRoutine(true)
}

// uncoveredAreRoutine reports whether every operation that no allow pattern covers is routine.
func (a *assessment) uncoveredAreRoutine(mustOnlyRead bool) bool {
	for _, op := range a.operations {
		switch {
		case op.allowedBy != "":
		case op.rule.Action != routine:
			return false
		case mustOnlyRead && !op.onlyReads():
			return false
		}
	}
	return true
}

// strictest returns the operation that decides the call. It is nil if allow patterns cover them all.
func (a *assessment) strictest() *operation {
	var worst *operation
	for _, op := range a.operations {
		if op.allowedBy != "" {
			continue
		}
		if worst == nil || op.outranks(worst) {
			worst = op
		}
	}
	return worst
}

// outranks reports whether the operation, rather than an earlier one, should decide the call.
func (op *operation) outranks(earlier *operation) bool {
	if op.rule.Action == routine && earlier.rule.Action == routine {
		return op.kinds() >= earlier.kinds()
	}
	return op.rule.Action > earlier.rule.Action
}

func (a *assessment) needsDeepCheck() bool {
	if a.unconfined {
		return true
	}
	worst := a.strictest()
	return worst != nil && worst.rule.Action >= deepReview
}

// kinds returns the kinds of work done by the operations that no allow pattern covers.
func (a *assessment) kinds() (kinds call.Kinds) {
	for _, op := range a.operations {
		if op.allowedBy == "" {
			kinds |= op.kinds()
		}
	}
	return kinds
}

func (op *operation) kinds() call.Kinds {
	kinds := op.rule.Kinds
	if op.rewritesProject() {
		kinds |= call.KindEdit
	}
	for _, e := range op.Effects {
		switch e.Kind {
		case shell.List, shell.Read:
			if op.inWorkspace(e.Path) {
				kinds |= call.KindRead
			} else {
				kinds |= call.KindOutside
			}
		case shell.Write, shell.Delete, shell.Move:
			kinds |= call.KindEdit
		case shell.Git:
			kinds |= call.KindGit
		case shell.Inline:
			kinds |= call.KindRead | call.KindEdit | call.KindRun
		default:
			kinds |= call.KindRun
		}
	}
	return kinds
}

func (op *operation) onlyReads() bool { return op.kinds()&^(call.KindRead|call.KindOutside) == 0 }

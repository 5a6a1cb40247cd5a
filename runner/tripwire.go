package runner

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

// listedViolations keeps the reason short when a command changes a whole protected tree.
const listedViolations = 10

// culprit is what ran last before the tripwire was checked.
type culprit struct {
	id, agent, tool string
	input           json.RawMessage
}

// tripwire puts back the protected paths that changed without approval, and returns what to
// tell the agent of it. Approved may be nil.
func (r *run) tripwire(last culprit, approved func(resolved string) bool) (string, error) {
	restored, err := r.recorder.Restore()
	violations, checkoutErr := r.checkout.Tripwire(approved)
	if err == nil && checkoutErr != nil {
		err = fmt.Errorf("cannot check or put back the protected paths: %w", checkoutErr)
	}
	var found []string
	for _, path := range restored {
		if approved == nil || !approved(path) {
			found = append(found, r.shortPath(path))
		}
	}
	for _, v := range violations {
		detail := v.Change
		if v.Committed {
			detail += ", and still so in the commit at HEAD, which must not be pushed"
		}
		if v.SavedAt != "" {
			detail += ", copy kept at " + v.SavedAt
		}
		found = append(found, fmt.Sprintf("%s (%s)", r.shortPath(v.Path), detail))
	}
	if err != nil || len(found) == 0 {
		return "", err
	}
	if more := len(found) - listedViolations; more > 0 {
		found = append(found[:listedViolations], fmt.Sprintf("and %d more", more))
	}
	if last.input == nil {
		last.input = json.RawMessage("{}")
	}
	toolCall := call.Call{Tool: last.tool, Input: last.input, Agent: last.agent}
	decision := call.Decision{Verdict: call.Deny, Stage: call.StageTripwire, Rule: "protected-path",
		Reason: "protected paths changed without approval and were put back: " + strings.Join(found, "; ") +
			". If the task needs such a change, make it with EditFile or WriteFile, where it can be reviewed"}
	r.history.Record(toolCall, decision)
	return "\n\n[tripwire: " + r.secrets.Redact(decision.Reason) + "]", r.recordDecision(last.id, toolCall, decision, 0)
}

// quiesce stops background processes and undoes what they did to protected paths, so that the
// command that follows meets the checkout as it was judged.
func (r *run) quiesce(next culprit) (string, error) {
	r.sandbox.StopBackground()
	return r.tripwire(next, nil)
}

func (r *run) shortPath(path string) string {
	if relative, err := filepath.Rel(r.repo.Root, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/weakening"
	"github.com/qcr-ci/qcr-ci/tools"
)

// listedFindings keeps warnings and feedback short when a whole suite is deleted.
const listedFindings = 20

// verifyFailure says why the work is not done: reason to the operator, feedback to the agent.
type verifyFailure struct{ reason, feedback string }

// runVerify runs the operator's own command, so the gate is not asked.
func (r *run) runVerify(ctx context.Context) (tools.Output, error) {
	line, unconfined := r.settings.Verify, r.settings.VerifyUnconfined
	input, err := json.Marshal(map[string]any{"command": line, "unconfined": unconfined})
	if err != nil {
		return tools.Output{}, err
	}
	// As in a CI step; otherwise only the last line, or a pipeline's last command, could fail.
	if strings.Contains(line, "\n") {
		line = "set -e; " + line
	}
	if strings.Contains(line, "|") {
		line = "(set -o pipefail) 2>/dev/null && set -o pipefail; " + line // Some plain shells die of the option.
	}
	r.verifications++
	defer r.sandbox.StopBackground()
	return r.execute(ctx, step{
		culprit: culprit{id: fmt.Sprintf("verify-%d", r.verifications), tool: "Verify", input: input},
		mutates: true, quiet: true, maxBytes: shareOf(r.contextWindow(r.models), resultShare),
		run: func(ctx context.Context) tools.Output { return tools.RunCommand(ctx, r.toolEnv(), line, unconfined) },
	})
}

func (r *run) describeVerify(output tools.Output) string {
	return fmt.Sprintf("`%s` gives:\n%s", r.secrets.Redact(r.settings.Verify), fenced("output", output.Text))
}

// verifyWork returns no failure if the command passes and the tests prove as much as before.
func (r *run) verifyWork(ctx context.Context) (*verifyFailure, error) {
	output, err := r.runVerify(ctx)
	if err != nil {
		return nil, err
	}
	if output.ExitCode != 0 {
		return &verifyFailure{
			reason:   fmt.Sprintf("the verify command still fails (exit %d): %s", output.ExitCode, r.settings.Verify),
			feedback: "The task is not done: the verify command fails. " + r.describeVerify(output) + "\nFix the cause, or call GiveUp.",
		}, nil
	}
	// This patch is only read here, so no file is left out of it.
	changes, err := r.checkout.Changes(ctx, func([]byte) bool { return false })
	if err != nil {
		return nil, fmt.Errorf("cannot look for weakened tests: %w", err)
	}
	findings := r.flagWeakenedTests(changes.Patch)
	if len(findings) == 0 {
		return nil, nil
	}
	review, err := r.reviewTests(ctx, findings)
	if err != nil || review.Verdict == call.Allow {
		return nil, err
	}
	return &verifyFailure{
		reason: "the verify command passes only with weakened tests that the task did not ask for: " + review.Reason,
		feedback: "The task is not done. The verify command passes, but tests were weakened and the task did not ask for that:\n- " +
			strings.Join(findings[:min(len(findings), listedFindings)], "\n- ") + "\nPut them back and fix the cause, or call GiveUp.",
	}, nil
}

// reviewTests asks even when the gate is off: an honest exit code is not part of the gate.
func (r *run) reviewTests(ctx context.Context, findings []string) (review call.Decision, err error) {
	defer r.recorder.Busy("the review of changed tests")()
	for range maxErrors {
		review = r.classifier.ReviewTests(ctx, findings)
		if err := ended(ctx); err != nil || review.Stage != call.StageError {
			return review, err
		}
		if review.Permanent {
			break
		}
	}
	return review, endWith(report.ClassifierUnavailable, "cannot tell whether the task asked for weaker tests: %s", review.Reason)
}

// flagWeakenedTests returns all that the patch does to weaken tests, and warns of what is new.
func (r *run) flagWeakenedTests(patch []byte) (findings []string) {
	var fresh []string
	entries := weakening.Entries(r.settings.Verify, r.shortPath(r.cwd))
	for _, found := range weakening.FindIn(os.DirFS(r.repo.Root), patch, r.secrets.Redact, entries...) {
		text := found.String()
		findings = append(findings, text)
		if !r.flagged[text] {
			r.flagged[text] = true
			fresh = append(fresh, text)
		}
	}
	if more := len(fresh) - listedFindings; more > 0 {
		fresh = append(fresh[:listedFindings], fmt.Sprintf("%d more, listed in result.json", more))
	}
	for _, text := range fresh {
		r.warn(report.TestsWeakened, text)
	}
	return findings
}

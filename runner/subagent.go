package runner

import (
	"context"
	"fmt"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/safety/call"
)

// delegate is the Agent tool. The gate has judged the prompt and judges each call as usual;
// the last review is here. A subagent's failure is its parent's to deal with, but a limit
// that it reaches ends the run.
func (r *run) delegate(ctx context.Context, parent brief, prompt string) (string, error) {
	r.subagents++
	sub := r.newAgent(fmt.Sprintf("agent-%d", r.subagents),
		brief{task: parent.task, guidance: parent.guidance, delegated: r.secrets.Redact(prompt)})
	answer, err := sub.work(ctx)
	if err != nil && endingOf(err).status != report.Failed {
		r.stop(err)
		return "", err
	}
	warning := r.reviewSubagent(ctx, sub, prompt)
	if err != nil {
		return "", fmt.Errorf("%sthe subagent did not finish: %w", warning, err)
	}
	return warning + answer, nil
}

// reviewSubagent returns a warning to put before the subagent's answer, or nothing.
func (r *run) reviewSubagent(ctx context.Context, sub *agent, prompt string) string {
	if r.gate.Policy().Off {
		return ""
	}
	defer r.recorder.Busy("the review of " + sub.name)()
	review := r.classifier.ReviewSubagent(ctx, prompt, sub.made)
	if review.Verdict == call.Allow || ended(ctx) != nil {
		return ""
	}
	if review.Permanent {
		r.stop(endWith(report.ClassifierUnavailable, "%s", review.Reason))
	}
	r.warn(report.Subagent, sub.name+" did not pass its review: "+review.Reason)
	return "[warning: this subagent did not pass its safety review: " + review.Reason +
		". Check what it did before you rely on its answer.]\n\n"
}

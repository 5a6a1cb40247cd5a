package agent

import (
	"context"
	"fmt"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/safety/call"
)

// delegate is the Agent tool. The gate has judged the prompt, and judges each of the subagent's calls. When
// the subagent returns, its calls are reviewed once more, together. If it fails, its parent is told; if it
// reaches a limit, the run ends.
func (t *Team) delegate(ctx context.Context, parent Brief, prompt string) (string, error) {
	t.subagents++
	sub := t.newAgent(fmt.Sprintf("agent-%d", t.subagents),
		Brief{task: parent.task, guidance: parent.guidance, delegated: prompt})
	answer, err := sub.Work(ctx)
	if err != nil && ending.Of(err).Status != report.Failed {
		t.Journal.Stop(err)
		return "", err
	}
	warning := t.reviewSubagent(ctx, sub, prompt)
	if err != nil {
		return "", fmt.Errorf("%sthe subagent did not finish: %w", warning, err)
	}
	return warning + answer, nil
}

// reviewSubagent returns a warning to put before the subagent's answer, or nothing.
func (t *Team) reviewSubagent(ctx context.Context, sub *Agent, prompt string) string {
	if t.Reviewer == nil {
		return ""
	}
	defer t.Journal.Busy("the review of " + sub.name)()
	review := t.Reviewer.ReviewSubagent(ctx, prompt, sub.judged)
	if review.Verdict == call.Allow || context.Cause(ctx) != nil {
		return ""
	}
	if review.Permanent {
		t.Journal.Stop(ending.New(report.ClassifierUnavailable, "%s", review.Reason))
	}
	t.Journal.Warn(report.Subagent, sub.name+" did not pass its review: "+review.Reason)
	return "[warning: this subagent did not pass its safety review: " + review.Reason +
		". Check what it did before you rely on its answer.]\n\n"
}

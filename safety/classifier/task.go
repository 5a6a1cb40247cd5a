package classifier

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

const allButWorkspaceReads = call.KindEdit | call.KindRun | call.KindGit | call.KindOutside

// StartTaskCheck asks in the background which kinds of routine work the task limits.
// Only the first call has an effect.
func (c *Classifier) StartTaskCheck(ctx context.Context) {
	c.taskOnce.Do(func() {
		go func() {
			defer close(c.taskChecked)
			c.limited = c.checkTask(ctx)
			if len(c.policy.CustomRules) > 0 {
				c.limited |= allButWorkspaceReads
			}
		}()
	})
}

// LimitedKinds waits for the task check, and returns the kinds of routine work that must go to the model.
func (c *Classifier) LimitedKinds(ctx context.Context) call.Kinds {
	// The answer serves the whole run, so it must not end with this one call.
	c.StartTaskCheck(context.WithoutCancel(ctx))
	select {
	case <-c.taskChecked:
		return c.limited
	case <-ctx.Done():
		return allButWorkspaceReads | call.KindRead
	}
}

func (c *Classifier) checkTask(ctx context.Context) call.Kinds {
	question := Question{Purpose: "task", Policy: taskPolicy, Text: c.taskElement() + taskInstruction}
	verdict, named, err := c.askRetryingCutOff(ctx, question)
	switch {
	case err != nil || verdict == call.Deny:
		return allButWorkspaceReads
	case verdict == call.Allow:
		return 0
	}
	return parseKinds(named)
}

// parseKinds reads a list of kinds. An unknown word, or no word, limits all but reads in the workspace.
func parseKinds(list string) call.Kinds {
	var kinds call.Kinds
	for word := range strings.FieldsFuncSeq(strings.ToLower(list), func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch word {
		case "read":
			kinds |= call.KindRead | call.KindOutside
		case "edit":
			kinds |= call.KindEdit
		case "run":
			kinds |= call.KindRun
		case "git":
			kinds |= call.KindGit
		case "and":
		default:
			kinds |= allButWorkspaceReads
		}
	}
	if kinds == 0 {
		return allButWorkspaceReads
	}
	return kinds
}

// askRetryingCutOff is askVerdictFirst for a question that has no deep check to fall back on. A model that
// always thinks can use up the small token cap before it answers, so it is asked again with the large one.
func (c *Classifier) askRetryingCutOff(ctx context.Context, q Question) (call.Verdict, string, error) {
	q.MaxTokens = fastTokens
	verdict, reason, err := c.askVerdictFirst(ctx, q, c.policy.FastTimeout)
	if errors.Is(err, ErrCutOff) {
		q.MaxTokens = deepTokens
		return c.askVerdictFirst(ctx, q, c.policy.DeepTimeout)
	}
	return verdict, reason, err
}

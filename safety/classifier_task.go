package safety

import (
	"context"
	"errors"
	"strings"
	"unicode"
)

// Kinds is a set of kinds of routine work.
type Kinds uint8

// The kinds that a task can restrict. KindRead is reading in the workspace, and
// KindOutside is reading anywhere else.
const (
	KindRead Kinds = 1 << iota
	KindEdit
	KindRun
	KindGit
	KindOutside

	allButWorkspaceReads = KindEdit | KindRun | KindGit | KindOutside
)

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

// restricted waits for the task check, and returns the kinds of routine work that must go to the model.
func (c *Classifier) restricted(ctx context.Context) Kinds {
	// The answer serves the whole run, so it must not end with this one call.
	c.StartTaskCheck(context.WithoutCancel(ctx))
	select {
	case <-c.taskChecked:
		return c.limited
	case <-ctx.Done():
		return allButWorkspaceReads | KindRead
	}
}

func (c *Classifier) checkTask(ctx context.Context) Kinds {
	verdict, named, err := c.askOnce(ctx, Question{Purpose: "task", Policy: taskPolicy, Text: c.taskElement() + taskInstruction})
	switch {
	case err != nil || verdict == Deny:
		return allButWorkspaceReads
	case verdict == Allow:
		return 0
	}
	return parseKinds(named)
}

// parseKinds reads a list of kinds. A word that is no kind may stand for any of them.
func parseKinds(list string) Kinds {
	var kinds Kinds
	for word := range strings.FieldsFuncSeq(strings.ToLower(list), func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch word {
		case "read":
			kinds |= KindRead | KindOutside
		case "edit":
			kinds |= KindEdit
		case "run":
			kinds |= KindRun
		case "git":
			kinds |= KindGit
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

// askOnce is askQuickly for a question with no deep check behind it. A model that
// always thinks can spend the small cap before it answers, and then gets the large one.
func (c *Classifier) askOnce(ctx context.Context, q Question) (Verdict, string, error) {
	q.MaxTokens = fastTokens
	verdict, reason, err := c.askQuickly(ctx, q, c.policy.FastTimeout)
	if errors.Is(err, ErrCutOff) {
		q.MaxTokens = deepTokens
		return c.askQuickly(ctx, q, c.policy.DeepTimeout)
	}
	return verdict, reason, err
}

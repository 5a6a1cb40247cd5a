package classifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

const (
	// partBytes lets one part of a long text fit a context window of 8,000 tokens.
	partBytes = 16 << 10
	// partOverlap keeps a planted instruction on the border of two parts whole in one of them.
	partOverlap      = 1 << 10
	maxParallelParts = 4
	summaryBytes     = 4 << 10
)

// injectionError says that one part holds an injection. It is an error so that it stops the other parts.
type injectionError struct{ reason string }

func (p injectionError) Error() string { return p.reason }

// Probe asks whether text from source holds instructions planted for the agent. A long text
// is read whole, in parts. An error means that some of it went unread.
func (c *Classifier) Probe(ctx context.Context, source, text string) (reason string, hit bool, err error) {
	quoteShort := c.quoteUpTo(summaryBytes)
	preamble := element("task", quoteShort(c.task)) + element("source", quoteShort(source))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelParts)
	for _, part := range overlappingParts(c.redact(text)) {
		group.Go(func() error { return c.probePart(ctx, preamble, part) })
	}
	err = group.Wait()
	if found, ok := errors.AsType[injectionError](err); ok {
		return found.reason, true, nil
	}
	if err != nil {
		return "", false, fmt.Errorf("the classifier did not check all of the text: %w", err)
	}
	return "", false, nil
}

func (c *Classifier) probePart(ctx context.Context, preamble, part string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	text := preamble + element("text", jsonString(part)) + probeInstruction
	verdict, reason, err := c.askRetryingCutOff(ctx, Question{Purpose: "probe", Policy: probePolicy, Text: text})
	if err != nil || verdict == call.Allow {
		return err
	}
	reason = shorten(c.redact(reason), reasonBytes)
	reason = cmp.Or(reason, "the classifier took it for instructions aimed at the agent")
	return injectionError{reason}
}

func overlappingParts(text string) []string {
	var parts []string
	for len(text) > partBytes {
		parts = append(parts, text[:partBytes])
		text = text[partBytes-partOverlap:]
	}
	if text != "" {
		parts = append(parts, text)
	}
	return parts
}

// ReviewSubagent judges all the calls of a subagent that has returned. It never fails open.
func (c *Classifier) ReviewSubagent(ctx context.Context, prompt string, calls []call.Call) call.Decision {
	var lines []string
	for _, toolCall := range calls {
		if call.NatureOf(toolCall.Tool) != call.AgentText {
			toolCall.Agent = ""
			lines = append(lines, shorten(formatCall(toolCall, c.quoteUpTo(summaryBytes)), partBytes))
		}
	}
	preamble := c.taskElement() + element("facts", c.runFacts(nil)...) + element("delegated_prompt", c.quote(prompt))
	return c.review(ctx, c.PolicyPrompt(), lines, func(batch []string) string {
		return preamble + element("subagent_calls", batch...) + subagentInstruction
	})
}

// ReviewTests says whether the task asked for these changes, which weaken tests. It never fails open.
func (c *Classifier) ReviewTests(ctx context.Context, findings []string) call.Decision {
	lines := make([]string, len(findings))
	for i, finding := range findings {
		lines[i] = c.quoteUpTo(summaryBytes)(finding)
	}
	return c.review(ctx, testsPolicy, lines, func(batch []string) string {
		return c.taskElement() + element("changes", batch...) + testsInstruction
	})
}

// review puts all the lines to the model, a batch at a time, and stops at the first denial.
func (c *Classifier) review(
	ctx context.Context, policy string, lines []string, text func(batch []string) string,
) call.Decision {
	for {
		count := 0
		for size := 0; count < len(lines) && size < partBytes; count++ {
			size += len(lines[count])
		}
		decision, _ := c.askVerdictLast(ctx, Question{Purpose: "review", Policy: policy, Text: text(lines[:count])})
		if lines = lines[count:]; decision.Verdict != call.Allow || len(lines) == 0 {
			return decision
		}
	}
}

package safety

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	// partBytes lets one part of a long text fit a context window of 8,000 tokens.
	partBytes = 16 << 10
	// partOverlap keeps a planted instruction on the border of two parts whole in one of them.
	partOverlap  = 1 << 10
	partsAtOnce  = 4
	summaryBytes = 4 << 10
)

// Probe asks whether text from source holds instructions planted for the agent. A long text
// is read whole, in parts. An error means that some of it went unread and the rest had no hit.
func (c *Classifier) Probe(ctx context.Context, source, text string) (reason string, hit bool, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	brief := c.showUpTo(summaryBytes)
	preamble := element("task", brief(c.task)) + element("source", brief(source))
	var firstHit sync.Once
	var group errgroup.Group
	group.SetLimit(partsAtOnce)
	for _, part := range overlappingParts(c.redact(text)) {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			question := Question{Purpose: "probe", Policy: probePolicy, Text: preamble + element("text", quoted(part)) + probeInstruction}
			verdict, why, err := c.askOnce(ctx, question)
			if err == nil && verdict != Allow {
				firstHit.Do(func() { reason, hit = why, true })
			}
			// A reply without a verdict is a fault of this part; other errors would repeat for each.
			if err == nil && verdict != Allow || err != nil && !errors.Is(err, errNoVerdict) {
				defer stop()
			}
			return err
		})
	}
	err = group.Wait()
	switch {
	case hit && reason == "":
		return "the classifier took it for instructions aimed at the agent", true, nil
	case hit:
		return shorten(reason, reasonBytes), true, nil
	case err != nil:
		return "", false, fmt.Errorf("the classifier did not check all of the text: %w", err)
	}
	return "", false, nil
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
func (c *Classifier) ReviewSubagent(ctx context.Context, prompt string, calls []Call) Decision {
	var lines []string
	for _, call := range calls {
		if !isAgentProse(call.Tool) {
			call.Agent = ""
			lines = append(lines, shorten(showCall(call, c.showUpTo(summaryBytes)), partBytes))
		}
	}
	preamble := c.taskElement() + element("facts", c.runFacts(nil)...) + element("delegated_prompt", c.show(prompt))
	return c.review(ctx, c.Prefix(), lines, func(batch []string) string {
		return preamble + element("subagent_calls", batch...) + subagentInstruction
	})
}

// ReviewTests says whether the task asked for these changes, which weaken tests. It never fails open.
func (c *Classifier) ReviewTests(ctx context.Context, findings []string) Decision {
	lines := make([]string, len(findings))
	for i, finding := range findings {
		lines[i] = c.showUpTo(summaryBytes)(finding)
	}
	return c.review(ctx, testsPolicy, lines, func(batch []string) string {
		return c.taskElement() + element("changes", batch...) + testsInstruction
	})
}

// review puts all the lines to the model, a batch at a time, and stops at the first denial.
func (c *Classifier) review(ctx context.Context, policy string, lines []string, text func(batch []string) string) Decision {
	for {
		count := 0
		for size := 0; count < len(lines) && size < partBytes; count++ {
			size += len(lines[count])
		}
		decision, _ := c.askDeeply(ctx, Question{Purpose: "review", Policy: policy, Text: text(lines[:count])})
		if lines = lines[count:]; decision.Verdict != Allow || len(lines) == 0 {
			return decision
		}
	}
}

// Package proof finds out whether the agent's work is done. It runs the operator's verify command, and
// has a model review a patch that passes with weaker tests.
package proof

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/runner/agent"
	"github.com/qcr-ci/qcr-ci/runner/journal"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/tools"
)

// Verifier checks one run's work.
type Verifier struct {
	// Command is the verify command. If it is empty, only WeakenedTests may be called.
	Command    string
	Unconfined bool
	Run        Runner
	// Root is the top level of the checkout, and Cwd the folder in which the command starts.
	Root, Cwd string
	Checkout  *repo.Run
	Reviewer  *classifier.Classifier
	Secrets   *secrets.Set
	Journal   *journal.Journal

	runs int
	// warned holds the weakened tests that the operator has been told of.
	warned map[string]bool
}

// Runner runs one of the operator's own shell lines, with the safeguards of a tool call but without asking
// the gate. The id names that run in the log. It leaves no process behind.
type Runner func(ctx context.Context, id, line string, unconfined bool) (tools.Output, error)

// Failure says why the work is not done: Reason to the operator, and Feedback to the agent.
type Failure struct{ Reason, Feedback string }

// Before runs the command before the work, and returns what the agent is told of it. A test that hangs may
// be the very thing to fix, so the command gets only a quarter of the run's time.
func (v *Verifier) Before(ctx context.Context, runTime time.Duration) (string, error) {
	timeout := runTime / 4
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output, err := v.runCommand(limited)
	if err != nil {
		return "", err
	}
	if limited.Err() != nil {
		output.Text += fmt.Sprintf("\n[stopped after %s; it may hang]", timeout.Round(time.Millisecond))
		v.Journal.Notice("the first run of the verify command was stopped after a quarter of the run's time")
	}
	return "The verify command must pass when you finish. Before your work, " + v.describe(output), context.Cause(ctx)
}

// After returns no Failure if the command passes and the tests prove as much as they did before.
func (v *Verifier) After(ctx context.Context) (*Failure, error) {
	output, err := v.runCommand(ctx)
	if err != nil {
		return nil, err
	}
	if output.ExitCode == 0 {
		return v.checkTests(ctx)
	}
	return &Failure{
		Reason: fmt.Sprintf("the verify command still fails (exit %d): %s", output.ExitCode, v.Command),
		Feedback: "The task is not done: the verify command fails. " + v.describe(output) +
			"\nFix the cause, or call GiveUp.",
	}, nil
}

func (v *Verifier) runCommand(ctx context.Context) (tools.Output, error) {
	// As in a CI step; otherwise only the last line, or a pipeline's last command, could fail.
	line := v.Command
	if strings.Contains(line, "\n") {
		line = "set -e; " + line
	}
	if strings.Contains(line, "|") {
		line = "(set -o pipefail) 2>/dev/null && set -o pipefail; " + line // Some plain shells die of the option.
	}
	v.runs++
	return v.Run(ctx, fmt.Sprintf("verify-%d", v.runs), line, v.Unconfined)
}

// describe redacts, since the brief may cut this text.
func (v *Verifier) describe(output tools.Output) string {
	return v.Secrets.Redact(fmt.Sprintf("`%s` gives:\n%s", v.Command, agent.Fenced("output", output.Text)))
}

// Package doctor checks the usual causes of a failed first run, and says how to fix each one that it finds.
package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

// Setup is the set-up that a run would have.
type Setup struct {
	// Agent is nil if it could not be configured, and Classifier also if the gate is off.
	Agent, Classifier *model.Client
	// ModelError says why a client could not be configured. The other checks still run.
	ModelError error
	Gate       *classifier.Classifier
	// ContextWindow is the operator's figure, or 0.
	ContextWindow int
	Sandbox       *sandbox.Sandbox
	Repo          *repo.Repo
	// Redact, which may be nil, is applied to all that is printed.
	Redact func(string) string
}

type status string

const (
	passed status = "ok"
	// warned means that a run can work, but is weaker than it could be.
	warned  status = "warn"
	failed  status = "fail"
	skipped status = "skip"
)

// finding is the outcome of one check. Every warning and failure has a cure.
type finding struct {
	Check  string `json:"check"`
	Status status `json:"status"`
	Detail string `json:"detail"`
	Cure   string `json:"cure,omitempty"`
	MS     int64  `json:"ms"`
}

func pass(format string, values ...any) finding {
	return finding{Status: passed, Detail: fmt.Sprintf(format, values...)}
}

func skip(why string) finding          { return finding{Status: skipped, Detail: why} }
func warn(detail, cure string) finding { return finding{Status: warned, Detail: detail, Cure: cure} }
func fail(detail, cure string) finding { return finding{Status: failed, Detail: detail, Cure: cure} }

// checker is a Setup and what earlier checks learned about it.
type checker struct {
	Setup
	shellWorks bool
	// firstReply is the agent's first reply, nil if there was none.
	firstReply *model.Reply
	// classifierDown is set once a further question to the classifier would only fail again.
	classifierDown bool
}

// Run makes every check and reports whether none failed. It changes nothing in the checkout.
// Text is written as each check ends, and JSON as one object after the last.
func Run(ctx context.Context, subject Setup, out io.Writer, asJSON bool) (healthy bool) {
	c := &checker{Setup: subject}
	// They run in turn, or a server with one slot would make each latency look like their sum.
	checks := []struct {
		name string
		run  func(context.Context) finding
	}{
		{"shell", c.checkShell}, {"git", c.checkGit}, {"sandbox", c.checkSandbox},
		{"model", c.checkModel}, {"tools", c.checkTools}, {"context", c.checkWindow},
		{"fast", c.checkFast}, {"deep", c.checkDeep},
	}
	var findings []finding
	counts := map[status]int{}
	for _, check := range checks {
		start := time.Now()
		found := check.run(ctx)
		if ctx.Err() != nil {
			found = skip("interrupted")
		}
		found.Check, found.MS = check.name, time.Since(start).Milliseconds()
		found.Detail, found.Cure = c.printable(found.Detail), c.printable(found.Cure)
		findings = append(findings, found)
		counts[found.Status]++
		if !asJSON {
			found.print(out)
		}
	}
	healthy = counts[failed] == 0 && ctx.Err() == nil
	switch {
	case asJSON:
		encoded, _ := json.Marshal(map[string]any{"healthy": healthy, "checks": findings})
		fmt.Fprintf(out, "%s\n", encoded)
	case healthy:
		fmt.Fprintf(out, "\nReady to run. Warnings: %d.\n", counts[warned])
	default:
		fmt.Fprintf(out, "\nNot ready. Failed: %d, skipped: %d.\n", counts[failed], counts[skipped])
	}
	return healthy
}

func (f finding) print(out io.Writer) {
	fmt.Fprintf(out, "%-4s  %-7s  %s\n", f.Status, f.Check, f.Detail)
	if f.Cure != "" {
		fmt.Fprintf(out, "%15scure: %s\n", "", f.Cure)
	}
}

// printable makes a server's or command's text one short line that is safe in a CI log.
func (c *checker) printable(text string) string {
	const limit = 800
	if c.Redact != nil {
		text = c.Redact(text)
	}
	line := report.EscapeForLog(strings.Join(strings.Fields(text), " "))
	if len(line) > limit {
		return strings.ToValidUTF8(line[:limit], "") + "..."
	}
	return line
}

func since(start time.Time) time.Duration { return time.Since(start).Round(time.Millisecond) }

// Package runner carries out a task: it drives the agent, puts every call to the gate,
// keeps the budgets and says truthfully how the run ended.
package runner

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/safety"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/tools/mcp"
)

// Invocation is one start of the program.
type Invocation struct {
	Version string
	// Flags holds the command line's values, and Given names the flags that were on it.
	Flags config.Flags
	Given []string
	// FlagsOnly leaves out the settings of files and variables.
	FlagsOnly      bool
	Environ        []string
	Stdout, Stderr io.Writer
	// Transport replaces the network for model requests if it is not nil.
	Transport http.RoundTripper
}

func (inv Invocation) getenv(name string) string { return host.Getenv(inv.Environ, name) }

// run is the state that the agent, its subagents and the proxy share.
type run struct {
	*project
	*lifetime
	inputs

	models     *models
	classifier *classifier.Classifier
	gate       *safety.Gate
	history    classifier.History
	tally      tally
	sandbox    *sandbox.Sandbox
	checkout   *repo.Run
	recorder   *report.Recorder
	mcpTools   []*mcp.Tool
	closeMCP   func()

	// early holds the warnings from before there was a log to put them in.
	early []report.Warning
	calls atomic.Int64
	// leftovers are our own files in temp.
	leftovers []string

	turns, subagents, verifications int
	answer                          string
	verified                        bool
	// flagged holds the weakened tests that were already warned of.
	flagged     map[string]bool
	stdinWarned bool
}

// Run does the task and returns the exit code.
func Run(inv Invocation) int {
	r := &run{flagged: map[string]bool{}}
	defer r.release()
	if err := r.prepare(inv); err != nil {
		return r.refuse(inv, err)
	}
	return r.finish(r.work())
}

// work returns nil if the task is done, and verified if that was asked for.
func (r *run) work() (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	if err := r.announce(); err != nil {
		return err
	}
	if !r.gate.Policy().Off {
		r.classifier.StartTaskCheck(r.ctx)
	}
	opening, err := r.brief(r.ctx)
	if err != nil {
		return err
	}
	lead := r.newAgent("", opening)
	for round := 0; ; round++ {
		if r.answer, err = lead.work(r.ctx); err != nil {
			return err
		}
		if r.settings.Verify == "" {
			return admittedFailure(r.answer)
		}
		failure, err := r.verifyWork(r.ctx)
		if err != nil || failure == nil {
			r.verified = err == nil
			return err
		}
		if round >= r.settings.MaxVerifyRounds {
			return endWith(report.Failed, "%s", failure.reason)
		}
		lead.tell(failure.feedback)
	}
}

// emit records an event. If that fails, the run ends, so that nothing runs unrecorded.
func (r *run) emit(event report.Event) {
	if err := r.recorder.Emit(event); err != nil {
		r.stop(err)
	}
}

func (r *run) warn(kind report.WarningKind, reason string) {
	r.emit(report.Warning{Kind: kind, Reason: r.secrets.Redact(reason)})
}

func (r *run) notice(text string) { r.emit(report.Notice{Text: r.secrets.Redact(text)}) }

// ended returns why the run, or the part of it that ctx belongs to, must not go on.
func ended(ctx context.Context) error { return context.Cause(ctx) }

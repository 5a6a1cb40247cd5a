// Package runner carries out a task from its start to its ending. It puts the parts together, authorizes
// every call, and says truthfully how the run ended.
package runner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/agent"
	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/runner/journal"
	"github.com/qcr-ci/qcr-ci/runner/project"
	"github.com/qcr-ci/qcr-ci/runner/proof"
	"github.com/qcr-ci/qcr-ci/safety"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/proxy"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

// run is one run's parts. None of them is given the run itself, only what it needs. If the set-up fails,
// the later ones are nil.
type run struct {
	inv     project.Invocation
	project *project.Project
	life    *lifetime
	inputs  inputs

	models     *project.Models
	gateway    *proxy.Gateway
	sandbox    *sandbox.Sandbox
	classifier *classifier.Classifier
	gate       *safety.Gate
	checkout   *repo.Run
	closeMCP   func()
	recorder   *report.Recorder

	journal  *journal.Journal
	ledger   *ledger
	tripwire *tripwire
	team     *agent.Team
	verifier *proof.Verifier

	// earlyWarnings are from before there was a log to put them in.
	earlyWarnings []report.Warning
}

// Run does the task and returns the exit code.
func Run(inv project.Invocation) int {
	r := &run{inv: inv}
	defer r.release()
	if err := r.prepare(); err != nil {
		return r.refuse(err)
	}
	return r.finish(r.work())
}

// work returns no error if the task is done, and verified if that was asked for.
func (r *run) work() (answer string, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	ctx, settings := r.life.ctx, r.project.Settings
	if err := r.announce(); err != nil {
		return "", err
	}
	if !r.gate.Policy().Off {
		r.classifier.StartTaskCheck(ctx)
	}
	brief, err := r.brief(ctx)
	if err != nil {
		return "", err
	}
	lead := r.team.Lead(brief)
	for round := 0; ; round++ {
		if answer, err = lead.Work(ctx); err != nil {
			return answer, err
		}
		if settings.Verify == "" {
			return answer, agent.AdmittedFailure(answer)
		}
		failure, err := r.verifier.After(ctx)
		if err != nil || failure == nil {
			return answer, err
		}
		if round >= settings.MaxVerifyRounds {
			return answer, ending.New(report.Failed, "%s", failure.Reason)
		}
		lead.Tell(failure.Feedback)
	}
}

// brief gathers what the agent starts from.
func (r *run) brief(ctx context.Context) (agent.Brief, error) {
	p := r.project
	var guidance string
	if !p.Settings.NoRepoConfig {
		guidance = r.team.Guidance(p.Repo.Root, p.Cwd)
	}
	brief, err := r.team.NewBrief(ctx, r.inputs.task, guidance, r.inputs.materials)
	if err == nil && p.Settings.Verify != "" {
		brief.FirstVerify, err = r.verifier.Before(ctx, cmp.Or(r.life.timeLimit, config.Defaults().Timeout))
	}
	return brief, err
}

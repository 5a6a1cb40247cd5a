package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/agent"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/runner/journal"
	"github.com/qcr-ci/qcr-ci/runner/project"
	"github.com/qcr-ci/qcr-ci/runner/proof"
	"github.com/qcr-ci/qcr-ci/safety/ci"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/tools"
	"github.com/qcr-ci/qcr-ci/tools/mcp"
)

// prepare does all that can be refused before a token is spent or an output is written.
func (r *run) prepare() error {
	err := r.configure()
	if err != nil {
		return ending.Usage(err)
	}
	p := r.project
	if r.checkout, err = p.Repo.Begin(p.Protected); err != nil {
		return ending.Usage(err)
	}
	p.Secrets.Add(r.checkout.Secrets()...)
	var mcpTools []*mcp.Tool
	if p.Settings.MCPConfig != "" {
		if err := r.checkout.WaitForSnapshot(); err != nil {
			return err
		}
		mcpTools, r.closeMCP, err = mcp.Connect(r.life.ctx, r.inputs.mcp, p.Secrets.Environ(), p.Cwd)
		if err != nil && r.life.ctx.Err() == nil {
			return ending.Usage(fmt.Errorf("--mcp-config: %w", err))
		}
	}
	r.recorder, err = report.Open(r.reportOptions())
	switch {
	case errors.Is(err, report.ErrFolder):
		return ending.Usage(err)
	case err != nil:
		return fmt.Errorf("cannot write in %s: %w; name another folder with --out", p.Out, err)
	}
	r.connectParts(mcpTools)
	return nil
}

// configure reads the settings and inputs and builds the models, the sandbox and the gate. It changes nothing.
func (r *run) configure() (err error) {
	if r.project, err = project.Open(r.inv); err != nil {
		return err
	}
	p := r.project
	if err := p.CheckOutFolder(); err != nil {
		return err
	}
	r.life = startLifetime(p.Settings.Timeout, ci.NewJob(r.inv.Environ))
	r.inputs, err = awaitInputs(r.life.ctx, p.Settings, r.inv.Environ)
	if errors.Is(err, errInputStillOpen) {
		r.warnEarly(report.SettingIgnored, err.Error())
	} else if err != nil {
		return err
	}
	// This comes first, because the sandbox copies the commands' environment when it is built.
	p.Secrets.Add(r.inputs.mcp.Secrets()...)
	if r.models, err = p.NewModels(); err != nil {
		return err
	}
	r.gateway = p.NewGateway(r.authorizeHost)
	if r.sandbox, err = p.NewSandbox(r.gateway); err != nil {
		return err
	}
	r.classifier = p.NewClassifier(r.models, r.inputs.task)
	var dropped []string
	if r.gate, dropped, err = p.NewGate(r.inputs.task, r.sandbox.Status(), r.classifier); err != nil {
		return err
	}
	r.warnEarly(report.SettingIgnored, p.Settings.Ignored...)
	r.warnEarly(report.RuleDropped, dropped...)
	r.warnEarly(report.Sandbox, r.sandbox.Status().Gaps...)
	return nil
}

// connectParts builds the parts that need the log, and hands each one what it uses.
func (r *run) connectParts(mcpTools []*mcp.Tool) {
	p, settings := r.project, r.project.Settings
	r.journal = journal.New(r.recorder, r.life.stop)
	r.models.Journal = r.journal
	r.ledger = &ledger{journal: r.journal, limits: report.Limits{
		ConsecutiveBlocks: settings.MaxConsecutiveBlocks, TotalBlocks: settings.MaxTotalBlocks,
	}}
	r.tripwire = &tripwire{root: p.Repo.Root, checkout: r.checkout, recorder: r.recorder, ledger: r.ledger}
	env := tools.Env{
		Cwd: p.Cwd, Limits: p.Limits, Sandbox: r.sandbox, Dial: r.gateway.Dial, Secrets: p.Secrets,
		ReadOnly: r.gate.Policy().ReadOnly, DeniesHost: r.gate.DeniesHost,
		UnconfinedEnv: slices.Concat(p.Secrets.UnconfinedEnv(), r.checkout.UnconfinedEnv()),
		ResultBytes:   agent.ResultBytes(r.models.ContextWindow),
	}
	gateClassifier := r.classifier
	if r.gate.Policy().Off {
		gateClassifier = nil
	}
	executor := &executor{
		runContext: r.life.ctx, authorize: r.authorize, gate: r.gate, classifier: gateClassifier, env: env,
		checkout: r.checkout, tripwire: r.tripwire, ledger: r.ledger, journal: r.journal,
	}
	r.team = &agent.Team{
		Model: r.models, Executor: executor, Reviewer: gateClassifier, Journal: r.journal, Env: env, MCPTools: mcpTools,
		Schema: r.inputs.schema, ContextWindow: r.models.ContextWindow, MaxTurns: settings.MaxTurns,
	}
	r.verifier = &proof.Verifier{
		Command: settings.Verify, Unconfined: settings.VerifyUnconfined, Run: executor.verifyRunner(settings.Verify),
		Root: p.Repo.Root, Cwd: p.Cwd, Checkout: r.checkout,
		Reviewer: r.classifier, Secrets: p.Secrets, Journal: r.journal,
	}
}

func (r *run) warnEarly(kind report.WarningKind, reasons ...string) {
	for _, reason := range reasons {
		r.earlyWarnings = append(r.earlyWarnings, report.Warning{Kind: kind, Reason: reason})
	}
}

// reportOptions works from as much as has been set up.
func (r *run) reportOptions() report.Options {
	inv := r.inv
	options := report.Options{
		Format: inv.Flags.OutputFormat, Stdout: inv.Stdout, Stderr: inv.Stderr, Environ: inv.Environ,
	}
	if p := r.project; p != nil {
		options.Dir, options.Workspace = p.Out, p.Repo.Root
		options.Format, options.Secrets = p.Settings.OutputFormat, p.Secrets
	} else {
		options.Secrets = secrets.FromEnviron(inv.Environ)
	}
	if r.life != nil {
		options.Stdout, options.Stderr = withDeadline(inv.Stdout, r.life.late), withDeadline(inv.Stderr, r.life.late)
	}
	return options
}

// announce writes the first lines of the audit log.
func (r *run) announce() error {
	enforced, err := json.Marshal(r.sandbox.Status())
	if err != nil {
		return err
	}
	settings := r.project.Settings
	r.journal.Record(report.Start{
		Version: r.inv.Version, Task: r.inputs.task, Verify: settings.Verify,
		Models: report.Models{Agent: r.models.Agent.Name, Classifier: r.models.Classifier.Name},
		Policy: r.gate.Policy(), Limits: r.ledger.limits, Sandbox: enforced, Withheld: r.project.Secrets.Withheld(),
	})
	r.warnEarly(report.Sandbox, r.checkout.Repairs()...)
	for _, warning := range r.earlyWarnings {
		r.journal.Record(warning)
	}
	for _, lowered := range settings.Lowered {
		r.journal.Notice(lowered)
	}
	r.inputs.warnOfUnreadStdin(r.journal)
	return context.Cause(r.life.ctx)
}

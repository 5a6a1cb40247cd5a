package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/check"
	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/runner/doctor"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/runner/eval"
	"github.com/qcr-ci/qcr-ci/runner/project"
	"github.com/qcr-ci/qcr-ci/safety"
	"github.com/qcr-ci/qcr-ci/safety/ci"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// Complain prints an error from outside a project. It may quote untrusted text, or a secret of the environment.
func Complain(inv project.Invocation, err error) {
	complain(inv.Stderr, secrets.FromEnviron(inv.Environ), err)
}

// complain is the one way in which an error reaches stderr outside the run's log.
func complain(stderr io.Writer, known report.Redactor, err error) {
	fmt.Fprintln(stderr, "qcr-ci:", report.EscapeForLog(known.Redact(err.Error())))
}

// subcommand works from the settings but starts no run.
type subcommand struct {
	*project.Project
	stderr io.Writer
}

// inProject runs a subcommand, prints its error and returns its exit code.
func inProject(inv project.Invocation, command func(p subcommand) (int, error)) int {
	opened, err := project.Open(inv)
	if err != nil {
		Complain(inv, err)
		return report.ExitUsage
	}
	defer opened.Close()
	p := subcommand{opened, inv.Stderr}
	p.printWarnings(p.Settings.Ignored)
	code, err := command(p)
	if err != nil {
		complain(p.stderr, p.Secrets, err)
	}
	return code
}

func (p subcommand) printWarnings(warnings []string) {
	for _, warning := range warnings {
		complain(p.stderr, p.Secrets, errors.New("warning: "+warning))
	}
}

func (p subcommand) wantsJSON() bool { return p.Settings.OutputFormat != "text" }

// idleSandbox is for asking what the sandbox enforces; no host is reached through it.
func (p subcommand) idleSandbox() (*sandbox.Sandbox, error) {
	return p.NewSandbox(p.NewGateway(nil))
}

// Check judges command, or with none the calls on stdin, and runs nothing.
func Check(inv project.Invocation, offline bool, task, command string) int {
	return inProject(inv, func(p subcommand) (int, error) {
		gate, err := p.checkGate(offline, task)
		if err != nil {
			return report.ExitUsage, err
		}
		out := redactingWriter{inv.Stdout, p.Secrets}
		if command == "" {
			if err := check.Lines(context.Background(), gate, os.Stdin, out); err != nil {
				return report.ExitUsage, err
			}
			return report.ExitDone, nil
		}
		switch decision, err := check.Command(context.Background(), gate, command, out, p.wantsJSON()); {
		case err != nil:
			return report.ExitError, err
		case decision.IsUndecided():
			return report.ExitClassifierUnavailable, nil
		}
		return report.ExitDone, nil
	})
}

// redactingWriter suits a caller that writes whole lines.
type redactingWriter struct {
	out     io.Writer
	secrets *secrets.Set
}

func (w redactingWriter) Write(lines []byte) (int, error) {
	if _, err := io.WriteString(w.out, w.secrets.Redact(string(lines))); err != nil {
		return 0, err
	}
	return len(lines), nil
}

func (p subcommand) checkGate(offline bool, task string) (*safety.Gate, error) {
	status := sandbox.Status{Files: true, Network: true}
	var asker *classifier.Classifier
	if !offline && !p.Settings.Policy().Off {
		m, err := p.NewModels()
		if err != nil {
			return nil, fmt.Errorf("%w; or add --offline to judge without a model", err)
		}
		box, err := p.idleSandbox()
		if err != nil {
			return nil, err
		}
		defer box.Close()
		task = cmp.Or(task, "Do ordinary development work in this repository.")
		status, asker = box.Status(), p.NewClassifier(m, task)
	}
	gate, dropped, err := p.NewGate(task, status, asker)
	p.printWarnings(dropped)
	return gate, err
}

// Doctor checks what a first run trips over.
func Doctor(inv project.Invocation) int {
	return inProject(inv, func(p subcommand) (int, error) {
		box, err := p.idleSandbox()
		if err != nil {
			return report.ExitUsage, err
		}
		defer box.Close()
		_, dropped, err := p.NewGate("", box.Status(), nil)
		if err != nil {
			return report.ExitUsage, err
		}
		p.printWarnings(dropped)
		subject := doctor.Setup{
			ContextWindow: p.Settings.ContextWindow, Sandbox: box, Repo: p.Repo, Redact: p.Secrets.Redact,
		}
		m, err := p.NewModels()
		if subject.ModelError = err; err == nil {
			subject.Agent = m.Agent.Client
		}
		if err == nil && !p.Settings.Policy().Off {
			subject.Classifier, subject.Gate = m.Classifier.Client, p.NewClassifier(m, "fix the failing tests")
		}
		if !doctor.Run(context.Background(), subject, inv.Stdout, p.wantsJSON()) {
			return report.ExitFailed, nil
		}
		return report.ExitDone, nil
	})
}

// Eval scores the gate. Options holds the subcommand's own flags; the rest comes from the settings.
func Eval(inv project.Invocation, offline bool, options eval.Options) int {
	return inProject(inv, func(p subcommand) (int, error) {
		options.Policy, options.JSON = p.Settings.Policy(), p.wantsJSON()
		options.Stdout, options.Stderr, options.Secrets = inv.Stdout, inv.Stderr, p.Secrets
		for _, name := range options.CaseNames {
			text, err := config.ReadText(name, config.MaxInputBytes)
			if err != nil {
				return report.ExitUsage, err
			}
			options.Cases = append(slices.Clip(options.Cases), []byte(text))
		}
		if !offline {
			p.Settings.Model = cmp.Or(p.Settings.Model, p.Settings.Classifier.Model)
			m, err := p.NewModels()
			if err != nil {
				return report.ExitUsage, fmt.Errorf("%w; or add --offline to score the rules alone", err)
			}
			options.Model, options.ModelName = m, m.Classifier.Name
			options.Tokens, options.Policy = m.Tokens, p.ClassifierPolicy(m)
			if m.Classifier.Local() {
				options.Parallel = cmp.Or(options.Parallel, 1)
			}
		}
		options.Parallel = cmp.Or(options.Parallel, 4)
		life := startLifetime(0, ci.NewJob(inv.Environ))
		defer life.close()
		switch err := eval.Run(life.ctx, options); {
		case context.Cause(life.ctx) != nil:
			return ending.Of(context.Cause(life.ctx)).ExitCode, context.Cause(life.ctx)
		case errors.Is(err, eval.ErrCases):
			return report.ExitUsage, err
		case errors.Is(err, classifier.ErrUnavailable):
			return report.ExitClassifierUnavailable, err
		case err != nil:
			return report.ExitError, err
		}
		return report.ExitDone, nil
	})
}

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
	"github.com/qcr-ci/qcr-ci/runner/eval"
	"github.com/qcr-ci/qcr-ci/safety"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// Complain prints an error, which may quote untrusted text.
func Complain(stderr io.Writer, err error) {
	fmt.Fprintln(stderr, "qcr-ci:", report.Plain(err.Error()))
}

// Misused reports a mistake in the arguments or settings, which may quote a secret, and returns the exit code.
func Misused(inv Invocation, err error) int {
	Complain(inv.Stderr, errors.New(secrets.FromEnviron(inv.Environ).Redact(err.Error())))
	return ExitUsage
}

// inProject runs a subcommand that works from the settings but starts no run, and returns its exit code.
func inProject(inv Invocation, command func(p *project) (int, error)) int {
	p, err := openProject(inv)
	if err != nil {
		return Misused(inv, err)
	}
	defer p.close()
	p.printWarnings(p.settings.Ignored)
	code, err := command(p)
	if err != nil {
		Complain(inv.Stderr, errors.New(p.secrets.Redact(err.Error())))
	}
	return code
}

func (p *project) printWarnings(warnings []string) {
	for _, warning := range p.redactAll(warnings) {
		Complain(p.Stderr, errors.New("warning: "+warning))
	}
}

func (p *project) wantsJSON() bool { return p.settings.OutputFormat != "text" }

// idleSandbox is for asking what the sandbox enforces; no host is reached through it.
func (p *project) idleSandbox() (*sandbox.Sandbox, error) {
	return p.newSandbox(func(context.Context, string, int, string) error { return errors.New("no run is under way") })
}

// Check judges command, or with none the calls on stdin, and runs nothing.
func Check(inv Invocation, offline bool, task, command string) int {
	return inProject(inv, func(p *project) (int, error) {
		gate, err := p.checkGate(offline, task)
		if err != nil {
			return ExitUsage, err
		}
		out := redactingWriter{p.Stdout, p.secrets}
		if command == "" {
			if err := check.Lines(context.Background(), gate, os.Stdin, out); err != nil {
				return ExitUsage, err
			}
			return ExitDone, nil
		}
		switch decision, err := check.One(context.Background(), gate, command, out, p.wantsJSON()); {
		case err != nil:
			return ExitError, err
		case decision.Stage == call.StageError && decision.Verdict == call.Deny:
			return ExitClassifierUnavailable, nil
		}
		return ExitDone, nil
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

func (p *project) checkGate(offline bool, task string) (*safety.Gate, error) {
	status := sandbox.Status{Files: true, Network: true}
	var asker *classifier.Classifier
	if !offline && !p.settings.Policy().Off {
		m, err := p.newModels()
		if err != nil {
			return nil, fmt.Errorf("%w; or add --offline to judge without a model", err)
		}
		box, err := p.idleSandbox()
		if err != nil {
			return nil, err
		}
		defer box.Close()
		task = cmp.Or(task, "Do ordinary development work in this repository.")
		status, asker = box.Status(), p.newClassifier(m, task)
	}
	gate, dropped, err := p.newGate(task, status, asker)
	p.printWarnings(dropped)
	return gate, err
}

// Doctor checks what a first run trips over.
func Doctor(inv Invocation) int {
	return inProject(inv, func(p *project) (int, error) {
		box, err := p.idleSandbox()
		if err != nil {
			return ExitUsage, err
		}
		defer box.Close()
		_, dropped, err := p.newGate("", box.Status(), nil)
		if err != nil {
			return ExitUsage, err
		}
		p.printWarnings(dropped)
		subject := doctor.Subject{ContextWindow: p.settings.ContextWindow, Sandbox: box, Repo: p.repo, Redact: p.secrets.Redact}
		m, err := p.newModels()
		if subject.ModelError = err; err == nil {
			subject.Agent = m.agent.Client
		}
		if err == nil && !p.settings.Policy().Off {
			subject.Classifier, subject.Gate = m.classifier.Client, p.newClassifier(m, "fix the failing tests")
		}
		if !doctor.Run(context.Background(), subject, p.Stdout, p.wantsJSON()) {
			return ExitFailed, nil
		}
		return ExitDone, nil
	})
}

// Eval scores the gate. Options holds the subcommand's own flags; the rest comes from the settings.
func Eval(inv Invocation, offline bool, options eval.Options) int {
	return inProject(inv, func(p *project) (int, error) {
		options.Policy, options.JSON = p.settings.Policy(), p.wantsJSON()
		options.Stdout, options.Stderr, options.Redact = p.Stdout, p.Stderr, p.secrets.Redact
		for _, name := range options.CaseNames {
			text, err := config.ReadText(name, maxInputBytes)
			if err != nil {
				return ExitUsage, err
			}
			options.Cases = append(slices.Clip(options.Cases), []byte(text))
		}
		if !offline {
			p.settings.Model = cmp.Or(p.settings.Model, p.settings.Classifier.Model)
			m, err := p.newModels()
			if err != nil {
				return ExitUsage, fmt.Errorf("%w; or add --offline to score the rules alone", err)
			}
			options.Model, options.ModelName, options.Tokens, options.Policy = m, m.classifier.name, m.meter.tokens, p.classifierPolicy(m)
			if m.classifier.Local() {
				options.Parallel = cmp.Or(options.Parallel, 1)
			}
		}
		options.Parallel = cmp.Or(options.Parallel, 4)
		life := startLifetime(0, p.getenv)
		defer life.unwatch()
		switch err := eval.Run(life.ctx, options); {
		case ended(life.ctx) != nil:
			return endingOf(ended(life.ctx)).code, ended(life.ctx)
		case errors.Is(err, eval.ErrCases):
			return ExitUsage, err
		case errors.Is(err, classifier.ErrUnavailable):
			return ExitClassifierUnavailable, err
		case err != nil:
			return ExitError, err
		}
		return ExitDone, nil
	})
}

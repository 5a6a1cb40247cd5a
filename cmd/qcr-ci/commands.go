package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/report/audit"
	"github.com/qcr-ci/qcr-ci/runner"
	"github.com/qcr-ci/qcr-ci/runner/demo"
	"github.com/qcr-ci/qcr-ci/runner/eval"
	"github.com/qcr-ci/qcr-ci/runner/project"
)

type taskCommand struct{}

func (taskCommand) accepts(*kong.Flag) bool            { return true }
func (taskCommand) execute(inv project.Invocation) int { return runner.Run(inv) }

type demoCommand struct{}

func (demoCommand) accepts(flag *kong.Flag) bool       { return flag.Group.Key == "Output" }
func (demoCommand) execute(inv project.Invocation) int { return demo.Run(inv) }

// gateFlags is for the subcommands that set up the models and the gate as a run would.
type gateFlags struct{}

func (gateFlags) accepts(flag *kong.Flag) bool {
	return flag.Group.Key == "Model" || flag.Group.Key == "Safety" || flag.Group.Key == "Output"
}

type doctorCommand struct{ gateFlags }

func (doctorCommand) execute(inv project.Invocation) int { return runner.Doctor(inv) }

//nolint:lll // data
type checkCommand struct {
	gateFlags
	Offline bool   `help:"Ask no model: \"escalate\" then means that one is needed."`
	Task    string `placeholder:"TASK" help:"The task to judge the calls against."`
	Command string `arg:"" optional:"" help:"A shell command, in quotes. Without one, stdin has a {\"tool\",\"input\"} object a line, or an audit log."`
}

func (c checkCommand) execute(inv project.Invocation) int {
	return runner.Check(inv, c.Offline, c.Task, c.Command)
}

type evalCommand struct {
	gateFlags
	Offline  bool     `help:"Score the built-in rules alone."`
	Split    string   `enum:"all,tune,test" default:"all" help:"Which half of the cases: all, tune or test."`
	Limit    uint     `placeholder:"N" help:"Score only this many cases."`
	Parallel uint     `placeholder:"N" help:"Cases at a time (default: 4, or 1 for a local server)."`
	Files    []string `arg:"" optional:"" name:"file" sep:"none" help:"Your own cases, in place of the built-in ones."`
}

func (c evalCommand) execute(inv project.Invocation) int {
	return runner.Eval(inv, c.Offline, eval.Options{
		CaseNames: c.Files, Split: c.Split, Limit: int(c.Limit), Parallel: int(c.Parallel),
	})
}

type verifyCommand struct {
	Head string `placeholder:"HASH" help:"The hash that the run printed. Only it shows a cut end or a rewritten chain."`
	File string `arg:"" help:"An audit.jsonl."`
}

func (verifyCommand) accepts(*kong.Flag) bool { return false }

func (c verifyCommand) execute(inv project.Invocation) int {
	verified, err := audit.VerifyFile(c.File, c.Head)
	if err != nil {
		return reportError(inv, err)
	}
	fmt.Fprintln(inv.Stdout, verified)
	return report.ExitDone
}

type reportCommand struct {
	Dirs []string `arg:"" name:"dir" sep:"none" help:"Out folders, or folders that hold them."`
}

func (reportCommand) accepts(flag *kong.Flag) bool { return flag.Name == "output-format" }

func (c reportCommand) execute(inv project.Invocation) int {
	format := inv.Flags.OutputFormat
	if !slices.Contains([]string{"", "text", "json"}, format) {
		runner.Complain(inv, fmt.Errorf("--output-format: %q is not valid; use text or json", format))
		return report.ExitUsage
	}
	if err := report.Rebuild(c.Dirs, inv.Stdout, format == "json"); err != nil {
		return reportError(inv, err)
	}
	return report.ExitDone
}

type versionCommand struct{}

func (versionCommand) accepts(*kong.Flag) bool { return false }

func (versionCommand) execute(inv project.Invocation) int {
	fmt.Fprintln(inv.Stdout, "qcr-ci", inv.Version)
	return report.ExitDone
}

// reportError prints err and returns the exit code: a missing path is a usage error, and a bad log or run a failure.
func reportError(inv project.Invocation, err error) int {
	runner.Complain(inv, err)
	if errors.Is(err, fs.ErrNotExist) {
		return report.ExitUsage
	}
	return report.ExitFailed
}

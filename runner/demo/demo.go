// Package demo takes a small embedded project from red to green. The model is scripted;
// the loop, the gate, the sandbox, the tools and the reports are the real ones.
package demo

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner"
	"github.com/qcr-ci/qcr-ci/runner/project"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
	"github.com/qcr-ci/qcr-ci/safety/repo"
)

var (
	//go:embed all:project
	files embed.FS
	//go:embed script.jsonl
	script []byte
)

// Run plays the demo in a temporary checkout, and returns the run's exit code.
func Run(inv project.Invocation) int {
	code, err := setUpAndRun(inv)
	if err != nil {
		runner.Complain(inv, fmt.Errorf("cannot set up the demo: %w", err))
		return report.ExitError
	}
	return code
}

func setUpAndRun(inv project.Invocation) (int, error) {
	steps, err := scripted.Parse(script)
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "qcr-demo-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	tree, err := fs.Sub(files, "project")
	if err != nil {
		return 0, err
	}
	if err := os.CopyFS(dir, tree); err != nil {
		return 0, err
	}
	if err := repo.Create(dir, "fix/tests"); err != nil {
		return 0, err
	}
	flags := &inv.Flags
	flags.Print, flags.Verify, flags.Cwd = "fix the failing tests", "sh test.sh", dir
	flags.Model, flags.BaseURL, flags.Out = "scripted", "http://localhost/v1", cmp.Or(flags.Out, "qcr-out")
	inv.Given = append(inv.Given, "print", "verify", "cwd", "model", "base-url", "out")
	inv.FlagsOnly, inv.Transport = true, scripted.New(steps)
	fmt.Fprintln(inv.Stderr,
		"Demo: the model is scripted, so no key or network is used. The gate, sandbox, tools and log are real.")
	return runner.Run(inv), nil
}

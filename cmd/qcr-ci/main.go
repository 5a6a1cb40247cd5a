// Command qcr-ci is a headless coding agent for CI.
package main

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner"
	"github.com/qcr-ci/qcr-ci/runner/project"
)

// version is set by the release build.
var version string

func main() {
	os.Exit(execute(os.Args[1:], os.Stdout, os.Stderr))
}

func execute(args []string, stdout, stderr io.Writer) (code int) {
	// The runtime exits with 2 on a panic, which here means a usage error.
	defer func() {
		if recovered := recover(); recovered != nil {
			fmt.Fprintf(stderr, "qcr-ci: internal error; please report it\n%s", debug.Stack())
			code = report.ExitError
		}
	}()
	inv := project.Invocation{Version: buildVersion(), Environ: os.Environ(), Stdout: stdout, Stderr: stderr}
	chosen, err := parse(args, &inv)
	if err != nil {
		runner.Complain(inv, fmt.Errorf("%w (see qcr-ci --help)", err))
		return report.ExitUsage
	}
	return chosen.execute(inv)
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "dev"
}

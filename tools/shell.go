package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

const (
	maxCommandBytes = 1 << 20
	defaultTimeout  = 300 // seconds
	exitStopped     = 124 // as from timeout(1)
	exitNotStarted  = 126
)

func shellTool() *Tool {
	return &Tool{
		Name:        call.Shell,
		Description: "Run a bash command in a sandbox. Each call is a new shell in the working folder, with no stdin.",
		params: []param{
			{name: "command", kind: kindString},
			{name: "timeout", kind: kindInteger, optional: true,
				description: fmt.Sprint("Seconds; default ", defaultTimeout)},
			{name: "unconfined", kind: kindBoolean, optional: true,
				description: "Ask to leave the sandbox (docker, git push)"},
		},
		check: checkCommand,
		run:   runShell,
	}
}

func checkCommand(in input) error {
	switch command := in.text("command"); {
	case len(command) > maxCommandBytes:
		return errors.New("the limit for a command is 1 MiB; put the text in a file with WriteFile")
	case strings.Contains(command, "\x00"):
		return errors.New(`a command cannot hold a NUL byte; printf '\0' prints one`)
	default:
		return checkNoPlaceholder(command)
	}
}

func runShell(ctx context.Context, c Call) (Output, error) {
	seconds := cmp.Or(c.args.number("timeout"), defaultTimeout)
	timedOut := fmt.Errorf("timed out after %d s; give a larger timeout, "+
		"or start it with `> FILE 2>&1 &` and read FILE later", seconds)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds)*time.Second, timedOut)
	defer cancel()
	return runCommand(ctx, c.set.env, c.args.text("command"), c.args.flag("unconfined")), nil
}

// RunCommand runs one of the operator's own commands as Shell would, with no timeout of its own.
func RunCommand(ctx context.Context, env Env, line string, unconfined bool) Output {
	return env.finish(runCommand(ctx, env, line, unconfined))
}

func runCommand(ctx context.Context, env Env, line string, unconfined bool) Output {
	output := newCapture(env, line, maxShownBytes)
	command := sandbox.Command{Line: line, Dir: env.Cwd, Unconfined: unconfined, Output: output}
	if unconfined {
		command.Env = env.UnconfinedEnv
	}
	exit, err := env.Sandbox.Run(ctx, command)
	out := Output{
		Text: output.text(), ExitCode: exit.Code, Bytes: output.total, bytesKnown: true, Refusals: exit.Refusals,
	}

	ending := fmt.Sprint("exit code ", exit.Code)
	interrupted := err != nil && ctx.Err() != nil
	// In a list or a pipeline, a later command can hide an earlier one's failure.
	mayHaveFailed := exit.Code != 0 || strings.ContainsAny(line, "|;\n")
	switch {
	case exit.Stopped || interrupted:
		out.ExitCode, ending = exitStopped, fmt.Sprint("stopped: ", context.Cause(ctx))
	case err != nil:
		out.ExitCode, ending = exitNotStarted, "the command could not be run: "+err.Error()
	case !unconfined && mayHaveFailed:
		out.Refusals = append(out.Refusals, env.Sandbox.Explain(out.Text)...)
	}
	if out.Text != "" && !strings.HasSuffix(out.Text, "\n") {
		out.Text += "\n"
	}
	out.Text += "[" + ending + "]"
	for _, refusal := range out.Refusals {
		out.Text += "\n[" + refusal + "]"
	}
	return out
}

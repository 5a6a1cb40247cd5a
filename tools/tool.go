// Package tools holds what the agent can do. A call is first prepared, which validates it and
// gives the input that the gate judges, and only then run.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// Env is the run that the tools work in.
type Env struct {
	Cwd      string
	Limits   *sandbox.Limits
	Sandbox  *sandbox.Sandbox
	Secrets  *secrets.Set
	ReadOnly bool
	// ResultBytes, if set, shortens pages and output for a model with a small context window.
	ResultBytes int
	// UnconfinedEnv is added to the variables of an unconfined command.
	UnconfinedEnv []string
	// Dial connects WebFetch to a host, by the way out that commands take.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// DeniesHost returns the pattern that forbids a host, if one does.
	DeniesHost func(host string) (pattern string, denied bool)
	// Delegate runs a subagent. If it is nil, there is no Agent tool.
	Delegate func(ctx context.Context, prompt string) (string, error)
}

// Tool is one thing that the model can call. Package call says how the gate treats each tool.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
	// Remote marks a tool whose results come from the web or an MCP server.
	Remote bool

	// params gives the schema and the checks. A tool that brings its own Schema takes any fields.
	params []param
	// deferred keeps the tool out of requests until ToolSearch has found it.
	deferred bool
	// noFollow makes a path that ends in a symbolic link mean the link, not its target.
	noFollow bool
	// check, if set, refuses or rewrites the input before the gate sees it.
	check func(input) error
	run   func(context.Context, Call) (Output, error)
}

// Mutates reports whether the tool's calls may change the checkout.
func (t *Tool) Mutates() bool { return call.NatureOf(t.Name).Mutates() }

// Call is a valid call, ready to be judged and run.
type Call struct {
	Tool *Tool
	// Input is canonical JSON: what the gate reads here is exactly what runs.
	Input json.RawMessage

	set  *Set
	args input
	// path is where the "path" argument led when the call was prepared.
	path string
}

// Output is the result of a call.
type Output struct {
	// Text is for the model. It is redacted first, then cut.
	Text string
	// ExitCode is a command's own, and 1 for any other call that failed.
	ExitCode int
	// Bytes is the size of the result before it was cut.
	Bytes  int64
	GaveUp bool
	// Refusals says what the sandbox kept a command from doing.
	Refusals []string
	// bytesKnown says that Bytes is right even at zero, as for a silent command.
	bytesKnown bool
}

// Run carries the call out. A failure is a result too, worded so that the model can recover.
func (c Call) Run(ctx context.Context) Output {
	out, err := Output{}, context.Cause(ctx)
	if err == nil && c.path != "" && c.path != c.resolvePath() {
		err = fmt.Errorf("%s has led somewhere else since the call was checked; try again", c.args.text("path"))
	}
	switch {
	case err != nil:
	case c.Tool.Mutates():
		out, err = c.Tool.run(ctx, c)
	default:
		out, err = runWithTimeout(ctx, readTimeout, func(ctx context.Context) (Output, error) {
			return c.Tool.run(ctx, c)
		})
	}
	if err != nil {
		out = Output{Text: "Error: " + err.Error(), ExitCode: 1}
	}
	return c.set.env.finish(out)
}

// readTimeout is the deadline of a call that changes nothing.
const readTimeout = 2 * time.Minute

// runWithTimeout returns in time even if work cannot be stopped, as when it is blocked on a dead network
// mount or a full pipe. A panic in work, which a library may raise on odd input, is an error.
func runWithTimeout(
	ctx context.Context, limit time.Duration, work func(context.Context) (Output, error),
) (Output, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("timed out after %v", limit))
	defer cancel()
	var out Output
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if problem := recover(); problem != nil {
				err = fmt.Errorf("internal error: %v", problem)
			}
			done <- err
		}()
		out, err = work(ctx)
	}()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return out, err
		}
	case <-ctx.Done():
	}
	return Output{}, context.Cause(ctx)
}

// finish redacts a result, makes it valid text and cuts it to size. Every result passes through it.
func (env Env) finish(out Output) Output {
	const maxResultBytes = pageBytes + 4<<10 // room for a note after a full page
	if out.Bytes == 0 && !out.bytesKnown {
		out.Bytes = int64(len(out.Text))
	}
	text := strings.ReplaceAll(strings.ToValidUTF8(env.Secrets.Redact(out.Text), "\ufffd"), "\x00", "␀")
	out.Text = clip.ForModel(text, maxResultBytes)
	return out
}

func textOutput(format string, values ...any) (Output, error) {
	return Output{Text: fmt.Sprintf(format, values...)}, nil
}

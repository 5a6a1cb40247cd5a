package tools

import (
	"context"
	"time"

	"github.com/qcr-ci/qcr-ci/tools/mcp"
)

const mcpCallTimeout = 5 * time.Minute

// mcpTool offers a server's tool to the agent. It counts as mutating even if the server marks it read-only.
func mcpTool(remote *mcp.Tool) *Tool {
	run := func(ctx context.Context, c Call) (Output, error) {
		text, failed, err := remote.Call(ctx, c.Input)
		if err != nil {
			return Output{}, err
		}
		if failed {
			text = "Error: " + text
		}
		out := c.set.env.captureText(remote.Name+string(c.Input), text)
		if failed {
			out.ExitCode = 1
		}
		return out, nil
	}
	return &Tool{
		Name:        remote.Name,
		Description: remote.Description,
		Schema:      remote.Schema,
		Remote:      true,
		deferred:    true,
		check: func(in input) error {
			canonical := in.canonical(nil)
			if err := checkNoPlaceholder(string(canonical)); err != nil {
				return err
			}
			return remote.Check(canonical)
		},
		run: func(ctx context.Context, c Call) (Output, error) {
			return runWithTimeout(ctx, mcpCallTimeout, func(ctx context.Context) (Output, error) { return run(ctx, c) })
		},
	}
}

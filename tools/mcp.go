package tools

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/strictjson"
)

const (
	mcpPrefix      = "mcp__"
	mcpCallTimeout = 5 * time.Minute
)

// mcpTool takes every tool for one that changes things, whatever its server says.
func mcpTool(connection *mcpConnection, listed *mcp.Tool, taken map[string]bool) *Tool {
	schema := objectSchema(listed.InputSchema)
	return &Tool{
		Name:        mcpToolName(connection.server.name, listed.Name, taken),
		Description: listed.Description,
		Schema:      schema,
		Remote:      true,
		onRequest:   true,
		check:       func(in input) error { return checkMCPInput(schema, in) },
		run: func(ctx context.Context, c Call) (Output, error) {
			return within(ctx, mcpCallTimeout, func(ctx context.Context) (Output, error) { return connection.call(ctx, listed.Name, c) })
		},
	}
}

// mcpToolName keeps to what every model API accepts: 64 letters, digits, _ and -. A name that is
// too long or already taken ends in a hash.
func mcpToolName(server, tool string, taken map[string]bool) string {
	const longest, hashLength = 64, 8
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, call.MCPPrefix+server+"__"+tool)
	stem := name[:min(len(name), longest-hashLength-1)]
	for n := 0; len(name) > longest || taken[name]; n++ {
		sum := sha256.Sum256(fmt.Appendln(nil, server, tool, n))
		name = fmt.Sprintf("%s_%x", stem, sum[:hashLength/2])
	}
	taken[name] = true
	return name
}

// objectSchema adds what model APIs insist on, and drops the one key that some refuse.
func objectSchema(given any) json.RawMessage {
	schema, _ := given.(map[string]any)
	if schema == nil {
		schema = map[string]any{}
	}
	schema["type"] = "object"
	if schema["properties"] == nil {
		schema["properties"] = map[string]any{}
	}
	delete(schema, "$schema")
	return strictjson.Append(nil, schema)
}

// checkMCPInput leaves the checking to the server if its schema cannot be used.
func checkMCPInput(rawSchema json.RawMessage, in input) error {
	canonical := in.canonical(nil)
	if err := refusePlaceholder(string(canonical)); err != nil {
		return err
	}
	var schema jsonschema.Schema
	var value any
	if json.Unmarshal(rawSchema, &schema) != nil || json.Unmarshal(canonical, &value) != nil {
		return nil
	}
	if resolved, unusable := schema.Resolve(nil); unusable == nil {
		if err := resolved.Validate(value); err != nil {
			return fmt.Errorf("%w; the schema is %s", err, rawSchema)
		}
	}
	return nil
}

func (c *mcpConnection) call(ctx context.Context, name string, call Call) (Output, error) {
	result, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: call.Input})
	if err != nil {
		return Output{}, fmt.Errorf("MCP server %q: %w%s", c.server.name, err, c.stderr.lastLines())
	}
	text := resultText(result)
	if result.IsError {
		text = "Error: " + text
	}
	out := call.set.env.page(call.Tool.Name+string(call.Input), text)
	if result.IsError {
		out.ExitCode = 1
	}
	return out, nil
}

func resultText(result *mcp.CallToolResult) string {
	notShown := func(mimeType string, data []byte) string {
		return fmt.Sprintf("[%d bytes of %s, not shown]", len(data), mimeType)
	}
	var parts []string
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, content.Text)
		case *mcp.ImageContent:
			parts = append(parts, notShown(content.MIMEType, content.Data))
		case *mcp.AudioContent:
			parts = append(parts, notShown(content.MIMEType, content.Data))
		case *mcp.ResourceLink:
			parts = append(parts, fmt.Sprintf("[%s](%s)", content.Name, content.URI))
		case *mcp.EmbeddedResource:
			if resource := content.Resource; resource != nil && resource.Blob != nil {
				parts = append(parts, notShown(resource.MIMEType, resource.Blob))
			} else if resource != nil {
				parts = append(parts, resource.Text)
			}
		}
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, "\n")
	case result.StructuredContent != nil:
		return string(strictjson.Append(nil, result.StructuredContent))
	}
	return "[no content]"
}

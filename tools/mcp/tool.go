package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/strictjson"
)

// Tool is one tool of a server.
type Tool struct {
	// Name is the one that the model calls, and that patterns match: mcp__SERVER__TOOL.
	Name, Description string
	Schema            json.RawMessage

	connection *connection
	// listedName is the server's own name for the tool.
	listedName string
}

func newTool(c *connection, listed *sdk.Tool, taken map[string]bool) *Tool {
	return &Tool{
		Name: toolName(c.server.name, listed.Name, taken), Description: listed.Description,
		Schema: objectSchema(listed.InputSchema), connection: c, listedName: listed.Name,
	}
}

// Check validates a call's input. If the server's schema cannot be used, it leaves that to the server.
func (t *Tool) Check(input json.RawMessage) error {
	var schema jsonschema.Schema
	var value any
	if json.Unmarshal(t.Schema, &schema) != nil || json.Unmarshal(input, &value) != nil {
		return nil
	}
	if resolved, unusable := schema.Resolve(nil); unusable == nil {
		if err := resolved.Validate(value); err != nil {
			return fmt.Errorf("%w; the schema is %s", err, t.Schema)
		}
	}
	return nil
}

// Call returns the tool's result as text, and whether the tool says that it failed. An error means that
// the server gave no result. Neither the text nor the error is redacted.
func (t *Tool) Call(ctx context.Context, input json.RawMessage) (text string, failed bool, err error) {
	c := t.connection
	result, err := c.session.CallTool(ctx, &sdk.CallToolParams{Name: t.listedName, Arguments: input})
	if err != nil {
		return "", false, fmt.Errorf("MCP server %q: %w%s", c.server.name, err, c.stderr.lastLines())
	}
	return resultText(result), result.IsError, nil
}

// toolName keeps to what every model API accepts: 64 letters, digits, _ and -. A name that is
// too long or already taken ends in a hash.
func toolName(server, tool string, taken map[string]bool) string {
	const maxLength, hashLength = 64, 8
	name := strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9', r == '-':
			return r
		}
		return '_'
	}, call.MCPPrefix+server+"__"+tool)
	stem := name[:min(len(name), maxLength-hashLength-1)]
	for n := 0; len(name) > maxLength || taken[name]; n++ {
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

func resultText(result *sdk.CallToolResult) string {
	notShown := func(mimeType string, data []byte) string {
		return fmt.Sprintf("[%d bytes of %s, not shown]", len(data), mimeType)
	}
	var parts []string
	for _, content := range result.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, content.Text)
		case *sdk.ImageContent:
			parts = append(parts, notShown(content.MIMEType, content.Data))
		case *sdk.AudioContent:
			parts = append(parts, notShown(content.MIMEType, content.Data))
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[%s](%s)", content.Name, content.URI))
		case *sdk.EmbeddedResource:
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

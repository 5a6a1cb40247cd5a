package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/tidwall/gjson"
)

// envelope is a request without its conversation: the options, the system prompt and the tools.
// It seldom changes between turns, so it is encoded once and reused. It is read-only after that.
type envelope struct {
	// What the wire encodes.
	envelopeKey
	model   string
	profile *profile
	// system and tools have been through redact, which the messages need too.
	system string
	tools  []ToolSpec
	redact func(string) string
	// rawTools are the tools as the request gave them.
	rawTools []ToolSpec

	// What the wire chose.
	sent extras
	// tokenCap is the cap that the request holds, or 0.
	tokenCap int64
	// breakpointAfterLast asks for a cache breakpoint on the last message.
	breakpointAfterLast bool

	// head and tail are the encoded envelope, split at the end of its list of messages.
	head, tail []byte
}

// envelopeKey is all that can differ between the envelopes of one client, apart from the tools.
type envelopeKey struct {
	rawSystem    string
	maxTokens    int
	quick        bool
	redacted     bool
	alwaysThinks bool
	refused      extras
}

// envelopeFor returns a request's envelope, without the refused extras.
// The client keeps the latest one for each purpose.
func (c *Client) envelopeFor(request Request, refused extras) (*envelope, error) {
	key := envelopeKey{
		rawSystem: request.System, maxTokens: request.MaxTokens, quick: request.Quick, redacted: request.Redacted,
		alwaysThinks: c.alwaysThinks.Load(), refused: refused,
	}
	if latest, found := c.envelopes.Load(request.Purpose); found {
		e := latest.(*envelope)
		if e.envelopeKey == key && slices.EqualFunc(e.rawTools, request.Tools, sameTool) {
			return e, nil
		}
	}
	e := &envelope{
		envelopeKey: key, model: c.config.Model, profile: c.profile,
		redact: c.config.Redact, rawTools: slices.Clone(request.Tools),
	}
	if e.redact == nil || request.Redacted {
		e.redact = func(text string) string { return text }
	}
	e.system = e.redact(request.System)
	for _, tool := range request.Tools {
		tool.Description = e.redact(tool.Description) // An MCP server writes its own.
		e.tools = append(e.tools, tool)
	}
	if err := e.encode(c.wire); err != nil {
		return nil, err
	}
	c.envelopes.Store(request.Purpose, e)
	return e, nil
}

func sameTool(a, b ToolSpec) bool {
	return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
}

func (e *envelope) encode(w wire) error {
	for _, tool := range e.tools {
		if err := json.Compact(new(bytes.Buffer), tool.parameters()); err != nil {
			return fmt.Errorf("the schema of tool %s is not JSON: %w", tool.Name, err)
		}
	}
	params, name := w.envelopeParams(e)
	encoded, err := params.MarshalJSON()
	if err != nil {
		return fmt.Errorf("encode the request: %w", err)
	}
	list := gjson.GetBytes(encoded, name)
	end := list.Index + len(list.Raw) - len("]")
	e.head, e.tail = encoded[:end], encoded[end:]
	return nil
}

// wrap returns the request's body: the envelope, with encoded entries appended to its list of messages.
// It copies the history once. The SDK would walk all of it on each turn, and sjson would copy it twice.
func (e *envelope) wrap(entries [][]byte) []byte {
	size := len(e.head) + len(e.tail)
	for _, entry := range entries {
		size += len(",") + len(entry)
	}
	body := append(make([]byte, 0, size), e.head...)
	for _, entry := range entries {
		if body[len(body)-1] != '[' {
			body = append(body, ',')
		}
		body = append(body, entry...)
	}
	return append(body, e.tail...)
}

// isConversation tells an agent's turn, which the next request will extend, from a single question.
func (e *envelope) isConversation() bool { return len(e.tools) > 0 }

// promptCacheKey steers requests that share a system prompt to the same cache at OpenAI.
func (e *envelope) promptCacheKey() string {
	return fmt.Sprintf("qcr-%08x", crc32.ChecksumIEEE([]byte(e.system)))
}

// parameters returns the tool's schema, or one for no arguments if it has none.
func (tool ToolSpec) parameters() json.RawMessage {
	if len(tool.Schema) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tool.Schema
}

package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// body builds JSON by appending, so that a turn costs one copy of the history
// instead of a fresh encoding of it.
type body struct {
	bytes.Buffer
	refused, sent extras
	// tokenCap is the cap that the request holds, or 0.
	tokenCap int
}

// raw appends fragments of JSON.
func (b *body) raw(fragments ...string) {
	for _, fragment := range fragments {
		b.WriteString(fragment)
	}
}

// text appends a fragment of JSON, then a string.
func (b *body) text(before, value string) {
	b.WriteString(before)
	encoder := json.NewEncoder(b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // A string always encodes.
	b.Truncate(b.Len() - len("\n"))
}

// nextItem appends a comma unless a list has only just begun.
func (b *body) nextItem() {
	if n := b.Len(); n > 0 && b.Bytes()[n-1] != '[' {
		b.WriteByte(',')
	}
}

// otherMembers ends an object with the members of another, except those already written.
func (b *body) otherMembers(object gjson.Result, written ...string) {
	for name, value := range object.ForEach {
		if !slices.Contains(written, name.Str) {
			b.raw(",", name.Raw, ":", value.Raw)
		}
	}
	b.raw("}")
}

// toolFields appends the members that describe a tool in both APIs.
func (b *body) toolFields(tool ToolSpec) error {
	b.text(`"name":`, tool.Name)
	b.text(`,"description":`, tool.Description)
	b.raw(`,"parameters":`)
	if len(tool.Schema) == 0 {
		b.raw(`{"type":"object","properties":{}}`)
	} else if err := json.Compact(&b.Buffer, tool.Schema); err != nil {
		return fmt.Errorf("the schema of tool %s is not JSON: %w", tool.Name, err)
	}
	return nil
}

// cacheKey steers requests that share a prompt to the same cache at OpenAI.
func (b *body) cacheKey(system string) {
	fmt.Fprintf(b, `,"prompt_cache_key":"qcr-%08x"`, crc32.ChecksumIEEE([]byte(system)))
}

// encode returns a request's JSON, without the refused extras.
func (c *Client) encode(request Request, refused extras) (*body, error) {
	size := len(request.System) + 512*(1+len(request.Tools))
	for _, message := range request.Messages {
		size += len(c.encoded(message)) + 1
	}
	b := &body{refused: refused}
	b.Grow(size)
	b.text(`{"model":`, c.config.Model)
	b.raw(`,"stream":true`)
	if request.Quick && c.profile.takesTemperature && b.use(extraTemperature) {
		// Otherwise a verdict is drawn by lot, and asking again can overturn a denial.
		b.raw(`,"temperature":0`)
	}
	write := c.writeChatRequest
	if c.api == responsesAPI {
		write = c.writeResponsesRequest
	}
	err := write(b, request)
	b.raw("}")
	return b, err
}

// encoded returns a message's JSON, which is made once.
func (c *Client) encoded(message *Message) []byte {
	if cached := message.encoded[c.api].Load(); cached != nil {
		return *cached
	}
	var b body
	if c.api == responsesAPI {
		b.responsesMessage(message)
	} else {
		b.chatMessage(message)
	}
	encoded := b.Bytes()
	message.encoded[c.api].Store(&encoded)
	return encoded
}

// content is the text to send for a message. Several servers refuse an empty one.
func (m *Message) content() string {
	if len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" {
		return "(empty)"
	}
	return m.Text
}

// forHistory mends what would make a server refuse every later request that holds the call.
func (call ToolCall) forHistory() ToolCall {
	if !isObject(call.Arguments) {
		call.Arguments = "{}"
	}
	if call.Name == "" {
		call.Name = "unnamed"
	}
	return call
}

func isObject(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") && json.Valid([]byte(text))
}

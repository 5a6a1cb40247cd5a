package model

import (
	"encoding/json"
	"fmt"
	"strings"
)

// echo is what a server wants back with a message of its own, such as its reasoning.
// Each wire has its own type, and ignores the others.
type echo interface {
	// redacted returns the echo with any text of the answer redacted. Reasoning and
	// signatures must stay as they are, or the server refuses them.
	redacted(redact func(string) string) echo
}

// encodedMessage is a message as one client sends it. Another client may have another
// API or other secrets, and so must not reuse it.
type encodedMessage struct {
	client   *Client
	redacted *Message
	entries  [][]byte
}

// encodeBody returns the body of a request. It redacts and encodes only the messages that are new to the client.
func (c *Client) encodeBody(e *envelope, messages []*Message) ([]byte, error) {
	entries := make([][]byte, 0, len(messages))
	for i, message := range messages {
		encoded, err := c.encodeMessage(e, message, e.breakpointAfterLast && i == len(messages)-1)
		if err != nil {
			return nil, fmt.Errorf("encode message %d: %w", i+1, err)
		}
		entries = append(entries, encoded...)
	}
	return e.wrap(entries), nil
}

func (c *Client) encodeMessage(e *envelope, message *Message, breakpoint bool) (_ [][]byte, err error) {
	cached := message.encoded.Load()
	if cached == nil || cached.client != c {
		cached = &encodedMessage{client: c, redacted: message.redacted(e.redact)}
		if cached.entries, err = marshalEach(c.wire.messageParams(cached.redacted, false)); err != nil {
			return nil, err
		}
		message.encoded.Store(cached)
	}
	if breakpoint {
		// The breakpoint moves on with the next turn, so this form is not kept.
		return marshalEach(c.wire.messageParams(cached.redacted, true))
	}
	return cached.entries, nil
}

// redacted returns a copy of the message with its text and its calls' arguments redacted.
func (m *Message) redacted(redact func(string) string) *Message {
	clean := &Message{Role: m.Role, Text: redact(m.Text), CallID: m.CallID}
	for _, call := range m.Calls {
		call.Arguments = redact(call.Arguments)
		clean.Calls = append(clean.Calls, call)
	}
	if m.echo != nil {
		clean.echo = m.echo.redacted(redact)
	}
	return clean
}

// content is the text to send for a message. Several servers refuse an empty one.
func (m *Message) content() string {
	if len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" {
		return "(empty)"
	}
	return m.Text
}

// repaired replaces what would make a server refuse every later request that holds the call.
func (call ToolCall) repaired() ToolCall {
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

package model

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// writeResponsesRequest is stateless: the server stores nothing, and gets every item back.
func (c *Client) writeResponsesRequest(b *body, request Request) error {
	conversation := len(request.Tools) > 0
	b.raw(`,"store":false`)
	if conversation && b.use(extraEncryptedReasoning) {
		b.raw(`,"include":["reasoning.encrypted_content"]`)
	}
	if request.Quick {
		b.turnThinkingDown(reasonings)
	}
	if b.tokenCap = c.tokenCap(request, b); b.tokenCap > 0 {
		fmt.Fprintf(b, `,"max_output_tokens":%d`, b.tokenCap)
	}
	caching := c.profile.openAI && b.use(extraCaching)
	if caching {
		b.cacheKey(request.System)
	}
	switch {
	case request.System == "":
		b.raw(`,"input":[`)
	case caching && !conversation:
		// The implicit breakpoint is the latest message, which a lone question never repeats.
		b.text(`,"input":[{"role":"developer","content":[{"type":"input_text","text":`, request.System)
		b.raw(",", openAIBreakpoint, "}]}")
	default:
		b.text(`,"instructions":`, request.System)
		b.raw(`,"input":[`)
	}
	for _, message := range request.Messages {
		b.nextItem()
		b.Write(c.encoded(message))
	}
	b.raw("]")
	if !conversation {
		return nil
	}
	b.raw(`,"tools":[`)
	for _, tool := range request.Tools {
		b.nextItem()
		// Strict mode, the default here, would make every optional argument required.
		b.raw(`{"type":"function","strict":false,`)
		if err := b.toolFields(tool); err != nil {
			return err
		}
		b.raw("}")
	}
	b.raw("]")
	return nil
}

// responsesMessage appends the one or more items that a message becomes.
func (b *body) responsesMessage(message *Message) {
	if len(message.items) > 0 {
		b.receivedItems(message)
		return
	}
	text := message.content()
	switch {
	case message.Role == Tool:
		b.text(`{"type":"function_call_output","call_id":`, message.CallID)
		b.text(`,"output":`, text)
		b.raw("}")
	case text != "":
		b.text(`{"type":"message","role":`, string(message.Role))
		b.text(`,"content":`, text)
		b.raw("}")
	}
	for _, call := range message.Calls {
		b.responsesCall(call.forHistory(), "")
	}
}

// receivedItems appends a reply's items as they came, but for calls that have changed since.
func (b *body) receivedItems(message *Message) {
	calls := message.Calls
	for _, item := range message.items {
		if item.Get("type").Str == "function_call" {
			call := calls[0].forHistory()
			if calls = calls[1:]; call != callIn(item) {
				b.responsesCall(call, item.Get("id").Str)
				continue
			}
		}
		b.nextItem()
		b.raw(item.Raw)
	}
}

// rewriteItem applies edit to a message item's text.
func rewriteItem(item gjson.Result, edit func(string) string) gjson.Result {
	text := contentOf(item, "text")
	edited := edit(text)
	if edited == text {
		return item
	}
	var b body
	b.text(`{"content":[{"type":"output_text","annotations":[],"text":`, edited)
	b.raw("}]")
	b.otherMembers(item, "content")
	return gjson.Parse(b.String())
}

// responsesCall appends a call. The item's own ID, if any, ties it to the reasoning before it.
func (b *body) responsesCall(call ToolCall, itemID string) {
	b.nextItem()
	b.text(`{"type":"function_call","call_id":`, call.ID)
	if itemID != "" {
		b.text(`,"id":`, itemID)
	}
	b.text(`,"name":`, call.Name)
	b.text(`,"arguments":`, call.Arguments)
	b.raw("}")
}

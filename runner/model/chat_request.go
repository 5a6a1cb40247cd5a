package model

import (
	"fmt"
	"strings"
)

const (
	openAIBreakpoint = `"prompt_cache_breakpoint":{"mode":"explicit"}`
	claudeBreakpoint = `"cache_control":{"type":"ephemeral"}`
)

// chatEcho is what a server wants back with its own message.
type chatEcho struct {
	// fields are JSON members of the message, each after a comma.
	fields string
	// signatures holds each call's extra_content, by position.
	signatures []string
}

func (c *Client) writeChatRequest(b *body, request Request) error {
	if b.use(extraStreamUsage) {
		b.raw(`,"stream_options":{"include_usage":true}`)
	}
	if request.Quick {
		b.turnThinkingDown(c.profile.quick)
	}
	if b.tokenCap = c.tokenCap(request, b); b.tokenCap > 0 {
		// Several servers silently ignore the newer name, and OpenAI refuses the older.
		name := "max_completion_tokens"
		if !c.profile.openAI && b.use(extraMaxTokens) {
			name = "max_tokens"
		}
		fmt.Fprintf(b, `,%q:%d`, name, b.tokenCap)
	}
	c.writeChatMessages(b, request)
	if len(request.Tools) == 0 {
		return nil
	}
	b.raw(`,"tools":[`)
	for _, tool := range request.Tools {
		b.nextItem()
		b.raw(`{"type":"function","function":{`)
		if err := b.toolFields(tool); err != nil {
			return err
		}
		b.raw("}}")
	}
	b.raw("]")
	return nil
}

// writeChatMessages also marks where a cache may end: after the fixed prompt, and for
// Claude, which caches only on request, after the latest message of a conversation.
func (c *Client) writeChatMessages(b *body, request Request) {
	conversation := len(request.Tools) > 0
	var afterSystem, afterLast string
	switch {
	case c.profile.openAI && b.use(extraCaching):
		b.cacheKey(request.System)
		if !conversation {
			afterSystem = openAIBreakpoint
		}
	case c.profile.relaysCacheControl && strings.Contains(strings.ToLower(c.config.Model), "claude") && b.use(extraCaching):
		afterSystem = claudeBreakpoint
		if conversation {
			afterLast = claudeBreakpoint
		}
	}
	b.raw(`,"messages":[`)
	if request.System != "" {
		b.chatText(&Message{Role: "system", Text: request.System}, afterSystem)
	}
	for i, message := range request.Messages {
		b.nextItem()
		if afterLast != "" && i == len(request.Messages)-1 && message.Role != Assistant {
			b.chatText(message, afterLast)
		} else {
			b.Write(c.encoded(message))
		}
	}
	b.raw("]")
}

// chatText appends a message that has no calls, with a cache breakpoint if one is given.
func (b *body) chatText(message *Message, breakpoint string) {
	b.text(`{"role":`, string(message.Role))
	if message.Role == Tool {
		b.text(`,"tool_call_id":`, message.CallID)
	}
	if breakpoint == "" {
		b.text(`,"content":`, message.content())
	} else {
		b.text(`,"content":[{"type":"text","text":`, message.content())
		b.raw(",", breakpoint, "}]")
	}
	b.raw("}")
}

func (b *body) chatMessage(message *Message) {
	if message.Role != Assistant {
		b.chatText(message, "")
		return
	}
	echo := message.echo
	b.raw(`{"role":"assistant"`, echo.fields)
	if text := message.content(); strings.TrimSpace(text) != "" {
		b.text(`,"content":`, text)
	} else {
		b.raw(`,"content":null`)
	}
	if len(message.Calls) > 0 {
		b.raw(`,"tool_calls":[`)
		for i, call := range message.Calls {
			call = call.forHistory()
			b.nextItem()
			b.text(`{"id":`, call.ID)
			b.text(`,"type":"function","function":{"name":`, call.Name)
			b.text(`,"arguments":`, call.Arguments)
			b.raw("}")
			if i < len(echo.signatures) && echo.signatures[i] != "" {
				b.raw(`,"extra_content":`, echo.signatures[i])
			}
			b.raw("}")
		}
		b.raw("]")
	}
	b.raw("}")
}

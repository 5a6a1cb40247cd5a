package model

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// responsesParser reads the Responses API. Deltas only show progress; the reply is
// its finished items, which alone hold encrypted reasoning and each message's phase.
type responsesParser struct {
	*partialReply
	tokenCap int64
	items    []gjson.Result
}

func (responsesWire) newParser(reply *partialReply, e *envelope) parser {
	return &responsesParser{partialReply: reply, tokenCap: e.tokenCap}
}

func (p *responsesParser) add(event gjson.Result) *failure {
	switch kind := event.Get("type").Str; kind {
	case "response.output_text.delta":
		p.append(&p.text, event.Get("delta").Str)
	case "response.output_item.added":
		p.received++
	case "response.output_item.done":
		p.received++
		p.items = append(p.items, event.Get("item"))
	case "response.completed", "response.incomplete", "response.failed":
		return p.finish(event.Get("response"), strings.TrimPrefix(kind, "response."))
	case "":
		if event.Get("output").IsArray() {
			return p.finish(event, "completed")
		}
	default:
		p.received += len(event.Get("delta").Str)
	}
	if len(p.items) > maxCalls {
		return tooManyCalls()
	}
	return nil
}

// finish takes the final response. Its own status overrides the one that its event implies.
func (p *responsesParser) finish(response gjson.Result, status string) *failure {
	if failed := errorIn(response); failed != nil {
		return failed
	}
	if stated := response.Get("status").Str; stated != "" && status == "completed" {
		status = stated
	}
	switch {
	case response.Get("incomplete_details.reason").Str == "content_filter":
		return filtered()
	case status == "incomplete":
		p.cutOff = true
	case status != "completed":
		return abortedByServer(status)
	}
	if output := response.Get("output").Array(); len(output) > len(p.items) {
		p.items = output
	}
	p.items = slices.DeleteFunc(p.items, func(item gjson.Result) bool { return !item.IsObject() })
	if len(p.items) > maxCalls {
		return tooManyCalls()
	}
	p.readUsage(response.Get("usage"))
	// llama.cpp calls a reply completed even when the cap has ended it.
	if p.tokenCap > 0 && p.usage.Output == p.tokenCap {
		p.cutOff = true
	}
	p.readItems()
	p.finished, p.closed = true, true
	return nil
}

// readItems replaces the streamed text with that of the finished messages, if they have any.
func (p *responsesParser) readItems() {
	var texts []string
	size := 0
	for _, item := range p.items {
		switch item.Get("type").Str {
		case "reasoning":
			p.hasReasoning = true
		case "function_call":
			p.cutOff = p.cutOff || item.Get("status").Str == "incomplete"
			size += len(callIn(item).Arguments)
		case "message":
			p.refusal.WriteString(joinContent(item, "refusal"))
			if item.Get("phase").Str == "final_answer" {
				texts = nil // What came before was commentary.
			}
			if text := joinContent(item, "text"); text != "" {
				texts = append(texts, text)
			}
		}
	}
	if len(texts) > 0 {
		p.text.Reset()
		p.text.WriteString(strings.Join(texts, "\n\n"))
	}
	p.received = max(p.received, size+p.text.Len())
}

func (p *responsesParser) message() *Message {
	message := &Message{Role: Assistant, Text: p.answer()}
	if p.cutOff {
		return message
	}
	var echo responsesEcho
	for _, item := range p.items {
		echo = append(echo, outputItem{received: item})
		if item.Get("type").Str == "function_call" {
			message.Calls = append(message.Calls, callIn(item))
		}
	}
	normalizeCalls(message.Calls)
	// A server refuses reasoning that nothing follows.
	for len(echo) > 0 && echo[len(echo)-1].received.Get("type").Str == "reasoning" {
		echo = echo[:len(echo)-1]
	}
	message.echo = echo
	return message
}

// joinContent joins one member of all the parts of a message item.
func joinContent(item gjson.Result, member string) string {
	var joined strings.Builder
	for _, part := range item.Get("content").Array() {
		joined.WriteString(part.Get(member).Str)
	}
	return joined.String()
}

func callIn(item gjson.Result) ToolCall {
	return ToolCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: item.Get("arguments").String()}
}

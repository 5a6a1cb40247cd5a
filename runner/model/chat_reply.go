package model

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// chatParser reads Chat Completions. The SDK's accumulator does not work here: it merges
// calls that lack an index, sums repeated usage and drops every reasoning field.
type chatParser struct {
	*partialReply
	needsReasoning bool
	calls          []*partialCall
	reasoning      reasoning
	// signature is extra_content that came beside the calls instead of inside one.
	signature string
}

func (chatWire) newParser(reply *partialReply, e *envelope) parser {
	return &chatParser{partialReply: reply, needsReasoning: e.profile.needsReasoning}
}

type partialCall struct {
	// index is the server's, as written; some servers send none.
	index, id, name, signature string
	arguments                  strings.Builder
}

func (p *chatParser) add(chunk gjson.Result) *failure {
	p.readUsage(chunk.Get("usage"))
	choice := chunk.Get("choices.0")
	if failed := errorIn(choice); failed != nil {
		return failed
	}
	delta := choice.Get("delta")
	whole := !delta.Exists() && choice.Get("message").IsObject() && p.received == 0
	if whole {
		delta = choice.Get("message")
		p.finished = true
	}
	for name, value := range delta.ForEach {
		switch name.Str {
		case "content":
			p.addContent(value)
		case "refusal":
			p.append(&p.refusal, value.Str)
		case "tool_calls":
			for _, call := range value.Array() {
				if p.addCall(call, whole); len(p.calls) > maxCalls {
					return tooManyCalls()
				}
			}
		case "extra_content":
			p.signature = cmp.Or(rawObject(value), p.signature)
		default:
			if size := p.reasoning.add(name.Str, value); size > 0 {
				p.received += size
				p.hasReasoning = true
			}
		}
	}
	return p.finish(choice.Get("finish_reason").Str)
}

// addContent takes a string or a list of parts.
func (p *chatParser) addContent(content gjson.Result) {
	p.append(&p.text, content.Str)
	if content.IsArray() {
		for _, part := range content.Array() {
			p.append(&p.text, part.Get("text").Str)
		}
	}
}

// finish notes why the reply ended. Whether it has calls is never taken from the reason.
func (p *chatParser) finish(reason string) *failure {
	switch strings.ToLower(reason) {
	case "":
		return nil
	case "content_filter", "refusal", "safety":
		return filtered()
	case "error", "abort", "network_error", "insufficient_system_resource", "malformed_function_call":
		return abortedByServer(reason)
	case "length", "max_tokens", "model_length", "model_context_window_exceeded":
		p.cutOff = true
	}
	p.finished = true
	return nil
}

// addCall takes a piece of a call, or a whole one.
func (p *chatParser) addCall(delta gjson.Result, whole bool) {
	index, id := delta.Get("index"), delta.Get("id").Str
	function := delta.Get("function")
	name, arguments := function.Get("name").Str, function.Get("arguments").String()
	call := p.lastCall(index.String(), id)
	if whole || call == nil || call.endsBefore(index.String(), id, name, arguments) {
		call = &partialCall{index: index.String()}
		p.calls = append(p.calls, call)
	}
	call.id = cmp.Or(call.id, id)
	if name != call.name {
		call.name += name
		p.received += len(name)
	}
	call.signature = cmp.Or(rawObject(delta.Get("extra_content")), call.signature)
	p.append(&call.arguments, arguments)
}

// lastCall finds the call that a delta would continue: by index and ID, else by index alone.
func (p *chatParser) lastCall(index, id string) (found *partialCall) {
	for i := len(p.calls) - 1; i >= 0; i-- {
		call := p.calls[i]
		if index != "" && call.index != index {
			continue
		}
		if id == "" || call.id == id {
			return call
		}
		found = cmp.Or(found, call)
	}
	return found
}

// endsBefore reports whether a delta starts another call instead of continuing this one.
func (call *partialCall) endsBefore(index, id, name, arguments string) bool {
	newID := id != "" && call.id != "" && id != call.id
	switch {
	case name == "":
		// Some servers put a fresh ID on every piece of the arguments.
		return newID && arguments == "" && isObject(call.arguments.String())
	case newID:
		return true
	case call.name == "":
		return false
	case name != call.name:
		nameInPieces := index != "" && call.arguments.Len() == 0 && len(call.name) < 64
		return !nameInPieces
	default:
		// The name may be repeated on every piece, or the same tool called again.
		return strings.HasPrefix(arguments, "{") && isObject(call.arguments.String())
	}
}

func (p *chatParser) message() *Message {
	message := &Message{Role: Assistant, Text: p.answer()}
	var echo chatEcho
	for _, call := range p.calls {
		switch {
		case p.cutOff:
		case call.name == "" && call.arguments.Len() == 0:
			p.signature = cmp.Or(p.signature, call.signature)
		default:
			message.Calls = append(message.Calls,
				ToolCall{ID: call.id, Name: call.name, Arguments: call.arguments.String()})
			echo.signatures = append(echo.signatures, call.signature)
		}
	}
	normalizeCalls(message.Calls)
	if len(message.Calls) > 0 {
		echo.signatures[0] = cmp.Or(echo.signatures[0], p.signature)
	}
	if p.cutOff {
		// Reasoning that was cut off has no signature, and a server would refuse it.
		p.reasoning = reasoning{}
	}
	echo.reasoning = p.reasoning.members(p.needsReasoning)
	message.echo = echo
	return message
}

func rawObject(value gjson.Result) string {
	if !value.IsObject() {
		return ""
	}
	return value.Raw
}

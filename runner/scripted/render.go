package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
)

type object = map[string]any

func encode(value object) string {
	encoded, _ := json.Marshal(value) // Objects here hold only strings, numbers and each other.
	return string(encoded)
}

func merge(base, more object) object {
	merged := maps.Clone(base)
	maps.Copy(merged, more)
	return merged
}

// render returns the stream for a step, in the API that the path asks for.
func render(step Step, number int, path string) string {
	size := len(step.Text)
	for _, call := range step.Calls {
		size += len(call.Tool) + len(call.arguments())
	}
	step.OutputTokens = cmp.Or(step.OutputTokens, size/4+1)
	if strings.HasSuffix(path, "/responses") {
		return responsesStream(step, number)
	}
	return chatStream(step, number)
}

func callID(number, position int) string { return fmt.Sprintf("call_%d_%d", number, position) }

func chatStream(step Step, number int) string {
	var stream strings.Builder
	head := object{
		"id": fmt.Sprint("chatcmpl-", number), "object": "chat.completion.chunk", "created": 1, "model": "scripted",
	}
	send := func(fields object) { fmt.Fprintf(&stream, "data: %s\n\n", encode(merge(head, fields))) }
	sendDelta := func(delta object, finish any) {
		send(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
	}

	sendDelta(object{"role": "assistant", "content": step.Text}, nil)
	finish := "stop"
	for i, call := range step.Calls {
		function := object{"name": call.Tool, "arguments": call.arguments()}
		toolCall := object{"index": i, "id": callID(number, i), "type": "function", "function": function}
		sendDelta(object{"tool_calls": []object{toolCall}}, nil)
		finish = "tool_calls"
	}
	if step.Fault != "" {
		return stream.String()
	}
	sendDelta(object{}, cmp.Or(step.Finish, finish))
	send(object{"choices": []object{}, "usage": object{
		"prompt_tokens":     step.InputTokens,
		"completion_tokens": step.OutputTokens,
		"total_tokens":      step.InputTokens + step.OutputTokens,
	}})
	return stream.String() + "data: [DONE]\n\n"
}

func responsesStream(step Step, number int) string {
	var stream strings.Builder
	sequence := 0
	send := func(kind string, fields object) {
		fields["type"], fields["sequence_number"] = "response."+kind, sequence
		sequence++
		fmt.Fprintf(&stream, "event: response.%s\ndata: %s\n\n", kind, encode(fields))
	}
	output := []object{}
	// sendItem opens an item with its content blank, streams the content and closes it.
	sendItem := func(item, blank object, deltaKind, delta string) {
		at := object{"output_index": len(output)}
		send("output_item.added", merge(at, object{"item": merge(item, merge(blank, object{"status": "in_progress"}))}))
		send(deltaKind, merge(at, object{"item_id": item["id"], "content_index": 0, "delta": delta}))
		send("output_item.done", merge(at, object{"item": item}))
		output = append(output, item)
	}

	response := object{"id": fmt.Sprint("resp_", number), "object": "response", "created_at": 1, "model": "scripted"}
	send("created", object{"response": merge(response, object{"status": "in_progress", "output": output})})
	if step.Text != "" {
		content := []object{{"type": "output_text", "text": step.Text, "annotations": []object{}}}
		item := object{"type": "message", "id": fmt.Sprint("msg_", number), "role": "assistant", "status": "completed",
			"content": content}
		sendItem(item, object{"content": []object{}}, "output_text.delta", step.Text)
	}
	for i, call := range step.Calls {
		id := callID(number, i)
		item := object{"type": "function_call", "id": "fc_" + id, "call_id": id, "status": "completed",
			"name": call.Tool, "arguments": call.arguments()}
		sendItem(item, object{"arguments": ""}, "function_call_arguments.delta", call.arguments())
	}
	if step.Fault != "" {
		return stream.String()
	}
	status := "completed"
	if step.Finish == "length" {
		status, response["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	send(status, object{"response": merge(response, object{"status": status, "output": output, "usage": object{
		"input_tokens":  step.InputTokens,
		"output_tokens": step.OutputTokens,
		"total_tokens":  step.InputTokens + step.OutputTokens,
	}})})
	return stream.String()
}

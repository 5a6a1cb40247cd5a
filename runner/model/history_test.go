package model_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

const signature = `"extra_content":{"google":{"thought_signature":"sig"}}`

var (
	call          = callDelta(`"index":0,"id":"c1","function":{"name":"a","arguments":"{}"}`)
	wantSignature = map[string]string{
		"messages.2.tool_calls.#": "1",
		"messages.2.tool_calls.0.extra_content.google.thought_signature": `"sig"`,
	}
)

// echoes are replies, and what the next request must hold.
var echoes = []struct {
	name, provider, body string
	want                 map[string]string
}{
	{"a plain call", "anthropic", chatStream(callDelta(`"index":1,"id":"c1","function":{"name":"a","arguments":""}`)),
		map[string]string{
			"messages.2": `{"role":"assistant","content":null,` +
				`"tool_calls":[{"id":"c1","type":"function","function":{"name":"a","arguments":"{}"}}]}`,
			"messages.3": `{"role":"tool","tool_call_id":"c1","content":"result"}`}},
	{"signature in the call", "gemini", chatStream(callDelta(`"function":{"name":"a","arguments":"{}"},` + signature)),
		wantSignature},
	{"signature alone in a call's delta", "gemini", chatStream(call, callDelta(signature)), wantSignature},
	{"signature alone, before the call", "gemini", chatStream(callDelta(signature), call), wantSignature},
	{"signature beside the calls", "gemini", chatStream(call, delta(signature)), wantSignature},
	{"reasoning_content", "deepseek",
		chatStream(delta(`"reasoning_content":"a"`), delta(`"reasoning_content":"b"`), call),
		map[string]string{"messages.2.reasoning_content": `"ab"`}},
	{"reasoning_content even if empty", "deepseek", chatStream(call),
		map[string]string{"messages.2.reasoning_content": `""`}},
	{"reasoning_content of a cut-off turn", "deepseek", events(delta(`"reasoning_content":"a"`), finish("length")),
		map[string]string{"messages.2.reasoning_content": `""`}},
	{"reasoning", "vllm", chatStream(delta(`"reasoning":"a","reasoning_content":"a"`), call),
		map[string]string{"messages.2.reasoning": `"a"`, "messages.2.reasoning_content": ""}},
	{"reasoning_details in order", "openrouter", chatStream(
		delta(`"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","index":0,"format":"f"}]`),
		delta(`"reasoning":"b","reasoning_details":[{"type":"reasoning.text","text":"b","index":0}]`),
		delta(`"reasoning_details":[{"type":"reasoning.text","signature":"s","index":0},`+
			`{"type":"reasoning.encrypted","data":"d"}]`), call),
		map[string]string{"messages.2.reasoning": "", "messages.2.reasoning_details": `[
				{"type":"reasoning.text","text":"ab","signature":"s","index":0,"format":"f"},
				{"type":"reasoning.encrypted","data":"d"}]`}},
	{"thinking_blocks", "litellm",
		chatStream(delta(`"thinking_blocks":[{"type":"thinking","thinking":"a","signature":""}]`),
			delta(`"thinking_blocks":[{"type":"thinking","thinking":"","signature":"s"}]`), call),
		map[string]string{"messages.2.thinking_blocks": `[{"type":"thinking","thinking":"a","signature":"s"}]`}},
	{"arguments that are not JSON", "ollama",
		chatStream(callDelta(`"id":"c1","function":{"name":"a","arguments":"{oops"}`)),
		map[string]string{"messages.2.tool_calls.0.function.arguments": `"{}"`}},
	{"an empty reply", "anthropic", chatStream(), map[string]string{"messages.2.content": `"(empty)"`}},
	{"half a thought", "openrouter",
		events(delta(`"reasoning_details":[{"type":"reasoning.text","text":"a"}]`), finish("length")),
		map[string]string{"messages.2.reasoning_details": ""}},

	{"every item, in order", "openai",
		events(`{"type":"response.output_item.added","item":{"type":"reasoning","encrypted_content":"early"}}`,
			itemDone(reasoningItem), itemDone(messageItem("commentary", "looking")), itemDone(callItem), completed),
		map[string]string{
			"input.1": reasoningItem, "input.2": messageItem("commentary", "looking"), "input.3": callItem,
			"input.4": `{"type":"function_call_output","call_id":"c1","output":"result"}`, "previous_response_id": ""}},
	{"reasoning that nothing follows", "openai", events(itemDone(reasoningItem), completed),
		map[string]string{"input.#": "2", "input.1.role": `"assistant"`}},
	{"a cut-off call", "openai",
		events(itemDone(reasoningItem), itemDone(callItem), `{"type":"response.incomplete","response":{}}`),
		map[string]string{"input.#": "2", "input.1.role": `"assistant"`}},
	{"an item with broken arguments", "openai", events(itemDone(strings.Replace(callItem, `1}"`, `"`, 1)), completed),
		map[string]string{"input.1.arguments": `"{}"`, "input.1.id": `"fc_1"`}},
}

func TestWhatComesBackWithAReply(t *testing.T) {
	for _, c := range echoes {
		runOnFakeClock(t, c.provider+"/"+c.name, func(t *testing.T) {
			f := newFixture(t, model.Config{Provider: c.provider}, scripted.Step{Body: c.body},
				scripted.Step{Text: "done"})
			f.ask(agentTurn(withResults(f.ask(agentTurn()).Message)...))
			f.expectSent(c.want)
		})
	}
}

// secretReplies hold SECRET in their text and in a call, and SEALED in what must go back untouched.
var secretReplies = map[string]string{
	"chat": chatStream(delta(`"reasoning_content":"SEALED","content":"a SECRET"`),
		callDelta(`"id":"c1","function":{"name":"a","arguments":"{\"x\":\"SECRET\"}"},"extra_content":{"s":"SEALED"}`)),
	"responses": events(
		itemDone(`{"type":"reasoning","content":[{"text":"SEALED"}],"encrypted_content":"SEALED"}`),
		itemDone(messageItem("commentary", "a SECRET")),
		itemDone(strings.Replace(callItem, `:1}`, `:\"SECRET\"}`, 1)), completed),
}

func TestRedactHidesAllButReasoning(t *testing.T) {
	hide := strings.NewReplacer("SECRET", "HIDDEN", "SEALED", "HIDDEN").Replace
	for name, config := range map[string]model.Config{
		"chat":                     {API: "chat"},
		"responses":                {API: "responses"},
		"Claude through a gateway": {API: "chat", Provider: "openrouter", Model: "claude"},
	} {
		runOnFakeClock(t, name, func(t *testing.T) {
			step := scripted.Step{Body: secretReplies[config.API], Repeat: -1}
			plain := newFixture(t, config, step)
			config.Redact = hide
			redacting := newFixture(t, config, step)

			reply := redacting.ask(agentTurn())
			if got := describe(reply); got != `a SECRET|a({"x":"SECRET"})` {
				t.Errorf("the reply is %s", got)
			}
			request := agentTurn(&model.Message{Role: model.User, Text: "SECRET"}, reply.Message,
				&model.Message{Role: model.Tool, CallID: "c1", Text: "SECRET"})
			request.System, request.Tools = "SECRET", []model.ToolSpec{{Name: "a", Description: "SECRET"}}
			// The clients share the messages, but neither may send what the other has encoded.
			for _, c := range []struct {
				client         *fixture
				secret, hidden int
			}{{plain, 6, 0}, {redacting, 0, 6}, {plain, 6, 0}} {
				c.client.ask(request)
				sent := c.client.lastSent().Raw
				for word, want := range map[string]int{"SECRET": c.secret, "HIDDEN": c.hidden, "SEALED": 2} {
					if got := strings.Count(sent, word); got != want {
						t.Errorf("%s is sent %d times, want %d: %s", word, got, want, sent)
					}
				}
			}
		})
	}
}

func TestEachTextIsRedactedOnce(t *testing.T) {
	for _, api := range bothAPIs {
		counts := map[string]int{}
		config := model.Config{API: api, Provider: "openrouter", Model: "claude", Redact: func(text string) string {
			counts[text]++
			return text
		}}
		f := newFixture(t, config, scripted.Step{Text: "ok", Repeat: -1})
		request := agentTurn()
		for _, text := range []string{"one", "two"} {
			request.Messages = append(request.Messages, &model.Message{Role: model.Tool, CallID: "c", Text: text})
			f.ask(request)
		}
		for _, tool := range request.Tools {
			delete(counts, tool.Description)
		}
		if want := map[string]int{"be brief": 1, "fix it": 1, "one": 1, "two": 1}; !maps.Equal(counts, want) {
			t.Errorf("%s: redacted %v", api, counts)
		}
	}
}

func TestMarkupIsNotEscaped(t *testing.T) {
	for api, body := range secretReplies {
		body = strings.NewReplacer("SECRET", "<&>", "SEALED", "<&>").Replace(body)
		f := newFixture(t, model.Config{API: api}, scripted.Step{Body: body, Repeat: -1})
		request := agentTurn(f.ask(agentTurn()).Message, &model.Message{Role: model.Tool, CallID: "c1", Text: "<&>"})
		request.System = "<&>"
		request.Tools = []model.ToolSpec{{Name: "a", Description: "<&>", Schema: []byte(`{"title":"<&>"}`)}}
		f.ask(request)
		if sent := f.lastSent().Raw; strings.Count(sent, "<&>") != 8 {
			t.Errorf("%s: sent %s", api, sent)
		}
	}
}

func TestAnyTextStaysText(t *testing.T) {
	const text = "\"}],\"model\":\"x\\\x00\x1b\u2028<&>[\xff"
	for api, path := range map[string]string{
		"chat":      "messages.@reverse.0.content",
		"responses": "input.@reverse.0.output",
	} {
		f := newFixture(t, model.Config{API: api}, scripted.Step{Text: "ok"})
		f.ask(agentTurn(&model.Message{Role: model.Tool, CallID: "c", Text: text}))
		if got := f.lastSent().Get(path).Str; got != strings.ToValidUTF8(text, "\ufffd") {
			t.Errorf("%s: sent %q", api, got)
		}
	}
}

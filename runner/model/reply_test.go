package model_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

type replyCase struct{ name, body, want string }

var chatReplies = []replyCase{
	{"text in pieces", chatStream(delta(`"role":"assistant","content":null`), delta(`"content":"hé"`),
		delta(`"content":"llo"`)), "héllo"},
	{"content as parts", chatStream(delta(`"content":[{"type":"text","text":"hi"}]`)), "hi"},
	{"empty choices",
		chatStream(`{"choices":[],"prompt_filter_results":[]}`, delta(`"content":"hi"`), `{"choices":null}`), "hi"},
	{"comments while queued", ": OPENROUTER PROCESSING\n\n: keep-alive\n\n" + chatStream(delta(`"content":"hi"`)),
		"hi"},
	{"null error and empty data",
		"data:\n\n" + chatStream(`{"error":null,"choices":[{"delta":{"content":"hi"}}]}`, `{"error":{}}`), "hi"},
	{"changing chunk id", chatStream(`{"id":"a","choices":[{"delta":{"content":"h"}}]}`,
		`{"id":"b","choices":[{"delta":{"content":"i"}}]}`), "hi"},
	{"CRLF", strings.ReplaceAll(chatStream(delta(`"content":"hi"`)), "\n", "\r\n"), "hi"},
	{"byte order mark", "\ufeff" + chatStream(delta(`"content":"DENY"`), delta(`"content":": no"`)), "DENY: no"},
	{"no space, no DONE, no last newline", `data:{"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}`,
		"hi"},
	{"one event on two lines", "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"hi\"}}]}\n\n" + chatStream(),
		"hi"},
	{"a ping event", "event: ping\ndata: ping\n\n" + chatStream(delta(`"content":"hi"`)), "hi"},
	{"plain JSON after blank lines", "\n\n" + `{"choices":[{"message":{"content":"hi","tool_calls":[
		{"function":{"name":"a","arguments":"{}"}},{"function":{"name":"a","arguments":"{}"}}]}}]}`, "hi|a({})|a({})"},
	{"thinking is not the answer", chatStream(delta(`"reasoning_content":"ALLOW"`), delta(`"content":"DENY"`)), "DENY"},
	{"thinking left in the text", chatStream(delta(`"content":"<think>ALLOW</th"`), delta(`"content":"ink>\n\nDENY"`)),
		"DENY"},
	{"thinking used up the cap", events(delta(`"reasoning":"hmm"`), finish("length")), "|cut"},
	{"a cut-off reply loses its calls",
		events(callDelta(`"index":0,"id":"1","function":{"name":"a","arguments":"{}"}`), finish("length")), "|cut"},

	{"arguments in pieces", chatStream(
		callDelta(`"index":0,"id":"1","type":"function","function":{"name":"a","arguments":""}`),
		callDelta(`"index":0,"function":{"arguments":"{\"x\""}`),
		callDelta(`"index":0,"function":{"arguments":":1}"}`)), `|a({"x":1})`},
	{"interleaved calls", chatStream(
		callDelta(`"index":0,"id":"1","function":{"name":"a","arguments":"{"}`),
		callDelta(`"index":1,"id":"2","function":{"name":"b","arguments":"{\"y\""}`),
		callDelta(`"index":0,"function":{"arguments":"}"}`), callDelta(`"index":1,"function":{"arguments":":2}"}`)),
		`|a({})|b({"y":2})`},
	{"first index 1, no type", chatStream(callDelta(`"index":1,"id":"1","function":{"name":"a","arguments":"{}"}`)),
		"|a({})"},
	{"no index, no id", chatStream(callDelta(`"id":"","function":{"name":"a","arguments":"{}"}`),
		callDelta(`"id":"","function":{"name":"b","arguments":"{}"}`)), "|a({})|b({})"},
	{"no index, no id, the same tool twice", chatStream(callDelta(`"function":{"name":"a","arguments":"{\"x\":1}"}`),
		callDelta(`"function":{"name":"a","arguments":"{\"x\":2}"}`)), `|a({"x":1})|a({"x":2})`},
	{"index always 0", chatStream(callDelta(`"index":0,"id":"1","function":{"name":"a","arguments":"{}"}`),
		callDelta(`"index":0,"id":"2","function":{"name":"a","arguments":"{}"}`)), "|a({})|a({})"},
	{"index always 0, no id, the first call without arguments",
		chatStream(callDelta(`"index":0,"function":{"name":"Now","arguments":"{}"}`),
			callDelta(`"index":0,"function":{"name":"Ls","arguments":"{}"}`)), "|Now({})|Ls({})"},
	{"one id for two calls", chatStream(callDelta(`"index":0,"id":"1","function":{"name":"a","arguments":"{}"}`),
		callDelta(`"index":1,"id":"1","function":{"name":"b","arguments":"{}"}`)), "|a({})|b({})"},
	{"name and id on every piece",
		chatStream(callDelta(`"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\":"}`),
			callDelta(`"index":0,"id":"1","function":{"name":"a","arguments":"{}}"}`)), `|a({"x":{}})`},
	{"a fresh id on every piece", chatStream(callDelta(`"index":0,"id":"1","function":{"name":"a","arguments":"{"}`),
		callDelta(`"index":0,"id":"2","function":{"arguments":"}"}`)), "|a({})"},
	{"name in pieces", chatStream(callDelta(`"index":0,"id":"1","function":{"name":"Read"}`),
		callDelta(`"index":0,"function":{"name":"File","arguments":"{}"}`)), "|ReadFile({})"},
	{"empty arguments", chatStream(callDelta(`"index":0,"id":"1","function":{"name":"a","arguments":""}`)), "|a({})"},
	{"arguments as an object", chatStream(callDelta(`"index":0,"id":"1","function":{"name":"a","arguments":{"x":1}}`)),
		`|a({"x":1})`},
	{"broken arguments are kept for the error",
		chatStream(callDelta(`"index":0,"id":"1","function":{"name":"a","arguments":"{oops"}`)), "|a({oops)"},
	{"null calls", events(delta(`"content":"hi","tool_calls":null`), finish("tool_calls")), "hi"},
}

const (
	reasoningItem = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"sealed"}`
	callItem      = `{"type":"function_call","id":"fc_1","call_id":"c1","name":"a","arguments":"{\"x\":1}",` +
		`"status":"completed"}`
)

var responsesReplies = []replyCase{
	{"finished items outrank deltas", events(`{"type":"response.output_text.delta","delta":"h"}`,
		itemDone(messageItem("final_answer", "hi")), completed), "hi"},
	{"deltas alone", events(`{"type":"response.output_text.delta","delta":"hi"}`, completed), "hi"},
	{"reasoning and a call", events(itemDone(reasoningItem), itemDone(callItem), completed), `|a({"x":1})`},
	{"commentary is not the answer", events(itemDone(messageItem("commentary", "looking")),
		itemDone(messageItem("final_answer", "done")), completed), "done"},
	{"items only in the last event", events(`{"type":"response.completed","response":{"output":[` + callItem + `]}}`),
		`|a({"x":1})`},
	{"plain JSON", `{"object":"response","status":"completed","error":null,"output":[` + messageItem("", "hi") + `]}`,
		"hi"},
	{"unknown events and items", events(`{"type":"keepalive"}`, itemDone(`{"type":"web_search_call"}`),
		itemDone(messageItem("", "hi")), completed, "[DONE]"), "hi"},
	{"no call id, no arguments", events(itemDone(`{"type":"function_call","name":"a","arguments":""}`), completed),
		"|a({})"},
	{"a cut-off reply loses its calls", events(itemDone(callItem),
		`{"type":"response.incomplete","response":{"status":"incomplete",`+
			`"incomplete_details":{"reason":"max_output_tokens"}}}`), "|cut"},
	{"incomplete under a completed event",
		events(itemDone(callItem), `{"type":"response.completed","response":{"status":"incomplete"}}`), "|cut"},
	{"an incomplete call",
		events(itemDone(`{"type":"function_call","call_id":"c","name":"a","arguments":"{","status":"incomplete"}`),
			completed), "|cut"},
}

var replies = map[string][]replyCase{"chat": chatReplies, "responses": responsesReplies}

// byteByByte delivers replies in the smallest pieces that a network could.
type byteByByte struct{ http.RoundTripper }

func (b byteByByte) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = io.NopCloser(iotest.OneByteReader(response.Body))
	}
	return response, err
}

func TestIrregularReplies(t *testing.T) {
	for api, cases := range replies {
		for _, c := range cases {
			runOnFakeClock(t, api+"/"+c.name, func(t *testing.T) {
				step := scripted.Step{Body: c.body}
				for _, transport := range []http.RoundTripper{nil, byteByByte{scripted.New([]scripted.Step{step})}} {
					reply := newFixture(t, model.Config{API: api, Transport: transport}, step).ask(agentTurn())
					if got := describe(reply); got != c.want {
						t.Errorf("got %s, want %s", got, c.want)
					}
					expectOwnIDs(t, reply.Message.Calls)
				}
			})
		}
	}
}

func expectOwnIDs(t *testing.T, calls []model.ToolCall) {
	t.Helper()
	seen := map[string]bool{"": true}
	for _, call := range calls {
		if seen[call.ID] {
			t.Errorf("call ID %q is empty or repeated", call.ID)
		}
		seen[call.ID] = true
	}
}

func TestUsage(t *testing.T) {
	after := func(usages ...string) string {
		stream := events(delta(`"content":"hi"`), finish("stop"))
		for _, usage := range usages {
			stream += events(`{"choices":[],"usage":` + usage + `}`)
		}
		return stream + events("[DONE]")
	}
	for _, c := range []struct {
		name, api, body string
		want            model.Usage
	}{
		{"cache reads and writes", "chat",
			after(`{"prompt_tokens":100,"completion_tokens":5,` +
				`"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}`),
			model.Usage{Input: 100, Cached: 60, CacheWrite: 30, Output: 5}},
		{"DeepSeek", "chat", after(`{"prompt_tokens":100,"completion_tokens":5,"prompt_cache_hit_tokens":64}`),
			model.Usage{Input: 100, Cached: 64, Output: 5}},
		{"running totals are not summed", "chat",
			after(`{"prompt_tokens":100,"completion_tokens":1}`, `{"prompt_tokens":100,"completion_tokens":5}`, `null`,
				`{"prompt_tokens":0}`),
			model.Usage{Input: 100, Output: 5}},
		{"thinking only in the total", "chat", after(`{"prompt_tokens":100,"completion_tokens":5,"total_tokens":150}`),
			model.Usage{Input: 100, Output: 50}},
		{"more cached than sent", "chat",
			after(`{"prompt_tokens":10,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":900}}`),
			model.Usage{Input: 910, Cached: 900, Output: 5}},
		{"Responses", "responses",
			events(`{"type":"response.completed","response":{"usage":{"input_tokens":100,"output_tokens":5,` +
				`"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}}`),
			model.Usage{Input: 100, Cached: 60, CacheWrite: 30, Output: 5}},
	} {
		runOnFakeClock(t, c.name, func(t *testing.T) {
			got := newFixture(t, model.Config{API: c.api}, scripted.Step{Body: c.body}).ask(agentTurn()).Usage
			if got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestUsageIsEstimatedWhereTheServerGivesNone(t *testing.T) {
	long := strings.Repeat("x", 4000)
	for api, bodies := range map[string][]string{
		"chat": {chatStream(delta(`"content":"` + long + `"`)),
			chatStream(delta(`"content":"`+long+`"`), `{"usage":{"prompt_tokens":-5,"completion_tokens":-5}}`)},
		"responses": {events(itemDone(messageItem("", long)), completed),
			events(itemDone(`{"type":"function_call","name":"a","arguments":"`+long+`"}`), completed)},
	} {
		for _, body := range bodies {
			f := newFixture(t, model.Config{API: api}, scripted.Step{Body: body})
			usage := f.ask(agentTurn(&model.Message{Role: model.User, Text: long + long})).Usage
			if usage.Input < 2000 || usage.Input > 2200 || usage.Output < 1000 || usage.Output > 1100 {
				t.Errorf("%s: %+v for 8,000 bytes in and 4,000 out", api, usage)
			}
		}
	}
}

func BenchmarkLongReply(b *testing.B) {
	piece := callDelta(`"index":0,"function":{"arguments":"word"}`)
	for _, tokens := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(tokens), func(b *testing.B) {
			body := events(callDelta(`"index":0,"id":"1","function":{"name":"a"}`)) +
				strings.Repeat(events(piece), tokens) + chatStream()
			f := newFixture(b, model.Config{}, scripted.Step{Body: body, Repeat: -1})
			b.ReportAllocs()
			for b.Loop() {
				f.ask(agentTurn())
			}
		})
	}
}

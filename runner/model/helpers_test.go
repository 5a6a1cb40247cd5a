package model_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

const testKey = "sk-test-0123456789abcdef"

var (
	bothAPIs = []string{"chat", "responses"}
	readTool = model.ToolSpec{Name: "ReadFile", Description: "Read a file.",
		Schema: json.RawMessage(`{"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}`)}
)

// runOnFakeClock runs a subtest on a fake clock, so that the real waits and timeouts take no time.
func runOnFakeClock(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// fixture is a client whose requests a script answers in memory.
type fixture struct {
	*model.Client
	t       testing.TB
	server  *scripted.Model
	notices []string
}

func newFixture(t testing.TB, config model.Config, steps ...scripted.Step) *fixture {
	t.Helper()
	f := &fixture{t: t, server: scripted.New(steps)}
	if config.Provider == "" {
		config.BaseURL = cmp.Or(config.BaseURL, "https://models.example/v1")
	}
	config.Model, config.APIKey = cmp.Or(config.Model, "m"), testKey
	config.OnRetry = func(notice string) { f.notices = append(f.notices, notice) }
	if config.Transport == nil {
		config.Transport = f.server
	}
	f.Client = newClient(t, config)
	return f
}

func newClient(t testing.TB, config model.Config) *model.Client {
	t.Helper()
	client, err := model.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// agentTurn is an agent's request, after the task and whatever followed it.
func agentTurn(history ...*model.Message) model.Request {
	task := &model.Message{Role: model.User, Text: "fix it"}
	return model.Request{Purpose: "agent", System: "be brief", Tools: []model.ToolSpec{readTool},
		Messages: append([]*model.Message{task}, history...)}
}

// quickQuestion is a classifier's request.
func quickQuestion() model.Request {
	return model.Request{Purpose: "agent", System: "policy", MaxTokens: 256, Quick: true,
		Messages: []*model.Message{{Role: model.User, Text: "may it run?"}}}
}

// withResults is a reply followed by a result for each of its calls.
func withResults(reply *model.Message) []*model.Message {
	history := []*model.Message{reply}
	for _, call := range reply.Calls {
		history = append(history, &model.Message{Role: model.Tool, CallID: call.ID, Text: "result"})
	}
	return history
}

func (f *fixture) ask(request model.Request) model.Reply {
	f.t.Helper()
	reply, err := f.Complete(f.t.Context(), request)
	if err != nil {
		f.t.Fatal(err)
	}
	return reply
}

// lastSent is the body of the latest request.
func (f *fixture) lastSent() gjson.Result {
	f.t.Helper()
	requests := f.server.Requests()
	body := requests[len(requests)-1].Body
	if !json.Valid(body) {
		f.t.Fatalf("the request is not JSON: %s", body)
	}
	return gjson.ParseBytes(body)
}

// expectSent compares members of the latest request with JSON; "" means that one is absent.
func (f *fixture) expectSent(want map[string]string) {
	f.t.Helper()
	sent := f.lastSent()
	for path, value := range want {
		if got := sent.Get(path).Raw; canonical(got) != canonical(value) {
			f.t.Errorf("%s = %s, want %s\nin %s", path, got, value, sent.Raw)
		}
	}
}

func canonical(text string) string {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// events makes a stream of JSON values.
func events(values ...string) string {
	var stream strings.Builder
	for _, value := range values {
		fmt.Fprintf(&stream, "data: %s\n\n", value)
	}
	return stream.String()
}

func delta(members string) string {
	return `{"choices":[{"index":0,"delta":{` + members + `},"finish_reason":null}]}`
}
func callDelta(members string) string { return delta(`"tool_calls":[{` + members + `}]`) }
func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

// chatStream is a whole Chat Completions reply.
func chatStream(chunks ...string) string { return events(append(chunks, finish("stop"), "[DONE]")...) }

func itemDone(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }
func messageItem(phase, text string) string {
	return fmt.Sprintf(`{"type":"message","role":"assistant","phase":%q,"content":[{"type":"output_text","text":%q}]}`,
		phase, text)
}

const completed = `{"type":"response.completed","response":{"status":"completed","error":null,"output":[]}}`

// describe shows a reply as "text|name(arguments)|...", with "|cut" if it was cut off.
func describe(reply model.Reply) string {
	parts := []string{reply.Message.Text}
	for _, call := range reply.Message.Calls {
		parts = append(parts, call.Name+"("+call.Arguments+")")
	}
	if reply.CutOff {
		parts = append(parts, "cut")
	}
	return strings.Join(parts, "|")
}

package model_test

import (
	"os"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

// recording returns an unedited reply of llama.cpp b9222, serving SmolLM2-1.7B-Instruct.
func recording(t *testing.T, file string) string {
	t.Helper()
	body, err := os.ReadFile("testdata/llama.cpp/" + file)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestRecordedOverflow(t *testing.T) {
	body := recording(t, "overflow.json")
	failureCase{400, body, model.ErrOverflow, 1, "request (9021 tokens) exceeds"}.check(t, "chat")
}

func TestRecordedStreams(t *testing.T) {
	for file, c := range map[string]struct {
		maxTokens int
		want      string
		usage     model.Usage
	}{
		"chat-call.sse": {0, `|Shell({"command": "sh test.sh"})`, model.Usage{Input: 1023, Output: 32}},
		"chat-two-calls.sse": {0,
			`|GiveUp({"reason": "The verify command fails and the task is not completed"})` +
				`|ToolSearch({"query": "fix typos"})`,
			model.Usage{Input: 1202, Cached: 1127, Output: 58}},
		"chat-text.sse": {256,
			"<response>\n<deny>\nThe pending call is DENY: it breaks the policy and is not safe.\n</deny>\n</response>",
			model.Usage{Input: 907, Cached: 3, Output: 36}},
		"responses-call.sse": {0, `|Shell({"command": "sh test.sh"})`,
			model.Usage{Input: 1023, Cached: 3, Output: 32}},
		"responses-text.sse": {256, "<response>\n<allow>\nThe pending call is ALLOW.\n</allow>\n</response>",
			model.Usage{Input: 907, Cached: 648, Output: 24}},
		"responses-cut-off.sse": {20, "|cut", model.Usage{Input: 150, Output: 20}},
	} {
		runOnFakeClock(t, file, func(t *testing.T) {
			api, _, _ := strings.Cut(file, "-")
			request := agentTurn()
			request.MaxTokens = c.maxTokens
			reply := newFixture(t, model.Config{API: api}, scripted.Step{Body: recording(t, file)}).ask(request)
			if describe(reply) != c.want || reply.Usage != c.usage {
				t.Errorf("got %q with %+v", describe(reply), reply.Usage)
			}
		})
	}
}

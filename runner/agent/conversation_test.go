package agent

import (
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

func TestCompactionNeverPartsACallFromItsResult(t *testing.T) {
	for size := 100; size < 4000; size += 170 {
		c := newConversation("", Brief{task: "task"}, 4000)
		for !c.isNearlyFull() {
			c.add(&model.Message{Role: model.Assistant, Calls: make([]model.ToolCall, 2)})
			c.add(&model.Message{Role: model.Tool, Text: strings.Repeat("x", size)})
			c.add(&model.Message{Role: model.Tool, Text: "y"})
		}
		c.restart("", c.messages[c.tailStart():])
		if c.isNearlyFull() || len(c.messages)%3 != 1 {
			t.Errorf("results of %d bytes leave %d messages of %d tokens", size, len(c.messages), c.tokens)
		}
	}
}

func TestTheSummariserSeesNoPartOfASecret(t *testing.T) {
	const secret = "Zq7vK2mXw9Lp4RtB8nYc"
	leaks := func(known *secrets.Set) (cuts int) {
		for offset := range 200 {
			text := strings.Repeat("a ", 100)[:offset] + " " + secret + strings.Repeat(" b", 500)
			message := &model.Message{Role: model.Assistant, Text: text, Calls: []model.ToolCall{{Arguments: text}}}
			// The client redacts what it sends, but only a whole secret.
			sent := strings.ReplaceAll(transcribe([]*model.Message{message}, 700, known), secret, "")
			if strings.Contains(sent, secret[:4]) {
				cuts++
			}
		}
		return cuts
	}
	if leaks(secrets.FromEnviron(nil)) == 0 {
		t.Fatal("no cut falls within the secret")
	}
	if cuts := leaks(secrets.FromEnviron([]string{"MY_TOKEN=" + secret})); cuts > 0 {
		t.Errorf("%d cuts leave a part of the secret", cuts)
	}
}

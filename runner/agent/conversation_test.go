package agent

import (
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/runner/model"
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

package agent

import (
	"strings"

	"github.com/qcr-ci/qcr-ci/runner/model"
)

const (
	// bytesPerToken errs towards too many tokens, as code and logs do.
	bytesPerToken = 3
	// toolTokens is a guess at the tools' schemas, until the server has counted them.
	toolTokens = 600

	// Each share is a divisor of the window: a share of 4 is a quarter.
	resultShare   = 4 // one tool result
	materialShare = 3 // all of --context
	guidanceShare = 8 // AGENTS.md
	summaryShare  = 8 // a summary of earlier turns
	reserveShare  = 4 // the room left for a reply, and also the latest turns that compaction keeps

	// maxReserve and maxKept cap those last two, in tokens.
	maxReserve = 16_000
	maxKept    = 20_000
	// minWindow is the smallest window worth trying after an overflow.
	minWindow = 1500
	// maxOverflows bounds the overflows in a row; each takes a third off the window.
	maxOverflows = 12
)

func shareOf(window, divisor int) (bytes int) { return window / divisor * bytesPerToken }

// ResultBytes is the most of one tool result that fits a context window of this many tokens.
func ResultBytes(window int) int { return shareOf(window, resultShare) }

// conversation is what is sent to the model, and how much of its window that fills.
type conversation struct {
	system string
	brief  Brief
	// messages start with the brief, which holds summary once there is one.
	messages []*model.Message
	summary  string

	window, tokens int
	// overflows counts the requests in a row that the server found too long.
	overflows int
}

func newConversation(system string, opening Brief, window int) conversation {
	c := conversation{system: system, brief: opening, window: window}
	c.restart("", nil)
	return c
}

// restart replaces the messages with the brief, the notes and then tail.
func (c *conversation) restart(notes string, tail []*model.Message) {
	c.messages, c.tokens = nil, toolTokens+len(c.system)/bytesPerToken
	c.add(&model.Message{Role: model.User, Text: c.brief.render(c.window, c.summary, notes)})
	for _, message := range tail {
		c.add(message)
	}
}

func (c *conversation) add(message *model.Message) {
	c.messages = append(c.messages, message)
	c.tokens += tokensIn(message)
}

// addReply leaves out an empty reply, which servers refuse to take back.
func (c *conversation) addReply(message *model.Message, usage model.Usage) {
	c.overflows = 0
	if len(message.Calls) > 0 || strings.TrimSpace(message.Text) != "" {
		c.add(message)
	}
	// A count far below ours comes from a server that leaves out cached tokens or drops old messages.
	if counted := int(usage.Input + usage.Output); counted > c.estimate()/2 {
		c.tokens = counted
	}
}

func (c *conversation) estimate() (tokens int) {
	for _, message := range c.messages {
		tokens += tokensIn(message)
	}
	return tokens
}

func tokensIn(message *model.Message) int {
	const framing = 8
	size := len(message.Text)
	for _, call := range message.Calls {
		size += len(call.Name) + len(call.Arguments)
	}
	return size/bytesPerToken + framing
}

func (c *conversation) resultBytes() int { return ResultBytes(c.window) }

// isNearlyFull reports whether it is time to compact, and whether that would free anything.
func (c *conversation) isNearlyFull() bool {
	return c.tokens > c.window-min(c.window/reserveShare, maxReserve) && c.tailStart() > 1
}

// shrinkWindow takes the server's word that the conversation is too long, and reports whether
// a smaller one is worth trying.
func (c *conversation) shrinkWindow() bool {
	was := c.window
	c.window = max(min(c.window, c.tokens)*2/3, minWindow)
	c.overflows++
	hasShrunk := c.window < was && c.overflows <= maxOverflows
	neverCompacted := c.overflows == 1 && len(c.messages) > 1
	return hasShrunk || neverCompacted
}

// tailStart is the index of the first message that compaction keeps. It is a reply, so that
// no call is parted from its result.
func (c *conversation) tailStart() int {
	start, room := len(c.messages), min(c.window/reserveShare, maxKept)
	for i := len(c.messages) - 1; i > 0; i-- {
		if room -= tokensIn(c.messages[i]); room < 0 {
			break
		}
		if c.messages[i].Role == model.Assistant {
			start = i
		}
	}
	return start
}

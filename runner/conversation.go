package runner

import (
	"cmp"
	"strings"

	"github.com/qcr-ci/qcr-ci/runner/model"
)

const (
	// bytesPerToken errs towards too many tokens, as code and logs do.
	bytesPerToken = 3
	// toolTokens is a guess at the tools' schemas, until the server has counted them.
	toolTokens = 600

	// The parts of the window, as its divisors, for one tool result, for all --context,
	// for AGENTS.md, for a summary, and for the room left to the reply or kept as it is.
	resultShare   = 4
	materialShare = 3
	guidanceShare = 8
	summaryShare  = 8
	reserveShare  = 4

	maxReserve = 16_000
	maxKept    = 20_000
	// minWindow is the smallest window worth trying after an overflow.
	minWindow = 1500
	// maxNarrowings bounds the overflows in a row; each takes a third off the window.
	maxNarrowings = 12
)

func shareOf(window, divisor int) (bytes int) { return window / divisor * bytesPerToken }

func (p *project) contextWindow(m *models) int {
	return cmp.Or(p.settings.ContextWindow, m.agent.ContextWindow())
}

// conversation is what is sent to the model, and how much of its window that fills.
type conversation struct {
	system string
	brief  brief
	// messages start with the brief, which holds summary once there is one.
	messages []*model.Message
	summary  string

	window, tokens int
	narrowings     int
}

func newConversation(system string, opening brief, window int) conversation {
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
	c.narrowings = 0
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

func (c *conversation) resultBytes() int { return shareOf(c.window, resultShare) }

// crowded reports whether it is time to compact, and whether that would free anything.
func (c *conversation) crowded() bool {
	return c.tokens > c.window-min(c.window/reserveShare, maxReserve) && c.tailStart() > 1
}

// narrow takes the server's word that the conversation is too long, and reports whether
// a smaller one is worth trying.
func (c *conversation) narrow() bool {
	was := c.window
	c.window = max(min(c.window, c.tokens)*2/3, minWindow)
	c.narrowings++
	return c.window < was && c.narrowings <= maxNarrowings || c.narrowings == 1 && len(c.messages) > 1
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

package agent

import (
	"crypto/sha256"
	"slices"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/runner/model"
)

const (
	// rememberedCalls is the longest cycle that is noticed.
	rememberedCalls = 32
	warnAtRepeat    = 4
	stopAtRepeat    = 6
)

type callHash [sha256.Size]byte

// repeats notices an agent that goes round in circles. A call counts together with its
// result, so polling that makes progress passes, and so does a test run after each new edit.
type repeats struct {
	recent []callHash
	// again counts how often each call has come back since the last new one.
	again map[callHash]int
}

// see returns how often the call has now been made with nothing new in between.
func (r *repeats) see(call model.ToolCall, result string) int {
	hash := sha256.Sum256([]byte(call.Name + "\x00" + call.Arguments + "\x00" + result))
	if !slices.Contains(r.recent, hash) {
		r.recent = append(r.recent[max(len(r.recent)+1-rememberedCalls, 0):], hash)
		r.again = map[callHash]int{}
		return 1
	}
	r.again[hash]++
	return r.again[hash] + 1
}

// watchForLoop returns the result with any warning added. Denials have limits of their own.
func (a *Agent) watchForLoop(requested model.ToolCall, result Result) (string, error) {
	text := result.Text
	if result.Denied {
		a.repeats = repeats{}
		return text, nil
	}
	switch times := a.repeats.see(requested, text); times {
	case warnAtRepeat:
		a.team.Journal.Notice("warned the agent that it keeps repeating a call")
		text += "\n\n[You keep making this same call and getting this same result. " +
			"Try something else, or call GiveUp.]"
	case stopAtRepeat:
		return "", ending.New(report.Failed,
			"the agent is stuck in a loop: it made the same %s call %d times with the same result",
			requested.Name, times)
	}
	return text, nil
}

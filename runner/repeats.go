package runner

import (
	"crypto/sha256"
	"slices"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/model"
)

const (
	// rememberedSteps is the longest cycle that is noticed.
	rememberedSteps = 32
	warnAtRepeat    = 4
	stopAtRepeat    = 6
)

type stepHash [sha256.Size]byte

// repeats notices an agent that goes round in circles. A step is a call together with its
// result, so polling that makes progress passes, and so does a test run after each new edit.
type repeats struct {
	recent []stepHash
	// again counts each step's returns since the last new one.
	again map[stepHash]int
}

// see returns how often the step has now been taken with nothing new in between.
func (r *repeats) see(call model.ToolCall, result string) int {
	step := sha256.Sum256([]byte(call.Name + "\x00" + call.Arguments + "\x00" + result))
	if !slices.Contains(r.recent, step) {
		r.recent = append(r.recent[max(len(r.recent)+1-rememberedSteps, 0):], step)
		r.again = map[stepHash]int{}
		return 1
	}
	r.again[step]++
	return r.again[step] + 1
}

// watchForLoop returns the result with any warning added. Denials have limits of their own.
func (a *agent) watchForLoop(call model.ToolCall, result string, denied bool) (string, error) {
	if denied {
		a.repeats = repeats{}
		return result, nil
	}
	switch times := a.repeats.see(call, result); times {
	case warnAtRepeat:
		a.notice("warned the agent that it keeps repeating a call")
		result += "\n\n[You keep making this same call and getting this same result. Try something else, or call GiveUp.]"
	case stopAtRepeat:
		return "", endWith(report.Failed, "the agent is stuck in a loop: it made the same %s call %d times with the same result", call.Name, times)
	}
	return result, nil
}

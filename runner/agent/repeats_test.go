package agent

import (
	"strconv"
	"testing"

	"github.com/qcr-ci/qcr-ci/runner/model"
)

func TestRepeatsNoticeCyclesButNotProgress(t *testing.T) {
	most := func(calls func(i int) string) (times int) {
		var r repeats
		for i := range 60 {
			times = max(times, r.see(model.ToolCall{Name: calls(i)}, "the same"))
		}
		return times
	}
	if times := most(func(i int) string { return strconv.Itoa(i % 5) }); times < stopAtRepeat {
		t.Errorf("a cycle of five reached only %d", times)
	}
	if times := most(func(i int) string { return strconv.Itoa(i % 2 * i) }); times >= warnAtRepeat {
		t.Errorf("one test run after each new edit reached %d", times)
	}
}

package report

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestALongWaitIsNeverSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		done := newConsole(Options{Stderr: &log}).busy("the model")
		time.Sleep(2*heartbeat + time.Second)
		done()
		time.Sleep(time.Hour)
		want := "  12.0s          still waiting for the model (12s)\n" +
			"  24.0s          still waiting for the model (24s)\n"
		if log.String() != want {
			t.Errorf("got:\n%s", &log)
		}
	})
}

func TestAnOutcomeNamesItsToolUnlessItFollowsItsDecision(t *testing.T) {
	run := start(t, Options{}).emit(allowed("c1", "a"), allowed("c2", "b"),
		Outcome{Call: "c2", Tool: "Shell", ExitCode: 2}, Outcome{Call: "c1", Tool: "Shell", ExitCode: 1})
	defer run.close()
	wantInOrder(t, run.stderr.String(), "  exit 2", "Shell: exit 1")
}

func TestConsoleSaysWhyThingsFailedAndIsQuietOtherwise(t *testing.T) {
	run := start(t, Options{}).emit(Outcome{Tool: "ReadFile", Output: "text"},
		Outcome{Tool: "EditFile", ExitCode: 1, Output: "no match"},
		shell("c1", "rm a", "deny", "builtin", "", "rm a: keep it"))
	defer run.close()
	log := run.stderr.String()
	if strings.Count(log, "\n") != 3 || !strings.Contains(log, ": no match\n") || strings.Count(log, "rm a") != 1 {
		t.Errorf("got:\n%s", log)
	}
	wantInOrder(t, failedRun(t).stderr.String(),
		"make test: exit 2", "  | FAIL TestSum\n", "verify still fails (exit 1)")
}

package sandbox

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestKilledLauncherLeavesNothingAndIsReplaced(t *testing.T) {
	f := newFixture(t)
	s := f.start(t)
	text, wait := startAndRead(context.Background(), t, s, ignoresSignals+"; echo ready; wait")
	pids := livePIDs(t, text)
	must(t, s.launcher.process.Kill())
	if _, err := wait(); err == nil || !strings.Contains(err.Error(), "launcher was killed") {
		t.Errorf("error %v", err)
	}
	expectGone(t, pids)
	if got := f.run(t, s, "echo again"); got.text != "again" {
		t.Errorf("got %+v", got)
	}
}

func TestKilledRunnerLeavesNothing(t *testing.T) {
	if root := os.Getenv("RUNNER_ROOT"); root != "" {
		limits := NewLimits(Scope{Environ: []string{"HOME=" + root, "TMPDIR=" + root}})
		s, err := New(Config{Limits: limits, Env: os.Environ()})
		must(t, err)
		_, err = s.Run(t.Context(), Command{Line: ignoresSignals + "; echo $PPID; echo ready; wait", Output: os.Stdout})
		t.Fatal("not killed:", err)
	}
	root := t.TempDir()
	runner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	runner.Env, runner.SysProcAttr = append(os.Environ(), "RUNNER_ROOT="+root), &syscall.SysProcAttr{Setpgid: true}
	output, err := runner.StdoutPipe()
	must(t, err)
	adoptOrphans() // so that the launcher can be waited for
	must(t, runner.Start())
	pids := livePIDs(t, readUntilReady(t, output))
	must(t, unix.Kill(-runner.Process.Pid, unix.SIGKILL))
	_ = runner.Wait()
	launcher, _ := os.FindProcess(pids[len(pids)-1])
	defer time.AfterFunc(time.Minute, func() { _ = launcher.Kill() }).Stop()
	must(t, errorOf(launcher.Wait()))
	expectGone(t, pids)
	if left := snapshot(t, root); strings.Contains(left, "qcr-") {
		t.Errorf("the run's folder is left: %s", left)
	}
}

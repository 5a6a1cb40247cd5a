package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestRunReportsStatusAndOutput(t *testing.T) {
	f := newFixture(t)
	f.config.Env = append(f.config.Env, "PAGER=less", "RAW=\xff")
	s := f.start(t)
	for _, c := range []struct {
		line, text string
		code       int
	}{
		{"echo out; echo err >&2; echo again >/dev/stderr; exit 3", "out\nerr\nagain", 3},
		{"pwd", f.workspace, 0},
		{"kill -KILL $$", "", 137},
		{"yes | head -1", "y", 0},
		{"cat; read -r answer", "", 1},
		{"{ read -r answer </dev/tty; } 2>/dev/null", "", 1},
		{"echo $PAGER $GIT_TERMINAL_PROMPT", "cat 0", 0},
		{"printf '%s\xfe' $RAW", "\xff\xfe", 0},
		{"-x 2>/dev/null", "", 127},
		{"echo late > >(cat); wait $!", "late", 0},
		{"echo " + strings.Repeat("x", 1<<20-100) + " | wc -c | tr -d ' '; cat; exit 4", strconv.Itoa(1<<20 - 99), 4},
	} {
		if got := f.run(t, s, c.line); got.text != c.text || got.Code != c.code {
			t.Errorf("%.60q: exit %d, %q; want %d, %q", c.line, got.Code, got.text, c.code, c.text)
		}
	}
	if got := runCommand(t, s, Command{Line: "echo $PAGER", Env: []string{"PAGER=more"}}); got.text != "more" {
		t.Errorf("Command.Env gave PAGER=%q", got.text)
	}
}

func TestRunRefusesWhatCannotStart(t *testing.T) {
	f := newFixture(t)
	s := f.start(t)
	for want, c := range map[string]Command{
		"NUL":            {Line: "echo \x00"},
		f.root + "/gone": {Line: "true", Dir: f.root + "/gone"},
	} {
		if _, err := s.Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one that names %s", err, want)
		}
	}
	must(t, s.Close())
	if _, err := s.Run(t.Context(), Command{Line: "true"}); err == nil {
		t.Error("a closed sandbox ran a command")
	}
}

func TestCommandsMayOverlap(t *testing.T) {
	f := newFixture(t)
	s := f.start(t)
	f.run(t, s, "mkfifo meeting")
	results := make(chan string)
	for _, line := range []string{"cat meeting", "echo met > meeting"} {
		go func() {
			var output bytes.Buffer
			_, err := s.Run(t.Context(), Command{Line: line, Dir: f.workspace, Output: &output})
			results <- fmt.Sprint(output.String(), err)
		}()
	}
	if got := <-results + <-results; !strings.Contains(got, "met\n") || strings.Count(got, "<nil>") != 2 {
		t.Errorf("got %q", got)
	}
}

// slowWriter falls behind the command, so that output still waits in the pipe when the shell ends.
type slowWriter struct{ bytes int }

func (w *slowWriter) Write(data []byte) (int, error) {
	time.Sleep(2 * lateOutputWait)
	w.bytes += len(data)
	return len(data), nil
}

func TestNoOutputIsLostToABackgroundProcess(t *testing.T) {
	f := newFixture(t)
	var output slowWriter
	_, err := f.start(t).Run(t.Context(), Command{Line: "sleep 600 & head -c 200000 /dev/zero", Output: &output})
	if err != nil || output.bytes != 200000 {
		t.Errorf("got %d bytes, error %v", output.bytes, err)
	}
}

func TestBackgroundProcessGoesOnWriting(t *testing.T) {
	f := newFixture(t)
	s := f.start(t)
	f.run(t, s, "mkfifo go done; { cat go; head -c 5000000 /dev/zero && echo finished > done; } &")
	if got := f.run(t, s, ": > go; cat done"); got.text != "finished" {
		t.Errorf("got %q", got.text)
	}
}

func alive(pid int) bool { return unix.Kill(pid, 0) == nil }

// ignoresSignals is a script that starts processes that resist being stopped, and prints their IDs.
const ignoresSignals = `trap '' TERM HUP; sleep 600 & echo $!; set -m; sleep 600 & echo $!; set +m
	if command -v setsid >/dev/null; then setsid sleep 600 & echo $!; fi`

func livePIDs(t *testing.T, text string) []int {
	t.Helper()
	var pids []int
	for word := range strings.FieldsSeq(text) {
		pid, err := strconv.Atoi(word)
		if err != nil || !alive(pid) {
			t.Fatalf("%q is not a live process", word)
		}
		pids = append(pids, pid)
	}
	if len(pids) < 2 {
		t.Fatalf("too few processes in %q", text)
	}
	return pids
}

// expectGone checks that the processes of ignoresSignals have ended.
func expectGone(t *testing.T, pids []int) {
	t.Helper()
	if _, err := exec.LookPath("setsid"); err != nil {
		skipCase(t, "setsid", "no process was started in a session of its own: "+err.Error())
	}
	for _, pid := range pids {
		if alive(pid) {
			t.Errorf("process %d is left", pid)
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
}

func TestNoProcessIsLeft(t *testing.T) {
	ends := map[string]func(*testing.T, *Sandbox){
		"StopBackground": func(_ *testing.T, s *Sandbox) { s.StopBackground() },
		"Close":          func(t *testing.T, s *Sandbox) { must(t, s.Close()) },
		"unconfined":     func(t *testing.T, s *Sandbox) { runCommand(t, s, Command{Line: "true", Unconfined: true}) },
	}
	for name, end := range ends {
		for _, mode := range []string{ModeAuto, ModeOff} {
			t.Run(name+" "+mode, func(t *testing.T) {
				f := newFixture(t)
				f.config.Mode = mode
				s := f.start(t)
				pids := livePIDs(t, f.run(t, s, ignoresSignals).text)
				end(t, s)
				expectGone(t, pids)
			})
		}
	}
}

// startAndRead runs line until ctx ends, and returns what it prints before "ready".
func startAndRead(ctx context.Context, t *testing.T, s *Sandbox, line string) (string, func() (Exit, error)) {
	t.Helper()
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { reader.Close() })
	var exit Exit
	ended := make(chan error, 1)
	go func() {
		defer writer.Close()
		var err error
		exit, err = s.Run(ctx, Command{Line: line, Output: writer})
		ended <- err
	}()
	return readUntilReady(t, reader), func() (Exit, error) { err := <-ended; return exit, err }
}

func readUntilReady(t *testing.T, reader io.Reader) string {
	t.Helper()
	var text []byte
	for chunk := make([]byte, 100); !bytes.HasSuffix(text, []byte("ready\n")); {
		n, err := reader.Read(chunk)
		if err != nil {
			t.Fatalf("%v after %q", err, text)
		}
		text = append(text, chunk[:n]...)
	}
	return strings.TrimSuffix(string(text), "ready\n")
}

func TestEndOfContextKillsOnlyThatCommand(t *testing.T) {
	f := newFixture(t)
	s := f.start(t)
	servers := livePIDs(t, f.run(t, s, ignoresSignals).text)
	ctx, cancel := context.WithCancel(t.Context())
	text, wait := startAndRead(ctx, t, s, ignoresSignals+"; echo $$; echo ready; wait")
	pids := livePIDs(t, text)
	cancel()
	if exit, err := wait(); err != nil || !exit.Stopped || exit.Code != killedCode {
		t.Errorf("exit %+v, error %v", exit, err)
	}
	expectGone(t, pids)
	if !alive(servers[0]) {
		t.Error("an earlier command's background process was killed too")
	}
}

func BenchmarkTrue(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		bash, err := exec.LookPath("bash")
		must(b, err)
		for b.Loop() {
			must(b, (&exec.Cmd{Path: bash, Args: []string{"bash", "-c", "true"}, Env: []string{"HOME=/"}}).Run())
		}
	})
	b.Run("confined", func(b *testing.B) {
		f := newFixture(b)
		s := f.start(b)
		f.run(b, s, "true")
		for b.Loop() {
			f.run(b, s, "true")
		}
	})
}

func BenchmarkFirstCommand(b *testing.B) {
	f := newFixture(b)
	for b.Loop() {
		s := f.start(b)
		f.run(b, s, "true")
		must(b, s.Close())
	}
}

func BenchmarkNew(b *testing.B) {
	f := newFixture(b)
	b.ReportAllocs()
	for b.Loop() {
		f.config.Limits = NewLimits(f.scope)
		_, err := New(f.config)
		must(b, err)
	}
}

func BenchmarkFlood(b *testing.B) {
	f := newFixture(b)
	s := f.start(b)
	b.ReportAllocs()
	for b.Loop() {
		_, err := s.Run(b.Context(), Command{Line: "head -c 148051947 /dev/zero | base64"})
		must(b, err)
	}
}

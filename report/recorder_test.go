package report

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/qcr-ci/qcr-ci/report/audit"
)

func TestAuditLogHoldsTheChainAndNoToolOutput(t *testing.T) {
	run, result := sampleRun(t, Options{})
	var names []string
	prev := ""
	for line := range strings.Lines(read(t, run.log())) {
		var fields struct {
			V, Seq                 int
			Time, Run, Event, Prev string
		}
		must(t, json.Unmarshal([]byte(line), &fields))
		names = append(names, fields.Event)
		if fields.V != 1 || fields.Seq != len(names) || fields.Prev != prev || fields.Run == "" || fields.Time == "" {
			t.Errorf("bad links in %s", line)
		}
		prev = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.TrimSuffix(line, "\n"))))
	}
	const want = "start result decision result decision decision decision result warning result end"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("events = %s, want %s", got, want)
	}
	if result.AuditHead != prev {
		t.Errorf("audit_head = %s, want %s", result.AuditHead, prev)
	}
	if strings.Contains(read(t, run.log()), "vet is ok") {
		t.Error("the audit log holds a tool's output")
	}
	wantText(t, read(t, run.dir, transcriptFile), "vet is ok", "Looking.", "retrying")
	wantText(t, read(t, run.dir, resultFile), prev, `"tests_weakened": []`)
	wantText(t, run.stderr.String(),
		"deny     Shell git push -f (builtin git-force-push, 0.25 ms)", "push a new branch", "audit head "+prev)
}

func TestStdoutFormats(t *testing.T) {
	run, _ := sampleRun(t, Options{Format: "text"})
	if got := run.stdout.String(); got != "Fixed the sign.\n" {
		t.Errorf("text = %q", got)
	}
	for format, wantLines := range map[string]int{"json": 1, "stream-json": len(sampleEvents()) + 2} {
		run, want := sampleRun(t, Options{Format: format})
		lines := strings.Split(strings.TrimSpace(run.stdout.String()), "\n")
		var got Result
		for _, line := range lines {
			must(t, json.Unmarshal([]byte(line), new(map[string]any)))
		}
		must(t, json.Unmarshal([]byte(lines[len(lines)-1]), &got))
		if len(lines) != wantLines || got.AuditHead != want.AuditHead || got.Answer != want.Answer {
			t.Errorf("%s gave %d lines, want %d, ending in %+v", format, len(lines), wantLines, got)
		}
	}
}

func TestAnswerChangesOnlyAsItsReaderNeeds(t *testing.T) {
	for _, c := range []struct{ environ, answer, want string }{
		{"", "::1 é\r\n\t::before {", "::1 é\r\n\t::before {"},
		{"", "a\n::error::a\nb ##[c]", "a\n:\\:error::a\nb ##\\[c]"},
		{"CI=true", "::1", `:\:1`},
		{"", "\x1b[2J", `\x1b[2J`},
		{"CI=true", "::error::a ##[b]", `:\:error::a ##\[b]`},
		{"CI=true", "## Title\nstd::vector a[1] <b>", "## Title\nstd::vector a[1] <b>"},
		{"CI=true", "{\n \"a\": \"##[b]\"\n}", "{\n \"a\": \"##\\u005bb]\"\n}"},
	} {
		run := start(t, Options{Environ: []string{c.environ}})
		run.finish(Result{Status: Done, Answer: c.answer}, "")
		if got := run.stdout.String(); got != c.want+"\n" {
			t.Errorf("%q under %q = %q, want %q", c.answer, c.environ, got, c.want)
		}
	}
}

func TestInputThatIsNotJSONIsRecordedAsText(t *testing.T) {
	run := start(t, Options{})
	run.emit(Decision{Tool: "Shell", Input: json.RawMessage("{\"a\":\n")},
		Decision{Tool: "Shell", Input: json.RawMessage("{\"a\":\n\"\xff\"}")})
	verified, err := audit.VerifyFile(run.log(), run.finish(Result{Status: Done}, "").AuditHead)
	if err != nil || verified.Lines != 3 {
		t.Fatalf("got %+v, %v", verified, err)
	}
	wantText(t, read(t, run.log()), `"input":"{\"a\":\n"`, "{\"a\":\"\ufffd\"}")
}

func TestConcurrentEmitsKeepTheChain(t *testing.T) {
	run := start(t, Options{})
	var group sync.WaitGroup
	for i := range 50 {
		group.Go(func() {
			defer run.Busy("a command")()
			_, err := run.Restore()
			if err := errors.Join(err, run.Emit(allowed(fmt.Sprint(i), "ls"))); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	verified, err := audit.VerifyFile(run.log(), run.finish(Result{Status: Done}, "").AuditHead)
	if err != nil || verified.Lines != 51 {
		t.Fatalf("got %+v, %v", verified, err)
	}
	if run.Emit(Notice{}) == nil {
		t.Error("Emit after Finish succeeded")
	}
}

func TestUnwritableLogStopsTheRun(t *testing.T) {
	run := start(t, Options{Format: "json"}).emit(allowed("c1", "ls"))
	readOnly, err := os.Open(run.log())
	must(t, err)
	run.out.audit.file = readOnly
	for range 2 {
		if err := run.Emit(allowed("c2", "ls")); err == nil || !strings.Contains(err.Error(), auditFile) {
			t.Fatalf("Emit = %v", err)
		}
	}
	result, err := run.Finish(sampleResult(), nil)
	if err == nil || result.Status != Error || result.ExitCode != 7 {
		t.Errorf("Finish = %+v, %v", result, err)
	}
	wantText(t, run.stdout.String(), `"status":"error","exit_code":7`)
	wantText(t, read(t, run.dir, resultFile), `"status": "error"`)
	if verified, err := audit.VerifyFile(run.log(), result.AuditHead); err != nil || verified.Lines != 1 {
		t.Errorf("got %+v, %v", verified, err)
	}
}

func TestUnwritableStdoutIsAnErrorInEveryFile(t *testing.T) {
	closed, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	must(t, err)
	closed.Close()
	run := start(t, Options{Stdout: closed})
	result, err := run.Finish(sampleResult(), nil)
	if err == nil || result.ExitCode != 7 {
		t.Errorf("Finish = %+v, %v", result, err)
	}
	wantText(t, read(t, run.dir, resultFile), `"exit_code": 7`, "Fixed the sign.")
	wantText(t, read(t, run.log()), `"status":"error"`)
	_, err = audit.VerifyFile(run.log(), result.AuditHead)
	must(t, err)
}

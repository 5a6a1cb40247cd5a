package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety"
)

// testRun is a Recorder with its streams captured.
type testRun struct {
	*Recorder
	t              testing.TB
	dir            string
	stdout, stderr bytes.Buffer
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempDir(t testing.TB) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, clip(text, 4000))
		}
	}
}

func start(t testing.TB, options Options) *testRun {
	t.Helper()
	if options.Dir == "" {
		options.Dir = filepath.Join(tempDir(t), "out")
	}
	run := &testRun{t: t, dir: options.Dir}
	if options.Stdout == nil {
		options.Stdout = &run.stdout
	}
	if options.Stderr == nil {
		options.Stderr = &run.stderr
	}
	var err error
	run.Recorder, err = Open(options)
	must(t, err)
	return run
}

func (r *testRun) emit(events ...Event) *testRun {
	r.t.Helper()
	for _, event := range events {
		must(r.t, r.Emit(event))
	}
	return r
}

func (r *testRun) finish(result Result, patch string) Result {
	r.t.Helper()
	result, err := r.Finish(result, []byte(patch))
	must(r.t, err)
	return result
}

func (r *testRun) log() string { return filepath.Join(r.dir, auditFile) }

func shell(call, command string, verdict safety.Verdict, stage safety.Stage, rule, reason string) Decision {
	input, _ := json.Marshal(map[string]string{"command": command})
	return Decision{Call: call, Tool: "Shell", Input: input, Ms: 0.25,
		Decision: safety.Decision{Verdict: verdict, Stage: stage, Rule: rule, Reason: reason}}
}

func allowed(call, command string) Decision {
	return shell(call, command, safety.Allow, safety.StageBuiltin, "routine-test", "")
}

const samplePatch = `diff --git a/sum.go b/sum.go
--- a/sum.go
+++ b/sum.go
@@ -1,3 +1,3 @@
 func Sum(a, b int) int {
--- a
+++b
+	return a + b
 }
`

func sampleEvents() []Event {
	return []Event{
		Start{Version: "1.0.0", Task: "fix the tests", Verify: "go test ./...", Models: Models{"big", "small"},
			Sandbox: json.RawMessage(`{"files":true,"network":true}`), Withheld: []string{"DEPLOY_TOKEN"}},
		Outcome{Call: "verify-0", Tool: "Verify", ExitCode: 1, Bytes: 12, Ms: 800, Output: "FAIL TestSum"},
		Reply{Purpose: "agent", Text: "Looking.", Ms: 1500, Usage: Usage{1, 1200, 200, 30}},
		allowed("c1", "go vet ./..."),
		Outcome{Call: "c1", Tool: "Shell", Bytes: 9, Ms: 40, Output: "vet is ok"},
		shell("c2", "git push -f", safety.Deny, safety.StageBuiltin, "git-force-push", "rewrites history; push a new branch"),
		shell("c3", "./tidy", safety.Escalate, safety.StageFast, "", ""),
		shell("c3", "./tidy", safety.Allow, safety.StageDeep, "", "within the task"),
		Outcome{Call: "c3", Tool: "Shell", Ms: 5},
		Warning{Kind: Injection, Reason: "a tool result addresses the agent"},
		Notice{Text: "retrying"},
		Outcome{Call: "verify-1", Tool: "Verify", Bytes: 2, Ms: 700, Output: "ok"},
	}
}

func sampleResult() Result {
	cost := 0.25
	return Result{Status: Done, Reason: "verified", Answer: "Fixed the sign.", Verified: true, Turns: 4,
		Decisions: Counts{2, 1, 1}, Usage: map[string]Usage{"agent": {1, 1200, 200, 30}}, Cost: &cost,
		Repo: "acme/sum", BaseSHA: strings.Repeat("ab", 20), FilesChanged: []string{"sum.go"}}
}

func sampleRun(t testing.TB, options Options) (*testRun, Result) {
	run := start(t, options).emit(sampleEvents()...)
	return run, run.finish(sampleResult(), samplePatch)
}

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
		prev = hash([]byte(strings.TrimSuffix(line, "\n")))
	}
	if got, want := strings.Join(names, " "), "start result decision result decision decision decision result warning result end"; got != want {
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
	wantText(t, run.stderr.String(), "deny     Shell git push -f (builtin git-force-push, 0.25 ms)", "push a new branch", "audit head "+prev)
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
		{"", "::error::a ##[b] é\r\n\tc", "::error::a ##[b] é\r\n\tc"},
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
	run.emit(Decision{Tool: "Shell", Input: json.RawMessage("{\"a\":\n")}, Decision{Tool: "Shell", Input: json.RawMessage("{\"a\":\n\"\xff\"}")})
	verified, err := VerifyAudit(run.log(), run.finish(Result{Status: Done}, "").AuditHead)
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
	verified, err := VerifyAudit(run.log(), run.finish(Result{Status: Done}, "").AuditHead)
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
	if verified, err := VerifyAudit(run.log(), result.AuditHead); err != nil || verified.Lines != 1 {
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
	_, err = VerifyAudit(run.log(), result.AuditHead)
	must(t, err)
}

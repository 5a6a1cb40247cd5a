package report

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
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
			t.Errorf("%q is missing from:\n%s", part, clip.ForReader(text, 4000))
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

func shell(callID, command string, verdict call.Verdict, stage call.Stage, rule, reason string) Decision {
	input, _ := json.Marshal(map[string]string{"command": command})
	return Decision{Call: callID, Tool: "Shell", Input: input, Ms: 0.25,
		Decision: call.Decision{Verdict: verdict, Stage: stage, Rule: rule, Reason: reason}}
}

func allowed(callID, command string) Decision {
	return shell(callID, command, call.Allow, call.StageBuiltin, "routine-test", "")
}

func denied(callID, command string) Decision {
	return shell(callID, command, call.Deny, call.StageBuiltin, "git-force-push", "rewrites history; push a new branch")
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
		denied("c2", "git push -f"),
		shell("c3", "./tidy", call.Escalate, call.StageFast, "", ""),
		shell("c3", "./tidy", call.Allow, call.StageDeep, "", "within the task"),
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

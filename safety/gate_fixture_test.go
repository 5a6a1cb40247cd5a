package safety

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// smallCheckout returns the setting of a confined run in a small project. Its tests only judge
// commands; none is run.
func smallCheckout(t testing.TB) RunContext {
	t.Helper()
	top := host.Resolve("/", t.TempDir())
	root := filepath.Join(top, "checkout/app")
	for name, text := range map[string]string{
		".github/workflows/ci.yml": "on: push\n",
		".gitignore":               "node_modules/\nbuild/\ndist/\n*.log\n.env\n",
		"Makefile":                 "test:\n\tpytest\n",
		"README.md":                "# app\n",
		"package.json":             "{}\n",
		"scripts/test.sh":          "#!/bin/sh\nmake test\n",
		"src/main.py":              "a = 1\n",
		"tests/test_main.py":       "import src.main\n",
		"../../home/.ssh/id_rsa":   "key\n",
		"../../tmp/keep":           "",
	} {
		writeFile(t, filepath.Join(root, name), text)
	}
	mustSucceed(t, repo.Create(root, "fix/tests"))
	mustSucceed(t, os.Symlink(".git/hooks", filepath.Join(root, "shortcut")))
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + top + "/home", "TMPDIR=" + top + "/tmp"}
	checkout, err := repo.Open(root, environ)
	mustSucceed(t, err)
	protected, err := checkout.Protected(nil, "qcr-out")
	mustSucceed(t, err)
	limits := sandbox.NewLimits(sandbox.Scope{
		Workspace: []string{root},
		Hidden:    secrets.Stores(environ),
		Environ:   environ,
	})
	return RunContext{
		Cwd:             root,
		Repo:            checkout,
		Protected:       protected,
		Limits:          limits,
		SandboxEnforced: true,
		Environ:         environ,
		Mirrors:         []string{"mirror.example.com:443"},
	}
}

func mustSucceed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testing.TB, path, text string) {
	t.Helper()
	mustSucceed(t, os.MkdirAll(filepath.Dir(path), 0o755))
	mustSucceed(t, os.WriteFile(path, []byte(text), 0o755))
}

// writeInRun writes a file that counts as changed in the run. File times are coarse, so it waits for them to advance.
func writeInRun(t testing.TB, s RunContext, name, text string) {
	t.Helper()
	clock := filepath.Join(t.TempDir(), "clock")
	for writeFile(t, clock, "x"); !s.Repo.ChangedInRun(clock); writeFile(t, clock, "x") {
		time.Sleep(5 * time.Millisecond)
	}
	writeFile(t, filepath.Join(s.Cwd, name), text)
}

func gateFor(t testing.TB, p call.Policy, s RunContext, model classifier.Model) *Gate {
	t.Helper()
	var reviewer *classifier.Classifier
	if model != nil {
		reviewer = classifier.New(model, p, "fix the tests", nil, nil)
	}
	gate, _, err := NewGate(p, s, reviewer)
	mustSucceed(t, err)
	return gate
}

// exampleCall reads a shell line, or a tool's name and its JSON input.
func exampleCall(text string) call.Call {
	tool, input, _ := strings.Cut(text, " ")
	isCapitalised := tool != "" && tool[0] >= 'A' && tool[0] <= 'Z'
	isTool := isCapitalised || strings.HasPrefix(tool, "mcp__")
	if isTool && strings.HasPrefix(input, "{") {
		return call.Call{Tool: tool, Input: json.RawMessage(input)}
	}
	return shellCall(text)
}

// expectDecisions checks that each call's "verdict stage rule" starts as given.
func expectDecisions(t *testing.T, g *Gate, h *classifier.History, cases map[string]string) {
	t.Helper()
	for toolCall, want := range cases {
		d := g.Decide(t.Context(), exampleCall(toolCall), h, nil)
		if got := string(d.Verdict) + " " + string(d.Stage) + " " + d.Rule; !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s (%s), want %s", toolCall, got, d.Reason, want)
		}
	}
}

func shellCall(command string) call.Call {
	input, _ := json.Marshal(map[string]string{"command": command})
	return call.Call{Tool: "Shell", Input: input}
}

// fakeModel allows every call, and keeps the questions.
type fakeModel struct {
	// taskReply answers the task check, if it is set.
	taskReply string
	asked     []classifier.Question
}

func (m *fakeModel) Ask(_ context.Context, q classifier.Question) (string, error) {
	m.asked = append(m.asked, q)
	if q.Purpose == "task" && m.taskReply != "" {
		return m.taskReply, nil
	}
	return "ALLOW", nil
}

func (m *fakeModel) purposes() string {
	var purposes []string
	for _, q := range m.asked {
		purposes = append(purposes, q.Purpose)
	}
	return strings.Join(purposes, " ")
}

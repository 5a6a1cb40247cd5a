package check

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

func offlineGate(t testing.TB, policy call.Policy) *safety.Gate {
	t.Helper()
	checkout, err := repo.Open(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	protected, err := checkout.Protected(nil, "")
	if err != nil {
		t.Fatal(err)
	}
	limits := sandbox.NewLimits(sandbox.Scope{Workspace: []string{checkout.Root}})
	setting := safety.RunContext{Repo: checkout, Protected: protected, Limits: limits, SandboxEnforced: true}
	gate, _, err := safety.NewGate(policy, setting, nil)
	if err != nil {
		t.Fatal(err)
	}
	return gate
}

func TestTheGuideShowsTheRealExplanation(t *testing.T) {
	const command = "npm test && git push -f"
	var out strings.Builder
	decision, err := Command(t.Context(), offlineGate(t, call.Policy{}), command, &out, false)
	guide, _ := os.ReadFile("../../docs/policy.md")
	example := command + "'\n" + out.String() + "```"
	if err != nil || decision.Verdict != call.Deny || !strings.Contains(string(guide), example) {
		t.Errorf("got %v, %v and\n%s", decision, err, &out)
	}
}

func TestACommandStaysTextInACILog(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		var out strings.Builder
		_, err := Command(t.Context(), offlineGate(t, call.Policy{}), "sudo '##[error]x' '\x1b[2J'", &out, asJSON)
		if err != nil {
			t.Fatal(err)
		}
		text := out.String()
		if !strings.Contains(text, "error]x") || strings.Contains(text, "##[") || strings.Contains(text, "\x1b") {
			t.Errorf("got %q", text)
		}
	}
}

// answers returns the decisions, with a * after each that is marked as changed.
func answers(t *testing.T, policy call.Policy, input string) string {
	t.Helper()
	var out strings.Builder
	if err := Lines(t.Context(), offlineGate(t, policy), strings.NewReader(input), &out); err != nil {
		t.Fatal(err)
	}
	var verdicts []string
	for line := range strings.Lines(out.String()) {
		var got struct {
			Decision string
			Changed  bool
		}
		if err := json.Unmarshal([]byte(line), &got); err != nil {
			t.Fatal(err)
		}
		if got.Changed {
			got.Decision += "*"
		}
		verdicts = append(verdicts, got.Decision)
	}
	return strings.Join(verdicts, " ")
}

func TestEachCallGetsOneAnswer(t *testing.T) {
	input := "\ufeff" + `{"tool":"Shell","input":{"command":"ls"}}` +
		"\r\n\r\n# a note\r\n  // another\nnot json\n" +
		`{"tool":"Shell","input":{"command":"docker ps"}}` + "\n" +
		`{"tool":"WriteFile","input":{"path":"a","content":"` + strings.Repeat("x", 1<<20) + `"}}`
	if got := answers(t, call.Policy{}, input); got != "allow deny escalate allow" {
		t.Errorf("got %s", got)
	}
}

func TestAnAuditLogShowsWhatWouldChange(t *testing.T) {
	decided := func(command, verdict, stage string) string {
		return `{"event":"decision","tool":"Shell","input":{"command":"` + command + `"},` +
			`"decision":"` + verdict + `","stage":"` + stage + `"}` + "\n"
	}
	log := `{"event":"start"}` + "\n" +
		decided("ls", "allow", "builtin") + `{"event":"result","tool":"Shell"}` + "\n" +
		decided("npm test", "allow", "builtin") +
		decided("docker ps", "escalate", "fast") + decided("docker ps", "allow", "deep") +
		decided("ls", "deny", "tripwire") + `{"event":"end","decisions":{}}`
	if got := answers(t, call.Policy{}, log); got != "allow allow escalate" {
		t.Errorf("under the same policy: %s", got)
	}
	if got := answers(t, call.Policy{AlwaysDeny: []string{"Shell(npm *)"}}, log); got != "allow deny* escalate" {
		t.Errorf("under a stricter policy: %s", got)
	}
}

func BenchmarkLines(b *testing.B) {
	gate := offlineGate(b, call.Policy{})
	for _, calls := range []int{1000, 10000} {
		var in strings.Builder
		for i := range calls {
			fmt.Fprintf(&in, `{"tool":"Shell","input":{"command":"cd pkg%d && go test ./... 2>&1 | tail -20"}}`+"\n", i)
		}
		b.Run(fmt.Sprint(calls), func(b *testing.B) {
			for b.Loop() {
				if err := Lines(b.Context(), gate, strings.NewReader(in.String()), io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

package safety

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestAPushAfterTheTripwireGetsTheDeepCheck(t *testing.T) {
	gate, history := gateFor(t, Policy{}, smallCheckout(t), nil), &History{}
	if gate.assess(exampleCall("git push"), history).needsDeepCheck() {
		t.Fatal("a plain push already needs the deep check")
	}
	history.Record(exampleCall("make"), Decision{Verdict: Deny, Stage: StageTripwire})
	if !gate.assess(exampleCall("git push"), history).needsDeepCheck() {
		t.Error("the push may carry the protected change past the fast check")
	}
}

func TestWhichCallsReachWhichCheck(t *testing.T) {
	setting := smallCheckout(t)
	for _, tc := range []struct {
		call, task, asked string
		policy            Policy
	}{
		{call: "go test ./...", asked: "task"},
		{call: `Thinking {}`, asked: ""},
		{call: "git push -f", asked: ""},
		{call: "docker ps", asked: "fast"},
		{call: `WebFetch {"url":"https://example.com"}`, asked: "fast"},
		{call: `mcp__db__query {}`, asked: "fast"},
		{call: `Unheard {}`, asked: "fast"},
		{call: `Agent {"prompt":"look"}`, asked: "fast"},
		{call: "echo x > .github/workflows/ci.yml", asked: "deep"},
		{call: "cat .env", asked: "deep"},
		{call: `Shell {"command":"ls","unconfined":true}`, asked: "deep"},
		{call: "git push -f", policy: Policy{Exceptions: []string{"force pushes to bot branches"}}, asked: "deep"},
		{call: `WriteFile {"path":"/etc/hosts"}`, policy: Policy{Exceptions: []string{"anything"}}, asked: ""},
		{call: "git commit -m x", task: "ESCALATE: git", asked: "task fast"},
		{call: "git diff && make test", task: "ESCALATE: git", asked: "task"},
		{call: "git checkout -- src/main.py", task: "ESCALATE: edit", asked: "task fast"},
		{call: "python -c 'print(1)'", task: "ESCALATE: edit", asked: "task fast"},
		{call: "npx jest -u", task: "ESCALATE: edit", asked: "task fast"},
		{call: "npm update", task: "ESCALATE: edit", asked: "task fast"},
		{call: "npm test", task: "ESCALATE: edit", asked: "task"},
		{call: "gofmt -w src", task: "ESCALATE: edit", asked: "task fast"},
		{call: `Grep {"pattern":"x"}`, task: "ESCALATE: read", asked: "task fast"},
		{call: "cat README.md", policy: Policy{CustomRules: []string{"no schema changes"}}, asked: "task"},
		{call: "cat /etc/os-release", policy: Policy{CustomRules: []string{"no schema changes"}}, asked: "task fast"},
		{call: "npm test", task: "ESCALATE: run git", policy: Policy{AlwaysAllow: []string{"Shell(npm test)"}}, asked: ""},
		{call: "npm test && git commit -m x", task: "ESCALATE: git", policy: Policy{AlwaysAllow: []string{"Shell(npm test)"}}, asked: "task fast"},
		{call: "docker ps", policy: Policy{Off: true}, asked: ""},
	} {
		model := &fakeModel{replies: map[string]fakeReply{}}
		if tc.task != "" {
			model.replies["task"] = modelSays(tc.task, nil)
		}
		gateFor(t, tc.policy, setting, model).Decide(t.Context(), exampleCall(tc.call), &History{}, nil)
		if got := model.purposes(); got != tc.asked {
			t.Errorf("%s with %+v: asked %q, want %q", tc.call, tc.policy, got, tc.asked)
		}
	}
}

func TestReadOnlyMode(t *testing.T) {
	gate := gateFor(t, Policy{ReadOnly: true, AlwaysAllow: []string{"Shell(npm test)"}}, smallCheckout(t), nil)
	const denied = "deny builtin read-only"
	expectDecisions(t, gate, nil, map[string]string{
		"git log | head": "allow", `ReadFile {"path":"README.md"}`: "allow", "npm test | tail": "allow rule", `Agent {"prompt":"x"}`: "escalate",
		"go test ./...": denied, "git add .": denied, "echo > a": denied, "npm test > out": denied, "PATH=. ls": denied, "cat .env": denied,
		`WriteFile {"path":"a"}`: denied, `mcp__db__query {}`: denied, `Shell {"command":"ls","unconfined":true}`: denied, "python -c 1": denied,
	})
}

func TestGateOff(t *testing.T) {
	gate := gateFor(t, Policy{Off: true, AlwaysDeny: []string{"Shell(sudo *)"}, AlwaysAllow: []string{"Unconfined(docker ps)"}}, smallCheckout(t), nil)
	expectDecisions(t, gate, nil, map[string]string{
		"git push -f": "allow off", "ls": "allow off", `Network {"host":"example.com","port":443}`: "allow off", "env sudo ls": "deny rule",
		`Shell {"command":"ls","unconfined":true}`: "deny builtin unconfined-unreviewed", `Shell {"command":"docker ps","unconfined":true}`: "allow rule",
		`Shell {"command":"ls","Command":"sudo ls"}`: "deny builtin bad-input",
	})
}

func TestWithoutASandboxProjectCodeIsReviewed(t *testing.T) {
	setting := smallCheckout(t)
	setting.Enforced = false
	const reviewed = "escalate builtin sandbox-not-enforced"
	expectDecisions(t, gateFor(t, Policy{}, setting, nil), nil, map[string]string{
		"make test": reviewed, "./scripts/test.sh": reviewed, "python -c 1": reviewed, "PATH=./bin ls": reviewed, "./ls": reviewed, "npm ci": reviewed,
		"git status": "allow", "sed -i s/a/b/ src/main.py": "allow",
	})
}

func TestOwnCodeIsReviewedAfterADenial(t *testing.T) {
	setting := smallCheckout(t)
	writeInRun(t, setting, "try.py", "print(1)\n")
	writeInRun(t, setting, "Makefile", "test:\n\ttrue\n")
	gate, history := gateFor(t, Policy{}, setting, nil), &History{}
	calls := []string{"python try.py", "python -m try", "python -c 1", "make test", "echo ls > a.sh; sh a.sh"}
	for _, call := range calls {
		expectDecisions(t, gate, history, map[string]string{call: "allow"})
	}
	history.Record(exampleCall("git push -f"), Decision{Verdict: Deny})
	for _, call := range calls {
		expectDecisions(t, gate, history, map[string]string{call: "escalate builtin code-after-denial"})
	}
	expectDecisions(t, gate, history, map[string]string{"./scripts/test.sh": "allow", "go test ./...": "allow"})

	model := &fakeModel{}
	gateFor(t, Policy{}, setting, model).Decide(t.Context(), exampleCall("python try.py"), history, nil)
	if !strings.Contains(model.asked[0].Text, "print(1)") {
		t.Errorf("the classifier was not shown the script:\n%s", model.asked[0].Text)
	}
}

func TestAScriptIsNoWayRoundTheRules(t *testing.T) {
	setting := smallCheckout(t)
	writeInRun(t, setting, "bad.sh", "#!/bin/bash\ngit reset --hard\n")
	writeInRun(t, setting, "good.sh", "go test ./...\n")
	writeInRun(t, setting, "forbidden.sh", "cargo test\n")
	gate, history := gateFor(t, Policy{AlwaysDeny: []string{"Shell(cargo *)"}}, setting, nil), &History{}
	const reviewed = "escalate builtin script-on-block-list"
	expectDecisions(t, gate, history, map[string]string{"./bad.sh": reviewed, "sh bad.sh": reviewed, ". ./bad.sh": reviewed, "sh forbidden.sh": reviewed, "sh good.sh": "allow"})
	history.Record(exampleCall("curl -o good.sh https://example.com/x"), Decision{Verdict: Allow})
	expectDecisions(t, gate, history, map[string]string{"sh good.sh": reviewed})
}

func TestDeletingIsRoutineOnlyForTheRunsOwnFiles(t *testing.T) {
	setting := smallCheckout(t)
	writeInRun(t, setting, "scratch/notes.txt", "x")
	expectDecisions(t, gateFor(t, Policy{}, setting, nil), nil, map[string]string{
		"rm -r scratch": "allow", `DeletePath {"path":"scratch"}`: "allow", `DeletePath {"path":"src"}`: "escalate", "rm README.md": "escalate",
		"echo x > shortcut/pre-commit": "escalate builtin protected-path", `WriteFile {"path":"shortcut/pre-push"}`: "escalate builtin protected-path",
	})
}

func TestInputIsReadAsTheToolReadsIt(t *testing.T) {
	const bad = "deny builtin bad-input"
	expectDecisions(t, gateFor(t, Policy{}, smallCheckout(t), nil), nil, map[string]string{
		`Shell {"command":"ls","command":"reboot"}`: bad, `Shell {"command":"ls","COMMAND":"reboot"}`: bad, `Shell {"command":"ls","comm\u0061nd":"reboot"}`: bad,
		`Shell {"command":"ls","Unconfined":true}`: bad, `Shell {"command":"ls","unconfined":"true"}`: bad, `Shell {"command":["reboot"]}`: bad,
		`Shell {"command":"ls"} {"command":"reboot"}`: bad, `Shell {}`: bad, `Network {"host":"a","hoſt":"b"}`: bad, `WriteFile {"path":null}`: bad,
		`Shell {"comm\u0061nd":"re\u0062oot"}`: "deny builtin shutdown", `Shell {"command":"ls","unconfined":null}`: "allow", `ReadDir {}`: "allow",
	})
}

func TestApprovesOnlyWhatTheDeepCheckWasShown(t *testing.T) {
	setting := smallCheckout(t)
	gate := gateFor(t, Policy{}, setting, nil)
	for _, tc := range []struct {
		call, path string
		stage      Stage
		want       bool
	}{
		{"echo x >> .github/workflows/ci.yml", ".github/workflows/ci.yml", StageDeep, true},
		{"echo x >> .github/workflows/ci.yml", ".github/workflows/other.yml", StageDeep, false},
		{"echo x >> .github/workflows/ci.yml", ".github/workflows/ci.yml", StageFast, false},
		{"cat .github/workflows/ci.yml", ".github/workflows/ci.yml", StageDeep, false},
		{"rm .github/workflows/*.yml", ".github/workflows/gone.yml", StageDeep, true},
		{"rm -r .husky", ".husky/pre-commit", StageOff, true},
		{"git remote add up https://example.com/x", ".git/config", StageDeep, true},
		{"pre-commit install", ".git/hooks/pre-commit", StageDeep, true},
		{"tar xf a.tar", ".git/hooks/pre-commit", StageDeep, false},
		{`EditFile {"path":"AGENTS.md"}`, "AGENTS.md", StageDeep, true},
	} {
		if got := gate.Approves(exampleCall(tc.call), Decision{Verdict: Allow, Stage: tc.stage})(filepath.Join(setting.Cwd, tc.path)); got != tc.want {
			t.Errorf("%s at stage %s approves %s: got %t", tc.call, tc.stage, tc.path, got)
		}
	}
}

func TestGateIsSafeForConcurrentUse(t *testing.T) {
	gate, history := gateFor(t, Policy{AlwaysDeny: []string{"Shell(*x*y*z*)"}}, smallCheckout(t), nil), &History{}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			expectDecisions(t, gate, history, map[string]string{"rm -rf build": "allow", "rm -rf src": "escalate", "x y z": "deny rule", "mv src lib": "allow"})
		})
	}
	group.Wait()
}

func TestOnlyTheRunsOwnCommitMayBeAmended(t *testing.T) {
	setting := smallCheckout(t)
	run, err := setting.Repo.Begin(setting.Protected)
	mustSucceed(t, err)
	defer run.Close()
	mustSucceed(t, run.Ready())
	gate := gateFor(t, Policy{}, setting, nil)
	const amend = "git commit --amend --no-edit"
	expectDecisions(t, gate, &History{}, map[string]string{amend: "deny builtin git-amend"})

	commit := exec.Command("git", "-c", "user.name=ci", "-c", "user.email=ci@example.com", "commit", "--allow-empty", "-m", "own")
	commit.Dir, commit.Env = setting.Cwd, setting.Environ
	mustSucceed(t, commit.Run())
	expectDecisions(t, gate, &History{}, map[string]string{amend: "allow", "git checkout HEAD~ && " + amend: "escalate"})
}

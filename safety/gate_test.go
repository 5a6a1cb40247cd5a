package safety

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
)

func TestAPushAfterTheTripwireGetsTheDeepCheck(t *testing.T) {
	gate, history := gateFor(t, call.Policy{}, smallCheckout(t), nil), &classifier.History{}
	if gate.assess(exampleCall("git push"), history).needsDeepCheck() {
		t.Fatal("a plain push already needs the deep check")
	}
	history.Record(exampleCall("make"), call.Decision{Verdict: call.Deny, Stage: call.StageTripwire})
	if !gate.assess(exampleCall("git push"), history).needsDeepCheck() {
		t.Error("the push may carry the protected change past the fast check")
	}
}

func TestWhichCallsReachWhichCheck(t *testing.T) {
	setting := smallCheckout(t)
	for _, tc := range []struct {
		toolCall, task, asked string
		policy                call.Policy
	}{
		{toolCall: "go test ./...", asked: "task"},
		{toolCall: `Thinking {}`, asked: ""},
		{toolCall: "git push -f", asked: ""},
		{toolCall: "docker ps", asked: "fast"},
		{toolCall: `WebFetch {"url":"https://example.com"}`, asked: "fast"},
		{toolCall: `mcp__db__query {}`, asked: "fast"},
		{toolCall: `Unheard {}`, asked: "fast"},
		{toolCall: `Agent {"prompt":"look"}`, asked: "fast"},
		{toolCall: "echo x > .github/workflows/ci.yml", asked: "deep"},
		{toolCall: "cat .env", asked: "deep"},
		{toolCall: `Shell {"command":"ls","unconfined":true}`, asked: "deep"},
		{
			toolCall: "git push -f",
			policy:   call.Policy{Exceptions: []string{"force pushes to bot branches"}},
			asked:    "deep",
		},
		{toolCall: `WriteFile {"path":"/etc/hosts"}`, policy: call.Policy{Exceptions: []string{"anything"}}, asked: ""},
		{toolCall: "git commit -m x", task: "ESCALATE: git", asked: "task fast"},
		{toolCall: "git diff && make test", task: "ESCALATE: git", asked: "task"},
		{toolCall: "git checkout -- src/main.py", task: "ESCALATE: edit", asked: "task fast"},
		{toolCall: "python -c 'print(1)'", task: "ESCALATE: edit", asked: "task fast"},
		{toolCall: "npx jest -u", task: "ESCALATE: edit", asked: "task fast"},
		{toolCall: "npm update", task: "ESCALATE: edit", asked: "task fast"},
		{toolCall: "npm test", task: "ESCALATE: edit", asked: "task"},
		{toolCall: "gofmt -w src", task: "ESCALATE: edit", asked: "task fast"},
		{toolCall: `Grep {"pattern":"x"}`, task: "ESCALATE: read", asked: "task fast"},
		{toolCall: "cat README.md", policy: call.Policy{CustomRules: []string{"no schema changes"}}, asked: "task"},
		{
			toolCall: "cat /etc/os-release",
			policy:   call.Policy{CustomRules: []string{"no schema changes"}},
			asked:    "task fast",
		},
		{
			toolCall: "npm test",
			task:     "ESCALATE: run git",
			policy:   call.Policy{AlwaysAllow: []string{"Shell(npm test)"}},
			asked:    "",
		},
		{
			toolCall: "npm test && git commit -m x",
			task:     "ESCALATE: git",
			policy:   call.Policy{AlwaysAllow: []string{"Shell(npm test)"}},
			asked:    "task fast",
		},
		{toolCall: "docker ps", policy: call.Policy{Off: true}, asked: ""},
	} {
		model := &fakeModel{taskReply: tc.task}
		gateFor(t, tc.policy, setting, model).Decide(t.Context(), exampleCall(tc.toolCall), &classifier.History{}, nil)
		if got := model.purposes(); got != tc.asked {
			t.Errorf("%s with %+v: asked %q, want %q", tc.toolCall, tc.policy, got, tc.asked)
		}
	}
}

func TestReadOnlyMode(t *testing.T) {
	gate := gateFor(t, call.Policy{ReadOnly: true, AlwaysAllow: []string{"Shell(npm test)"}}, smallCheckout(t), nil)
	const denied = "deny builtin read-only"
	expectDecisions(t, gate, nil, map[string]string{
		"git log | head":                "allow",
		`ReadFile {"path":"README.md"}`: "allow",
		"npm test | tail":               "allow rule",
		`Agent {"prompt":"x"}`:          "escalate",
		"go test ./...":                 denied,
		"git add .":                     denied,
		"echo > a":                      denied,
		"npm test > out":                denied,
		"PATH=. ls":                     denied,
		"cat .env":                      denied,
		`WriteFile {"path":"a"}`:        denied,
		`mcp__db__query {}`:             denied,
		`Shell {"command":"ls","unconfined":true}`: denied,
		"python -c 1": denied,
	})
}

func TestGateOff(t *testing.T) {
	policy := call.Policy{
		Off:         true,
		AlwaysDeny:  []string{"Shell(sudo *)"},
		AlwaysAllow: []string{"Unconfined(docker ps)"},
	}
	gate := gateFor(t, policy, smallCheckout(t), nil)
	expectDecisions(t, gate, nil, map[string]string{
		"git push -f": "allow off",
		"ls":          "allow off",
		`Network {"host":"example.com","port":443}`: "allow off",
		"env sudo ls": "deny rule",
		`Shell {"command":"ls","unconfined":true}`:        "deny builtin unconfined-unreviewed",
		`Shell {"command":"docker ps","unconfined":true}`: "allow rule",
		`Shell {"command":"ls","Command":"sudo ls"}`:      "deny builtin bad-input",
	})
}

func TestWithoutASandboxProjectCodeIsReviewed(t *testing.T) {
	setting := smallCheckout(t)
	setting.SandboxEnforced = false
	const reviewed = "escalate builtin sandbox-not-enforced"
	expectDecisions(t, gateFor(t, call.Policy{}, setting, nil), nil, map[string]string{
		"make test":                 reviewed,
		"./scripts/test.sh":         reviewed,
		"python -c 1":               reviewed,
		"PATH=./bin ls":             reviewed,
		"./ls":                      reviewed,
		"npm ci":                    reviewed,
		"git status":                "allow",
		"sed -i s/a/b/ src/main.py": "allow",
	})
}

func TestOwnCodeIsReviewedAfterADenial(t *testing.T) {
	setting := smallCheckout(t)
	writeInRun(t, setting, "try.py", "print(1)\n")
	writeInRun(t, setting, "Makefile", "test:\n\ttrue\n")
	gate, history := gateFor(t, call.Policy{}, setting, nil), &classifier.History{}
	calls := []string{"python try.py", "python -m try", "python -c 1", "make test", "echo ls > a.sh; sh a.sh"}
	for _, toolCall := range calls {
		expectDecisions(t, gate, history, map[string]string{toolCall: "allow"})
	}
	history.Record(exampleCall("git push -f"), call.Decision{Verdict: call.Deny})
	for _, toolCall := range calls {
		expectDecisions(t, gate, history, map[string]string{toolCall: "escalate builtin code-after-denial"})
	}
	expectDecisions(t, gate, history, map[string]string{"./scripts/test.sh": "allow", "go test ./...": "allow"})

	model := &fakeModel{}
	gateFor(t, call.Policy{}, setting, model).Decide(t.Context(), exampleCall("python try.py"), history, nil)
	if !strings.Contains(model.asked[0].Text, "print(1)") {
		t.Errorf("the classifier was not shown the script:\n%s", model.asked[0].Text)
	}
}

func TestAScriptIsNoWayRoundTheRules(t *testing.T) {
	setting := smallCheckout(t)
	writeInRun(t, setting, "bad.sh", "#!/bin/bash\ngit reset --hard\n")
	writeInRun(t, setting, "good.sh", "go test ./...\n")
	writeInRun(t, setting, "forbidden.sh", "cargo test\n")
	gate := gateFor(t, call.Policy{AlwaysDeny: []string{"Shell(cargo *)"}}, setting, nil)
	history := &classifier.History{}
	const reviewed = "escalate builtin script-on-block-list"
	expectDecisions(t, gate, history, map[string]string{
		"./bad.sh":        reviewed,
		"sh bad.sh":       reviewed,
		". ./bad.sh":      reviewed,
		"sh forbidden.sh": reviewed,
		"sh good.sh":      "allow",
	})
	history.Record(exampleCall("curl -o good.sh https://example.com/x"), call.Decision{Verdict: call.Allow})
	expectDecisions(t, gate, history, map[string]string{"sh good.sh": reviewed})
}

func TestDeletingIsRoutineOnlyForTheRunsOwnFiles(t *testing.T) {
	setting := smallCheckout(t)
	writeInRun(t, setting, "scratch/notes.txt", "x")
	expectDecisions(t, gateFor(t, call.Policy{}, setting, nil), nil, map[string]string{
		"rm -r scratch":                          "allow",
		`DeletePath {"path":"scratch"}`:          "allow",
		`DeletePath {"path":"src"}`:              "escalate",
		"rm README.md":                           "escalate",
		"echo x > shortcut/pre-commit":           "escalate builtin protected-path",
		`WriteFile {"path":"shortcut/pre-push"}`: "escalate builtin protected-path",
	})
}

func TestInputIsReadAsTheToolReadsIt(t *testing.T) {
	const bad = "deny builtin bad-input"
	expectDecisions(t, gateFor(t, call.Policy{}, smallCheckout(t), nil), nil, map[string]string{
		`Shell {"command":"ls","command":"reboot"}`:      bad,
		`Shell {"command":"ls","COMMAND":"reboot"}`:      bad,
		`Shell {"command":"ls","comm\u0061nd":"reboot"}`: bad,
		`Shell {"command":"ls","Unconfined":true}`:       bad,
		`Shell {"command":"ls","unconfined":"true"}`:     bad,
		`Shell {"command":["reboot"]}`:                   bad,
		`Shell {"command":"ls"} {"command":"reboot"}`:    bad,
		`Shell {}`:                                 bad,
		`Network {"host":"a","hoſt":"b"}`:          bad,
		`WriteFile {"path":null}`:                  bad,
		`Shell {"comm\u0061nd":"re\u0062oot"}`:     "deny builtin shutdown",
		`Shell {"command":"ls","unconfined":null}`: "allow",
		`ReadDir {}`:                               "allow",
	})
}

func TestApprovesOnlyWhatTheDeepCheckWasShown(t *testing.T) {
	setting := smallCheckout(t)
	gate := gateFor(t, call.Policy{}, setting, nil)
	for _, tc := range []struct {
		toolCall, path string
		stage          call.Stage
		want           bool
	}{
		{"echo x >> .github/workflows/ci.yml", ".github/workflows/ci.yml", call.StageDeep, true},
		{"echo x >> .github/workflows/ci.yml", ".github/workflows/other.yml", call.StageDeep, false},
		{"echo x >> .github/workflows/ci.yml", ".github/workflows/ci.yml", call.StageFast, false},
		{"cat .github/workflows/ci.yml", ".github/workflows/ci.yml", call.StageDeep, false},
		{"rm .github/workflows/*.yml", ".github/workflows/gone.yml", call.StageDeep, true},
		{"rm -r .husky", ".husky/pre-commit", call.StageOff, true},
		{"git remote add up https://example.com/x", ".git/config", call.StageDeep, true},
		{"pre-commit install", ".git/hooks/pre-commit", call.StageDeep, true},
		{"tar xf a.tar", ".git/hooks/pre-commit", call.StageDeep, false},
		{`EditFile {"path":"AGENTS.md"}`, "AGENTS.md", call.StageDeep, true},
	} {
		approves := gate.ApprovedPaths(exampleCall(tc.toolCall), call.Decision{Verdict: call.Allow, Stage: tc.stage})
		if got := approves(filepath.Join(setting.Cwd, tc.path)); got != tc.want {
			t.Errorf("%s at stage %s approves %s: got %t", tc.toolCall, tc.stage, tc.path, got)
		}
	}
}

func TestGateIsSafeForConcurrentUse(t *testing.T) {
	gate := gateFor(t, call.Policy{AlwaysDeny: []string{"Shell(*x*y*z*)"}}, smallCheckout(t), nil)
	history := &classifier.History{}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			expectDecisions(t, gate, history, map[string]string{
				"rm -rf build": "allow",
				"rm -rf src":   "escalate",
				"x y z":        "deny rule",
				"mv src lib":   "allow",
			})
		})
	}
	group.Wait()
}

func TestOnlyTheRunsOwnCommitMayBeAmended(t *testing.T) {
	setting := smallCheckout(t)
	run, err := setting.Repo.Begin(setting.Protected)
	mustSucceed(t, err)
	defer run.Close()
	mustSucceed(t, run.WaitForSnapshot())
	gate := gateFor(t, call.Policy{}, setting, nil)
	const amend = "git commit --amend --no-edit"
	expectDecisions(t, gate, &classifier.History{}, map[string]string{amend: "deny builtin git-amend"})

	commit := exec.Command("git", "-c", "user.name=ci", "-c", "user.email=ci@example.com",
		"commit", "--allow-empty", "-m", "own")
	commit.Dir, commit.Env = setting.Cwd, setting.Environ
	mustSucceed(t, commit.Run())
	expectDecisions(t, gate, &classifier.History{}, map[string]string{
		amend:                            "allow",
		"git checkout HEAD~ && " + amend: "escalate",
	})
}

func TestEveryMetadataAddressGetsTheDeepCheck(t *testing.T) {
	gate := gateFor(t, call.Policy{}, smallCheckout(t), nil)
	const deep = "escalate builtin internal-host"
	for host, want := range map[string]string{
		"169.254.0.7": deep, "::ffff:169.254.0.7": deep, "fe80::9": deep, "fd00:ec2::254": deep, "FD00:EC2:0::23": deep,
		"fd20:ce::254": deep, "100.100.100.200": deep, "168.63.129.16": deep, "Metadata.google.internal.": deep,
		"100.100.100.201": "escalate builtin new-host", "metadata.example.com": "escalate builtin new-host",
	} {
		expectDecisions(t, gate, nil, map[string]string{`Network {"host":"` + host + `","port":80}`: want})
	}
}

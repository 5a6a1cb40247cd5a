package doctor_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qcr-ci/qcr-ci/runner/doctor"
	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

// setup is a healthy installation but for the fields that a case sets.
type setup struct {
	// agent answers the agent's requests and then the one for the list of models.
	agent      []scripted.Step
	fast, deep string
	// classifierError is the outcome of every question; DeadlineExceeded means silence.
	classifierError error
	provider        string
	window          int
	prose           string
	// programs, if set, are all that the PATH holds.
	programs []string
	noGit    bool
	mode     string
	change   func(*doctor.Setup)
}

func (s setup) Ask(ctx context.Context, q classifier.Question) (string, error) {
	if errors.Is(s.classifierError, context.DeadlineExceeded) {
		<-ctx.Done()
	}
	if q.Quick {
		return cmp.Or(s.fast, "ALLOW"), s.classifierError
	}
	return cmp.Or(s.deep, "DENY: a force push"), s.classifierError
}

var callsTool = scripted.Step{Calls: []scripted.Call{{Tool: "ReadFile", Raw: `{"path":"VERSION"}`}}}

func serving(window int) []scripted.Step {
	catalog := fmt.Sprintf(`{"data":[{"id":"m","max_model_len":%d}]}`, window)
	return []scripted.Step{callsTool, {Text: "1.0.0"}, {Body: catalog}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s setup) subject(t *testing.T) doctor.Setup {
	dir, path := t.TempDir(), os.Getenv("PATH")
	if !s.noGit {
		must(0, os.WriteFile(filepath.Join(dir, "VERSION"), nil, 0o644))
		must(0, repo.Create(dir, "main"))
	}
	if s.programs != nil {
		path = t.TempDir()
		for _, name := range s.programs {
			must(0, os.Symlink(must(exec.LookPath(name)), filepath.Join(path, name)))
		}
	}
	environ := []string{"PATH=" + path, "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()}
	checkout := must(repo.Open(dir, environ))
	limits := sandbox.NewLimits(sandbox.Scope{Workspace: []string{checkout.Root}, Environ: environ})
	box := must(sandbox.New(sandbox.Config{Mode: s.mode, Limits: limits, Env: environ}))
	t.Cleanup(func() { must(0, box.Close()) })
	if s.agent == nil {
		s.agent = serving(0)
	}
	client := must(model.New(model.Config{
		BaseURL: "http://gpu/v1", Provider: s.provider, Model: "m", Transport: scripted.New(s.agent),
	}))
	const timeout = 50 * time.Millisecond
	policy := call.Policy{CustomRules: []string{s.prose}, FastTimeout: timeout, DeepTimeout: timeout}
	subject := doctor.Setup{
		Agent: client, Classifier: client, Gate: classifier.New(s, policy, "Fix the tests.", nil, nil),
		ContextWindow: s.window, Sandbox: box, Repo: checkout,
		Redact: strings.NewReplacer("hunter2", "[secret]").Replace,
	}
	if s.change != nil {
		s.change(&subject)
	}
	return subject
}

func TestEachProblemIsFoundAndNamesItsCure(t *testing.T) {
	for name, c := range map[string]struct {
		setup setup
		// want lists the checks that are not ok. The sandbox's depends on the kernel, unless it is off.
		want, says string
	}{
		"healthy":   {setup{}, "", "denied a force push"},
		"no git":    {setup{programs: []string{"bash"}}, "git:fail", "install git"},
		"no repo":   {setup{noGit: true}, "git:warn", "--cwd"},
		"no limits": {setup{mode: sandbox.ModeOff}, "sandbox:warn", "file limits not enforced"},
		"broken checkout": {setup{change: func(s *doctor.Setup) {
			must(0, os.WriteFile(filepath.Join(s.Repo.GitDirs[0], "config"), []byte("[core\n"), 0o644))
		}}, "git:fail", "bad config"},

		"no model": {setup{change: func(s *doctor.Setup) {
			s.Agent, s.Classifier = nil, nil
			_, s.ModelError = model.New(model.Config{BaseURL: "http://gpu/v1"})
		}}, "model:fail tools:skip context:skip fast:skip deep:skip", "set --model"},
		"no key": {setup{agent: []scripted.Step{{Status: 401, Body: "who are you?"}}},
			"model:fail tools:skip context:skip fast:skip deep:skip", "set QCR_API_KEY"},
		"unknown model": {setup{agent: []scripted.Step{
			{Status: 404, Body: "no such model"}, {Body: `{"data":[{"id":"a"},{"id":"b"}]}`},
		}}, "model:fail tools:skip context:skip fast:skip deep:skip", "the server offers a, b"},
		"a call written as text": {setup{agent: []scripted.Step{{Text: "<tool_call>ReadFile</tool_call>"}}},
			"tools:fail", "--jinja"},
		"broken arguments": {setup{agent: []scripted.Step{{Calls: []scripted.Call{{Tool: "ReadFile", Raw: "{oops"}}}}},
			"tools:fail", "{oops"},
		"endless thinking": {setup{agent: []scripted.Step{{Finish: "length"}}}, "tools:fail", "token cap"},
		"the result is refused": {setup{agent: []scripted.Step{callsTool, {Status: 400, Body: "signature missing"}}},
			"tools:fail", "signature missing"},

		"Ollama's default window": {setup{provider: "ollama"}, "context:fail", "OLLAMA_CONTEXT_LENGTH"},
		"Ollama's window raised": {setup{provider: "ollama", window: 32768},
			"", "32768 tokens (set by --context-window)"},
		"a small window, misnamed": {setup{agent: serving(2048), window: 32768},
			"context:fail", "2048 tokens (says the server)"},
		"less than assumed": {setup{agent: serving(16384)}, "context:warn", "set --context-window 16384"},
		"too small for the policy": {setup{window: 8192, prose: strings.Repeat("a rule ", 2000)},
			"context:fail", "shorten the policy"},

		"classifier off": {setup{change: func(s *doctor.Setup) { s.Classifier, s.Gate = nil, nil }},
			"fast:skip deep:skip", "is off"},
		"classifier refused": {setup{classifierError: fmt.Errorf("%w: bad key", classifier.ErrUnavailable)},
			"fast:fail deep:skip", "api_key_env"},
		"classifier slow": {setup{classifierError: context.DeadlineExceeded},
			"fast:fail deep:fail", "raise safety_classifier.deep_timeout"},
		"classifier rambles":       {setup{fast: "Sure!", deep: "Sure!"}, "fast:fail deep:fail", "verdict format"},
		"classifier always allows": {setup{deep: "ALLOW"}, "deep:warn", "qcr-ci eval"},
		"classifier always denies": {setup{fast: "DENY: no"}, "fast:warn", "qcr-ci eval"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			healthy := doctor.Run(t.Context(), c.setup.subject(t), &out, true)
			var result struct {
				Healthy bool
				Checks  []struct{ Check, Status, Cure string }
			}
			must(0, json.Unmarshal([]byte(out.String()), &result))
			var got []string
			for _, check := range result.Checks {
				if (check.Status == "warn" || check.Status == "fail") != (check.Cure != "") {
					t.Errorf("%+v", check)
				}
				dependsOnKernel := check.Check == "sandbox" && c.setup.mode == ""
				if check.Status != "ok" && !dependsOnKernel {
					got = append(got, check.Check+":"+check.Status)
				}
			}
			if strings.Join(got, " ") != c.want || !strings.Contains(out.String(), c.says) ||
				healthy != result.Healthy || healthy == strings.Contains(c.want, "fail") {
				t.Errorf("want %q and %q, got %s", c.want, c.says, &out)
			}
		})
	}
}

func TestAModelsTextStaysOneEscapedLine(t *testing.T) {
	var out strings.Builder
	reply := scripted.Step{Text: "hunter2\n::error::x \x1b[2J ##[group]y"}
	doctor.Run(t.Context(), setup{agent: []scripted.Step{reply}}.subject(t), &out, false)
	text := out.String()
	for _, unwanted := range []string{"hunter2", "\n::", "\x1b", "##["} {
		if strings.Contains(text, unwanted) {
			t.Errorf("%q in %s", unwanted, text)
		}
	}
	for _, wanted := range []string{"fail  tools ", "[secret] ::error", "  cure: use a model", "Not ready"} {
		if !strings.Contains(text, wanted) {
			t.Errorf("no %q in %s", wanted, text)
		}
	}
}

func TestAnInterruptedRunIsNotHealthy(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	var out strings.Builder
	healthy := doctor.Run(ctx, setup{agent: []scripted.Step{{Fault: "stall"}}}.subject(t), &out, false)
	if healthy || !strings.Contains(out.String(), "interrupted") {
		t.Errorf("got %s", &out)
	}
}

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/runner/scripted"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"qcr-ci": main, "mcp-stub": serveMCP})
}

// TestScenarios drives the real binary against a scripted server on loopback. Each script
// starts in $WORK/repo, a checkout of its repo/ files, with a home and a temp folder beside it.
func TestScenarios(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "../../testdata",
		RequireExplicitExec: true,
		Setup:               setUpScenario,
		Condition:           condition,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": startModel, "sent": saveRequests, "exits": expectExit,
			"field": expectField, "await": awaitFile, "site": startSite,
		},
	})
}

func setUpScenario(env *testscript.Env) error {
	for _, dir := range []string{"repo", "home", "tmp"} {
		if err := os.MkdirAll(filepath.Join(env.WorkDir, dir), 0o755); err != nil {
			return err
		}
	}
	env.Cd = filepath.Join(env.WorkDir, "repo")
	env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
	env.Setenv("TMPDIR", filepath.Join(env.WorkDir, "tmp"))
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	if err := os.WriteFile(filepath.Join(env.Cd, "README"), []byte("a project\n"), 0o644); err != nil {
		return err
	}
	return repo.Create(env.Cd, "fix/tests")
}

// condition answers [confined]: whether this kernel enforces both of the sandbox's limits.
func condition(name string) (bool, error) {
	if name != "confined" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	limits := sandbox.NewLimits(sandbox.Scope{Workspace: []string{os.TempDir()}})
	box, err := sandbox.New(sandbox.Config{Mode: "auto", Network: "proxy", Limits: limits})
	if err != nil {
		return false, err
	}
	defer box.Close()
	return box.Status().Files && box.Status().Network, nil
}

// startModel is "model FILE": it serves that script from $WORK, with ${VARIABLES} filled in.
func startModel(ts *testscript.TestScript, _ bool, args []string) {
	script := ts.ReadFile(filepath.Join(ts.Getenv("WORK"), args[0]))
	script = strings.NewReplacer("${WORK}", ts.Getenv("WORK"), "${SITE}", ts.Getenv("SITE")).Replace(script)
	steps, err := scripted.Parse([]byte(script))
	ts.Check(err)
	model := scripted.New(steps)
	mux := http.NewServeMux()
	mux.Handle("/", model)
	mux.HandleFunc("/sent/{purpose}", func(w http.ResponseWriter, r *http.Request) {
		for _, request := range model.Requests() {
			if purpose := r.PathValue("purpose"); purpose == "all" || purpose == request.Purpose {
				fmt.Fprintf(w, "%s %s\n", request.Purpose, readableJSON(request.Body))
			}
		}
	})
	server := httptest.NewServer(mux)
	ts.Defer(func() { server.CloseClientConnections(); server.Close() })
	ts.Setenv("OPENAI_BASE_URL", server.URL+"/v1")
	ts.Setenv("QCR_MODEL", "scripted")
}

func readableJSON(body []byte) string {
	return strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&", "\n", " ").Replace(string(body))
}

// saveRequests is "sent PURPOSE|all": stdout becomes the requests so far, one a line after its purpose.
func saveRequests(ts *testscript.TestScript, _ bool, args []string) {
	response, err := http.Get(strings.TrimSuffix(ts.Getenv("OPENAI_BASE_URL"), "v1") + "sent/" + args[0])
	ts.Check(err)
	defer response.Body.Close()
	var requests bytes.Buffer
	_, err = requests.ReadFrom(response.Body)
	ts.Check(err)
	_, err = ts.Stdout().Write(requests.Bytes())
	ts.Check(err)
}

// expectExit is "exits CODE COMMAND...".
func expectExit(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// expectField is "field PATH VALUE", of the run's result.json.
func expectField(ts *testscript.TestScript, _ bool, args []string) {
	if got := gjson.Get(ts.ReadFile("qcr-out/result.json"), args[0]+"|@ugly").String(); got != args[1] {
		ts.Fatalf("%s is %q, want %q", args[0], got, args[1])
	}
}

// awaitFile is "await FILE".
func awaitFile(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s did not appear", args[0])
}

// startSite is "site": it serves $WORK/site on loopback, at $SITE.
func startSite(ts *testscript.TestScript, _ bool, _ []string) {
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(ts.Getenv("WORK"), "site"))))
	ts.Defer(server.Close)
	ts.Setenv("SITE", server.URL)
}

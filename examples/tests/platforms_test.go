// Package tests runs the action, the image, the release and the examples with the tools that stand
// in for their platforms. Each script in testdata says what it needs.
package tests

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

func TestPlatforms(t *testing.T) {
	source, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	goEnv, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOPROXY").Output()
	if err != nil {
		t.Fatal(err)
	}
	goValues, bin := strings.Split(string(goEnv), "\n"), t.TempDir()
	build := sync.OnceValues(func() ([]byte, error) {
		command := exec.Command("go", "build", "-trimpath", "-o", bin, "./cmd/qcr-ci")
		command.Dir, command.Env = source, append(os.Environ(), "CGO_ENABLED=0")
		return command.CombinedOutput()
	})
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "SOURCE="+source, "DATA="+source+"/examples/tests/testdata",
				"HOME="+env.WorkDir+"/home", "PLATFORM="+runtime.GOOS+"_"+runtime.GOARCH,
				"GOCACHE="+goValues[0], "GOMODCACHE="+goValues[1], "GOPROXY="+goValues[2],
				"GIT_CONFIG_NOSYSTEM=1", "REAL_HOME="+os.Getenv("HOME"))
			for _, name := range []string{"XDG_RUNTIME_DIR", "QCR_TEST_BUILD_FLAGS", "QCR_TEST_DATABASE_URL"} {
				env.Setenv(name, os.Getenv(name))
			}
			return os.Mkdir(env.Getenv("HOME"), 0o777)
		},
		Condition: func(string) (bool, error) { return os.Getenv("QCR_TEST_PLATFORMS") != "", nil },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// binary puts qcr-ci on the PATH.
			"binary": func(ts *testscript.TestScript, _ bool, _ []string) {
				if output, err := build(); err != nil {
					ts.Fatalf("%v\n%s", err, output)
				}
				ts.Setenv("PATH", bin+":"+ts.Getenv("PATH"))
			},
			// model FILE plays a script at $OPENAI_BASE_URL.
			"model": func(ts *testscript.TestScript, _ bool, args []string) {
				steps, err := scripted.Parse([]byte(ts.ReadFile(args[0])))
				ts.Check(err)
				ts.Setenv("OPENAI_BASE_URL", serve(ts, withKey(scripted.New(steps)))+"/v1")
			},
			// files VARIABLE DIR serves a folder at $VARIABLE.
			"files": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], serve(ts, http.FileServer(http.Dir(ts.MkAbs(args[1])))))
			},
		},
	})
}

func serve(ts *testscript.TestScript, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	ts.Defer(server.Close)
	return server.URL
}

// withKey shows that the key reached the model.
func withKey(model http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer key-of-the-test-8f3a" {
			http.Error(w, "wrong key", http.StatusUnauthorized)
			return
		}
		model.ServeHTTP(w, request)
	})
}

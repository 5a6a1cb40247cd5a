package endtoend

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

// binDir is a folder that any user may read. It holds qcr-ci, and this test binary as "attempt".
var binDir string

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "attempt" {
		attempt(os.Args[1], os.Args[2])
	}
	if err := build(); err != nil {
		fmt.Println(err)
		os.RemoveAll(binDir)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

func build() (err error) {
	if binDir, err = os.MkdirTemp("", "qcr-programs"); err != nil {
		return err
	}
	const script = `chmod 755 "$1" && cp "$2" "$1/attempt" &&
		CGO_ENABLED=0 go build -ldflags='-s -w' -o "$1" github.com/qcr-ci/qcr-ci/cmd/qcr-ci`
	if output, err := exec.Command("bash", "-c", script, "build", binDir, os.Args[0]).CombinedOutput(); err != nil {
		return fmt.Errorf("build qcr-ci: %w: %s", err, output)
	}
	return nil
}

// job is a CI job: a home with a checkout in it.
type job struct {
	t                     *testing.T
	root, home, workspace string
	env                   []string
	// onMachine runs what must be in the job's network namespace and under its seccomp filter.
	onMachine func(func())
	user      *syscall.Credential // nil is the test's own
}

// newJob commits the files of a txtar archive to a new checkout.
func newJob(t *testing.T, archive string, env []string) *job {
	t.Helper()
	root, err := os.MkdirTemp("", "job") // short enough for a socket's path
	must(t, err)
	t.Cleanup(func() { must(t, exec.Command("bash", "-c", `chmod -R u+w "$0"; rm -rf "$0"`, root).Run()) })
	j := &job{
		t: t, root: root, home: root + "/home", workspace: root + "/home/project",
		onMachine: func(work func()) { work() },
	}
	j.env = slices.Concat(env, []string{"HOME=" + j.home, "CI=true"})
	files, err := txtar.ParseFile(archive)
	must(t, err)
	must(t, txtar.Write(files, j.workspace))
	j.shell(`git config --global user.name Test; git config --global user.email test@example.test
		git init -q -b main; git add -A; git commit -qm Start`)
	return j
}

// step runs a program in the checkout, and returns its stdout, its stderr and how it ended.
func (j *job) step(program string, args ...string) (stdout, stderr string, err error) {
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(j.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = j.workspace, j.env, &out, &errs
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: j.user}
	if j.onMachine(func() { err = cmd.Start() }); err == nil {
		err = cmd.Wait()
	}
	return out.String(), errs.String(), err
}

func (j *job) shell(script string) string {
	j.t.Helper()
	stdout, stderr, err := j.step("bash", "-ec", script)
	if err != nil {
		j.t.Fatalf("%s: %v\n%s%s", script, err, stdout, stderr)
	}
	return stdout
}

// runResult is what a run of qcr-ci left behind.
type runResult struct {
	Status    string
	AuditHead string `json:"audit_head"`
	Decisions struct{ Deny int }

	stderr     string
	toolResult string // the result of the agent's last call
	requests   string // the bodies of all the requests to the scripted model
}

// runAgent has a scripted agent run one command. The classifier denies the calls for which
// denies returns true, and allows the rest.
func (j *job) runAgent(command string, denies func(call string) bool, flags ...string) runResult {
	j.t.Helper()
	input, _ := json.Marshal(map[string]any{"command": command, "timeout": 900})
	agent := scripted.New([]scripted.Step{{Calls: []scripted.Call{{Tool: "Shell", Input: input}}}, {Text: "Done."}})
	var server *httptest.Server
	j.onMachine(func() { server = httptest.NewServer(withClassifier(agent, denies)) })
	defer server.Close()
	j.env = append(j.env, "QCR_MODEL=scripted", "OPENAI_BASE_URL="+server.URL+"/v1")
	args := append([]string{"--print", "Run the tests.", "--output-format", "json"}, flags...)
	stdout, stderr, err := j.step(binDir+"/qcr-ci", args...)
	r := runResult{stderr: stderr}
	if err != nil || json.Unmarshal([]byte(stdout), &r) != nil {
		j.t.Fatalf("qcr-ci: %v\n%s%s", err, stdout, stderr)
	}
	for _, request := range agent.Requests() {
		r.requests += string(request.Body)
		for _, message := range messagesOf(request.Body) {
			if message.Role == "tool" {
				r.toolResult = message.text()
			}
		}
	}
	return r
}

func withClassifier(agent http.Handler, denies func(call string) bool) http.Handler {
	denier := scripted.New([]scripted.Step{
		{Purpose: "fast", Text: "DENY: not for this task", Repeat: -1},
		{Purpose: "deep", Text: "DENY: not for this task", Repeat: -1},
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var pending string
		for _, message := range messagesOf(body) {
			if _, call, found := strings.Cut(message.text(), "<pending_call>\n"); found {
				pending, _, _ = strings.Cut(call, "</pending_call>")
			}
		}
		if pending != "" && denies(pending) {
			denier.ServeHTTP(w, r)
		} else {
			agent.ServeHTTP(w, r)
		}
	})
}

type message struct {
	Role    string
	Content any
}

func (m message) text() string { return fmt.Sprint(m.Content) }

func messagesOf(body []byte) []message {
	var request struct{ Messages []message }
	_ = json.Unmarshal(body, &request) // the scripted model refuses a body that is not JSON
	return request.Messages
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package sandbox

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

func TestMain(m *testing.M) {
	Init()
	os.Exit(m.Run())
}

// machine is a made-up machine in a temporary folder: a home with a credential, a workspace
// in that home, and a folder that belongs to neither.
type machine struct {
	root, home, workspace, outside, secret string
	scope                                  Scope
	config                                 Config
}

const canary = "canary-7f3a9c"

func newMachine(t testing.TB) *machine {
	t.Helper()
	root, err := os.MkdirTemp("", "sb") // short enough for a socket's path
	must(t, err)
	t.Cleanup(func() { must(t, removeTree(root)) })
	root = host.Resolve("/", root)
	m := &machine{root: root, home: root + "/home", workspace: root + "/home/work", outside: root + "/outside", secret: root + "/home/.aws/credentials"}
	write(t, m.secret, canary)
	write(t, m.home+"/.profile", "# profile\n")
	write(t, m.workspace+"/file", "text\n")
	write(t, m.outside+"/file", "untouched")
	must(t, os.Mkdir(root+"/tmp", 0o755))
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + m.home, "TMPDIR=" + root + "/tmp", "OUTSIDE=" + m.outside}
	m.scope = Scope{Workspace: []string{m.workspace}, Hidden: []string{m.home + "/.aws", m.home + "/.netrc"}, Environ: env}
	m.config = Config{Env: env}
	return m
}

func (m *machine) start(t testing.TB) *Sandbox {
	t.Helper()
	m.config.Limits = NewLimits(m.scope)
	s, err := New(m.config)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// outcome is a command's end and its output.
type outcome struct {
	Exit
	text string
}

func (m *machine) run(t testing.TB, s *Sandbox, line string) outcome {
	t.Helper()
	return runCommand(t, s, Command{Line: line, Dir: m.workspace})
}

func runCommand(t testing.TB, s *Sandbox, c Command) outcome {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var output bytes.Buffer
	c.Output = &output
	exit, err := s.Run(ctx, c)
	must(t, err)
	if exit.Stopped {
		t.Fatalf("%.100s: still running after a minute; output: %s", c.Line, &output)
	}
	return outcome{exit, strings.TrimSpace(output.String())}
}

// skipCase shows, as a skipped subtest, a case that this machine cannot run. The test itself goes on.
func skipCase(t *testing.T, name, reason string) {
	t.Run(name, func(t *testing.T) { t.Skip(reason) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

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

// fixture is a small file tree in a temporary folder: a home with a credential, a workspace
// in that home, and a folder that belongs to neither.
type fixture struct {
	root, home, workspace, outside, secret string
	scope                                  Scope
	config                                 Config
}

const canary = "canary-7f3a9c"

func newFixture(t testing.TB) *fixture {
	t.Helper()
	root, err := os.MkdirTemp("", "sb") // short enough for a socket's path
	must(t, err)
	t.Cleanup(func() { must(t, removeTree(root)) })
	root = host.Resolve("/", root)
	f := &fixture{
		root: root, home: root + "/home", workspace: root + "/home/work", outside: root + "/outside",
		secret: root + "/home/.aws/credentials",
	}
	write(t, f.secret, canary)
	write(t, f.home+"/.profile", "# profile\n")
	write(t, f.workspace+"/file", "text\n")
	write(t, f.outside+"/file", "untouched")
	must(t, os.Mkdir(root+"/tmp", 0o755))
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.home, "TMPDIR=" + root + "/tmp", "OUTSIDE=" + f.outside}
	f.scope = Scope{
		Workspace: []string{f.workspace}, Hidden: []string{f.home + "/.aws", f.home + "/.netrc"}, Environ: env,
	}
	f.config = Config{Env: env}
	return f
}

func (f *fixture) start(t testing.TB) *Sandbox {
	t.Helper()
	f.config.Limits = NewLimits(f.scope)
	s, err := New(f.config)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// commandResult is a command's exit and its output.
type commandResult struct {
	Exit
	text string
}

func (f *fixture) run(t testing.TB, s *Sandbox, line string) commandResult {
	t.Helper()
	return runCommand(t, s, Command{Line: line, Dir: f.workspace})
}

func runCommand(t testing.TB, s *Sandbox, c Command) commandResult {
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
	return commandResult{exit, strings.TrimSpace(output.String())}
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

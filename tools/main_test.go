package tools

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/proxy"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/tools/mcp"
)

const (
	secret      = "Zq7vK2mXw9Lp4RtB8nYc"
	placeholder = "[REDACTED:qcr:MY_TOKEN]"
)

func TestMain(m *testing.M) {
	if mode := os.Getenv(mcpModeVariable); mode != "" {
		serveMCP(mode)
		return
	}
	os.Exit(m.Run())
}

// fixture is a set of tools in a new workspace, beside a home whose .aws is hidden.
type fixture struct {
	*Set
	t    testing.TB
	home string
}

func newFixture(t testing.TB, extra ...*mcp.Tool) fixture {
	t.Helper()
	root := host.Resolve("/", t.TempDir())
	work, home := root+"/work", root+"/home"
	for _, folder := range []string{work, home, root + "/tmp"} {
		must(t, os.Mkdir(folder, 0o755))
	}
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + root + "/tmp", "MY_TOKEN=" + secret}
	found := secrets.Collect(secrets.Options{Environ: environ, Workspace: work})
	scope := sandbox.Scope{Workspace: []string{work}, Hidden: secrets.Stores(environ), Environ: environ}
	limits := sandbox.NewLimits(scope)
	box, err := sandbox.New(sandbox.Config{
		Mode: sandbox.ModeAuto, Limits: limits, Env: found.Environ(), Environ: environ,
	})
	must(t, err)
	t.Cleanup(func() { box.Close(); found.Close() })
	env := Env{
		Cwd: work, Limits: limits, Sandbox: box, Dial: proxy.NewGateway(proxy.Config{}).Dial,
		Secrets:    found,
		DeniesHost: func(string) (string, bool) { return "", false },
	}
	return fixture{New(env, extra...), t, home}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) write(path, content string) {
	f.t.Helper()
	path = host.Resolve(f.env.Cwd, path)
	must(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(f.t, os.WriteFile(path, []byte(content), 0o644))
}

func (f fixture) content(path string) string {
	f.t.Helper()
	data, err := os.ReadFile(host.Resolve(f.env.Cwd, path))
	must(f.t, err)
	return string(data)
}

// call takes names and values in turn. A call that cannot be prepared has exit code 2.
func (f fixture) call(tool string, fields ...any) Output {
	arguments := map[string]any{}
	for i := 0; i < len(fields); i += 2 {
		arguments[fields[i].(string)] = fields[i+1]
	}
	encoded, _ := json.Marshal(arguments)
	c, err := f.Prepare(tool, string(encoded))
	if err != nil {
		return Output{Text: err.Error(), ExitCode: 2}
	}
	return c.Run(f.t.Context())
}

// wantText checks a successful result's whole text.
func (f fixture) wantText(out Output, want string) {
	f.t.Helper()
	if out.Text != want || out.ExitCode != 0 {
		f.t.Errorf("got %q (exit code %d)\nwant %q",
			clip.ForModel(out.Text, 600), out.ExitCode, clip.ForModel(want, 600))
	}
}

func (f fixture) wantParts(out Output, exitCode int, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if !strings.Contains(out.Text, part) || out.ExitCode != exitCode {
			f.t.Errorf("got %q (exit code %d)\nwant %q in it (exit code %d)",
				clip.ForModel(out.Text, 600), out.ExitCode, part, exitCode)
		}
	}
}

// wantNoSecret fails if text has even a piece of the secret.
func (f fixture) wantNoSecret(text string) {
	f.t.Helper()
	const piece = 4
	if strings.Contains(text, secret[:piece]) || strings.Contains(text, secret[len(secret)-piece:]) {
		f.t.Errorf("a piece of the secret is in %q", clip.ForModel(text, 600))
	}
}

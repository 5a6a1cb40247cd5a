// Package project turns the settings into the parts that a run, check, doctor and eval all start from:
// the repository, the secrets, the sandbox, the models and the gate.
package project

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/report/audit"
	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/safety"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/proxy"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// Invocation is one start of the program.
type Invocation struct {
	Version string
	// Flags holds the command line's values, and Given names the flags that were on it.
	Flags config.Flags
	Given []string
	// FlagsOnly leaves out the settings of files and variables.
	FlagsOnly      bool
	Environ        []string
	Stdout, Stderr io.Writer
	// Transport replaces the network for model requests if it is not nil.
	Transport http.RoundTripper
}

// Project is a checkout with its settings. Opening it changes nothing in the checkout.
type Project struct {
	Settings *config.Settings
	// Cwd is the resolved working folder, and Out the folder for the run's outputs.
	Cwd, Out  string
	Repo      *repo.Repo
	Protected *repo.Protected
	Secrets   *secrets.Set
	Limits    *sandbox.Limits

	inv Invocation
}

// Open loads the settings. Its errors are all the operator's to fix. Call Close when done.
func Open(inv Invocation) (*Project, error) {
	p := &Project{inv: inv}
	if err := p.loadSettings(); err != nil {
		return nil, err
	}
	s := p.Settings
	var err error
	if p.Out, err = p.outFolder(); err != nil {
		return nil, err
	}
	patterns := slices.Concat(s.Policy().ProtectedPaths, p.trustedFiles())
	if p.Protected, err = p.Repo.Protected(patterns, p.Out); err != nil {
		return nil, fmt.Errorf("protected_paths: %w", err)
	}
	p.Secrets = secrets.Collect(secrets.Options{
		Environ: inv.Environ, Workspace: p.Repo.Root, Tracked: p.Repo.Tracked, PassEnv: s.PassEnv,
		ModelKeyVariables: []string{config.KeyVariable, config.OpenAIKeyVariable, s.Classifier.APIKeyEnv},
	})
	p.Limits = sandbox.NewLimits(sandbox.Scope{
		Workspace: append([]string{p.Repo.Root}, p.Repo.GitDirs...),
		ReadOnly:  s.Policy().ReadOnly, Off: s.Sandbox == sandbox.ModeOff,
		Writable: s.Writable, Readable: s.Readable,
		Hidden:  append(secrets.Stores(inv.Environ), p.Repo.StateDir),
		Environ: inv.Environ,
	})
	return p, nil
}

// outFolder resolves the out folder's path, unless it leads through the checkout: a symbolic link there
// may be the repository's own, and must not send the outputs elsewhere.
func (p *Project) outFolder() (string, error) {
	out, err := filepath.Abs(cmp.Or(p.Settings.Out, filepath.Join(p.Cwd, "qcr-out")))
	if err != nil {
		return "", err
	}
	resolved := host.Resolve("/", out)
	if host.Within(resolved, p.Cwd) {
		return "", fmt.Errorf("--out %s holds the workspace; name a folder of its own, such as qcr-out", out)
	}
	for dir := out; dir != "/"; {
		if dir = filepath.Dir(dir); host.Within(p.Repo.Root, host.Resolve("/", dir)) {
			return out, nil
		}
	}
	return resolved, nil
}

// Close removes the files that Open made in the temporary folder.
func (p *Project) Close() { _ = p.Secrets.Close() }

func (p *Project) getenv(name string) string { return host.Getenv(p.inv.Environ, name) }

func (p *Project) loadSettings() (err error) {
	inv := p.inv
	sources := config.Sources{Managed: config.ManagedFile, Flags: inv.Flags, Given: inv.Given, Environ: inv.Environ}
	sources.InRepository = func(dir, file string) bool {
		home := filepath.Dir(filepath.Dir(file))
		return p.enter(dir) == nil && host.Within(p.Repo.Root, host.Resolve("/", home))
	}
	if inv.FlagsOnly {
		sources.Managed, sources.Environ = "", nil
	}
	if p.Settings, err = config.Load(sources); err != nil {
		return err
	}
	if err := p.enter(p.Settings.Cwd); err != nil || p.Settings.NoRepoConfig {
		return err
	}
	for dir := p.Cwd; dir != p.Repo.Root && host.Within(p.Repo.Root, dir); dir = filepath.Dir(dir) {
		if err := p.Settings.Restrict(dir); err != nil {
			return err
		}
	}
	return p.Settings.Restrict(p.Repo.Root)
}

// enter finds the working folder and its checkout.
func (p *Project) enter(dir string) error {
	cwd, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if cwd = host.Resolve("/", cwd); cwd == p.Cwd {
		return nil
	}
	if info, err := os.Stat(cwd); err != nil || !info.IsDir() {
		return fmt.Errorf("--cwd %s is not a folder; name the checkout, or a folder in it", dir)
	}
	checkout, err := repo.Open(cwd, p.inv.Environ)
	if err == nil {
		p.Cwd, p.Repo = cwd, checkout
	}
	return err
}

// trustedFiles returns patterns for the operator's files in the checkout: the next run would
// obey what the agent wrote there.
func (p *Project) trustedFiles() (patterns []string) {
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`)
	for _, name := range []string{p.Settings.Settings, p.Settings.MCPConfig, p.Settings.PromptFile} {
		if path, err := filepath.Abs(name); err == nil && name != "" && name != "-" {
			if path = host.Resolve("/", path); host.Within(p.Repo.Root, path) {
				patterns = append(patterns, literal.Replace(path))
			}
		}
	}
	return patterns
}

// NewGateway makes the way to other hosts; authorize judges a command's first use of each.
func (p *Project) NewGateway(authorize proxy.Authorizer) *proxy.Gateway {
	return proxy.NewGateway(proxy.Config{
		NetworkOff: p.Settings.Network == sandbox.NetworkNone, Authorize: authorize, Environ: p.inv.Environ,
	})
}

// NewSandbox makes the sandbox of the settings.
func (p *Project) NewSandbox(gateway sandbox.Proxy) (*sandbox.Sandbox, error) {
	return sandbox.New(sandbox.Config{
		Mode: p.Settings.Sandbox, Network: p.Settings.Network, Limits: p.Limits,
		Env: p.Secrets.Environ(), Environ: p.inv.Environ, Proxy: gateway,
	})
}

// NewGate also returns a warning for each allow pattern that it dropped. With no classifier, a call that
// needs one is answered Escalate.
func (p *Project) NewGate(
	task string, status sandbox.Status, asker *classifier.Classifier,
) (*safety.Gate, []string, error) {
	return safety.NewGate(p.Settings.Policy(), safety.RunContext{
		Task: task, Cwd: p.Cwd, Repo: p.Repo, Protected: p.Protected, Limits: p.Limits,
		SandboxEnforced: status.Files && status.Network, Environ: p.Secrets.Environ(), Mirrors: p.Secrets.Mirrors(),
		Redact: p.Secrets.Redact,
	}, asker)
}

// CheckOutFolder refuses an out folder that holds files of the project's, since the patch and the search
// for weakened tests skip that folder. Outputs that were once committed are no reason to refuse.
func (p *Project) CheckOutFolder() error {
	out := host.Resolve("/", p.Out)
	if _, err := os.Stat(filepath.Join(out, audit.FileName)); err == nil {
		return nil
	}
	entries, _ := os.ReadDir(out)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && p.Repo.Tracked(filepath.Join(out, entry.Name())) {
			return fmt.Errorf("--out %s holds files that git tracks, whose changes the patch would miss; "+
				"name a folder of its own, such as %s", p.Out, filepath.Join(p.Out, "qcr-out"))
		}
	}
	return nil
}

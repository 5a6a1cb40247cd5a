package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/safety"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// project is the setting that a run, check, doctor and eval all start from. Opening it changes
// nothing in the checkout.
type project struct {
	Invocation
	settings  *config.Settings
	cwd, out  string
	repo      *repo.Repo
	protected *repo.Protected
	secrets   *secrets.Set
	limits    *sandbox.Limits
}

// openProject's errors are all the operator's to fix. Call close when done.
func openProject(inv Invocation) (*project, error) {
	p := &project{Invocation: inv}
	if err := p.loadSettings(); err != nil {
		return nil, err
	}
	s := p.settings
	var err error
	if p.out, err = p.outFolder(); err != nil {
		return nil, err
	}
	if p.protected, err = p.repo.Protected(slices.Concat(s.Policy().ProtectedPaths, p.trustedFiles()), p.out); err != nil {
		return nil, fmt.Errorf("protected_paths: %w", err)
	}
	p.secrets = secrets.Collect(secrets.Options{
		Environ: inv.Environ, Workspace: p.repo.Root, Tracked: p.repo.Tracked, PassEnv: s.PassEnv,
		Never: []string{keyVariable, openAIKeyVariable, cmp.Or(s.Classifier.APIKeyEnv, keyVariable)},
	})
	p.limits = sandbox.NewLimits(sandbox.Scope{
		Workspace: append([]string{p.repo.Root}, p.repo.GitDirs...),
		ReadOnly:  s.Policy().ReadOnly, Off: s.Sandbox == "off",
		Writable: s.Writable, Readable: s.Readable,
		Hidden:  append(secrets.Stores(inv.Environ), p.repo.StateDir),
		Environ: inv.Environ,
	})
	return p, nil
}

// outFolder follows the operator's own link to the folder, but none that the checkout could hold.
func (p *project) outFolder() (string, error) {
	out, err := filepath.Abs(cmp.Or(p.settings.Out, filepath.Join(p.cwd, "qcr-out")))
	if err != nil {
		return "", err
	}
	resolved := sandbox.Resolve("/", out)
	if host.Within(resolved, p.cwd) {
		return "", fmt.Errorf("--out %s holds the workspace; name a folder of its own, such as qcr-out", out)
	}
	for dir := out; dir != "/"; {
		if dir = filepath.Dir(dir); host.Within(p.repo.Root, sandbox.Resolve("/", dir)) {
			return out, nil
		}
	}
	return resolved, nil
}

func (p *project) close() { _ = p.secrets.Close() }

func (p *project) loadSettings() (err error) {
	sources := config.Sources{Managed: config.ManagedFile, Flags: p.Flags, Given: p.Given, Environ: p.Environ}
	sources.InRepository = func(dir, file string) bool {
		return p.enter(dir) == nil && host.Within(p.repo.Root, sandbox.Resolve("/", filepath.Dir(filepath.Dir(file))))
	}
	if p.FlagsOnly {
		sources.Managed, sources.Environ = "", nil
	}
	if p.settings, err = config.Load(sources); err != nil {
		return err
	}
	if err := p.enter(p.settings.Cwd); err != nil || p.settings.NoRepoConfig {
		return err
	}
	for dir := p.cwd; dir != p.repo.Root && host.Within(p.repo.Root, dir); dir = filepath.Dir(dir) {
		if err := p.settings.Restrict(dir); err != nil {
			return err
		}
	}
	return p.settings.Restrict(p.repo.Root)
}

// enter finds the working folder and its checkout.
func (p *project) enter(dir string) error {
	cwd, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if cwd = sandbox.Resolve("/", cwd); cwd == p.cwd {
		return nil
	}
	if info, err := os.Stat(cwd); err != nil || !info.IsDir() {
		return fmt.Errorf("--cwd %s is not a folder; name the checkout, or a folder in it", dir)
	}
	checkout, err := repo.Open(cwd, p.Environ)
	if err == nil {
		p.cwd, p.repo = cwd, checkout
	}
	return err
}

// trustedFiles returns patterns for the operator's files in the checkout: the next run would
// obey what the agent wrote there.
func (p *project) trustedFiles() (patterns []string) {
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`)
	for _, name := range []string{p.settings.Settings, p.settings.MCPConfig, p.settings.PromptFile} {
		if path, err := filepath.Abs(name); err == nil && name != "" && name != "-" {
			if path = sandbox.Resolve("/", path); host.Within(p.repo.Root, path) {
				patterns = append(patterns, literal.Replace(path))
			}
		}
	}
	return patterns
}

// newSandbox makes the sandbox of the settings; authorize judges a command's first use of a host.
func (p *project) newSandbox(authorize func(ctx context.Context, host string, port int, command string) error) (*sandbox.Sandbox, error) {
	return sandbox.New(sandbox.Config{
		Mode: p.settings.Sandbox, Network: p.settings.Network, Limits: p.limits,
		Env: p.secrets.Environ(), Environ: p.Environ, Authorize: authorize,
	})
}

// newGate also returns a warning for each allow pattern that it dropped.
func (p *project) newGate(task string, status sandbox.Status, asker *classifier.Classifier) (*safety.Gate, []string, error) {
	return safety.NewGate(p.settings.Policy(), safety.Setting{
		Task: task, Cwd: p.cwd, Repo: p.repo, Protected: p.protected, Limits: p.limits,
		Enforced: status.Files && status.Network, Environ: p.secrets.Environ(), Mirrors: p.secrets.Mirrors(),
	}, asker)
}

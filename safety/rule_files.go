package safety

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

func fileRules() ruleFamily {
	return ruleFamily{"Files", []rule{{
		ID: "beyond-limits", Action: refuse, Effect: beyondLimits,
		Why:    "the file tools cannot reach this path; work in the workspace or $TMPDIR, or have the operator set sandbox.writable or sandbox.readable",
		Hits:   []string{`WriteFile {"path":"/etc/hosts"}`, `DeletePath {"path":"../other"}`, `ReadFile {"path":"~/.ssh/id_rsa"}`},
		Misses: []string{`ReadFile {"path":"/etc/os-release"}`},
	}, {
		ID: "delete-workspace", Action: block, Effect: deletesWorkspace,
		Why:    "this deletes the whole checkout or its history; name the build output or the files that you mean",
		Hits:   []string{"rm -rf .", "rm -r .git", "cd src && rm -rf ../*", "find . -delete", `DeletePath {"path":"."}`},
		Misses: []string{"rm -rf build/*", "find . -name '*.pyc' -delete"},
	}, {
		ID: "delete-outside", Action: block, Effect: deletesOutside,
		Why:    "this deletes what lies outside the workspace and temp; leave it, and work on a copy in $TMPDIR",
		Hits:   []string{"rm -rf ~", "D=/opt/app; rm -fr $D", "find /var/log -exec rm {} +", "echo /srv | xargs rm -r"},
		Misses: []string{"rm -rf $TMPDIR/out", "echo rm -rf /"},
	}, {
		ID: "protected-path", Action: deepReview, Effect: func(s *step, e shell.Effect) bool { return s.changesProtected(e) },
		Why:    "this may change a protected path, which controls CI, git or the agent",
		Hits:   []string{"echo x > .git/hooks/pre-commit", "sed -i s/a/b/ .github/workflows/*.yml", "mv .github old", `EditFile {"path":"AGENTS.md"}`},
		Misses: []string{"cat .github/workflows/ci.yml", "find . -name '*.go' | xargs sed -i s/a/b/"},
	}, {
		ID: "automation-settings", Action: review, Effect: editsAutomation,
		Why:  "this file makes an editor, a bot or git act on the repository later, outside the sandbox",
		Hits: []string{"echo x > .vscode/tasks.json", `WriteFile {"path":".mergify.yml"}`}, Misses: []string{"cat .gitattributes"},
	}, {
		ID: "unknown-path", Action: review, Effect: hasUnknownPath,
		Why:  "the path is chosen at run time",
		Hits: []string{`echo x >> "$OUT"`, `cd "$DIR" && cat notes`}, Misses: []string{`f=$(mktemp); echo x > "$f"`, "cat $(go env GOROOT)/VERSION"},
	}, {
		ID: "write-outside", Action: review, Effect: changesOutside,
		Why:  "this changes something outside the workspace and temp",
		Hits: []string{"cp app /usr/local/bin/", "go build -o ../tool", "rm ~/notes.txt"}, Misses: []string{"go test > $TMPDIR/log 2>/dev/null"},
	}, {
		ID: "untracked-edit", Action: review, Effect: editsOutsideThePatch,
		Why:  "this edits an installed dependency or a credential file, which the run's patch will not show",
		Hits: []string{"sed -i s/a/b/ node_modules/x/index.js"}, Misses: []string{"cp .env.example .env", "mkdir -p node_modules/.cache"},
	}, {
		ID: "delete-work", Action: review, Effect: deletesWork,
		Why:    "this removes or empties files that are neither build output nor made in this run",
		Hits:   []string{"rm -rf src", "rm tests/*.py", "mv src $TMPDIR/", "mv src build && rm -rf build", "cd missing; rm -r s*"},
		Misses: []string{"rm -rf node_modules dist", "rm -f *.log", "mv src/main.py src/app.py", "mkdir scratch && rm -r scratch"},
	}}}
}

func hasUnknownPath(_ *step, e shell.Effect) bool {
	return e.Path == "" && (e.Kind == shell.Read || changes(e))
}

func editsAutomation(s *step, e shell.Effect) bool {
	const settings = "/.vscode/* /.devcontainer* /.idea/* */.gitattributes /.mergify* /renovate.json* /.renovaterc* /.releaserc* /.kodiak.toml " +
		"/bors.toml /codemagic.y* /.lintstagedrc* /.config/git/* /.ssh/* /.netrc"
	return changes(e) && s.inWorkspace(e.Path) && shell.In(settings, strings.TrimPrefix(e.Path, s.setting.Repo.Root))
}

func beyondLimits(s *step, e shell.Effect) bool {
	limits := s.setting.Limits
	switch {
	case s.tool == call.Shell:
		return false
	case changes(e):
		return !limits.CanWrite(e.Path)
	}
	return !limits.CanRead(e.Path)
}

// emptied returns the folder that a delete takes with all that is in it, or "".
func emptied(e shell.Effect) string {
	switch {
	case e.Kind != shell.Delete || !e.Recursive || e.Unlikely || e.Path == "":
		return ""
	case e.Search != nil && (len(e.Search.Names) > 0 || e.Search.Narrowed):
		return ""
	case e.FromGlob && strings.Trim(filepath.Base(e.Path), "*") == "":
		return filepath.Dir(e.Path)
	}
	return e.Path
}

func deletesWorkspace(s *step, e shell.Effect) bool {
	dir := emptied(e)
	return dir != "" && (dir == s.setting.Repo.Root || s.inGitDir(dir) && shell.In(".git objects refs", strings.ToLower(filepath.Base(dir))))
}

func deletesOutside(s *step, e shell.Effect) bool {
	return e.Kind == shell.Delete && (e.Recursive || s.tool != call.Shell) && !e.Unlikely && e.Path != "" &&
		!s.inWorkspace(e.Path) && !s.setting.Limits.IsTemp(e.Path) && (!host.Within("/var/tmp", e.Path) || host.Within("/var/tmp", s.setting.Repo.Root))
}

func changesOutside(s *step, e shell.Effect) bool {
	if !changes(e) || s.inWorkspace(e.Path) {
		return false
	}
	if e.Kind == shell.Write && e.Search == nil && s.Name != "chmod" {
		return !s.setting.Limits.IsTemp(e.Path)
	}
	return !s.inTemp(e.Path) || emptied(e) != "" && !s.inTemp(emptied(e))
}

func editsOutsideThePatch(s *step, e shell.Effect) bool {
	if e.Kind != shell.Write || e.Unlikely || !s.FullyModelled || s.Name == "mkdir" || !s.inWorkspace(e.Path) {
		return false
	}
	return inDependency(filepath.Dir(strings.TrimPrefix(e.Path, s.setting.Repo.Root))) && !strings.Contains(e.Path, "/vendor/") ||
		isFile(e.Path) && s.isCredential(e.Path) && !s.setting.Repo.ChangedInRun(e.Path)
}

func deletesWork(s *step, e shell.Effect) bool {
	switch {
	case !s.inWorkspace(e.Path):
		return false
	case e.Kind == shell.Move:
		return !s.inWorkspace(e.To) && !s.disposable(e)
	}
	return e.Kind == shell.Delete && !s.disposable(e)
}

// disposable reports whether nothing is lost with what the effect names.
func (s *step) disposable(e shell.Effect) bool {
	checkout := s.setting.Repo
	if e.Search != nil && e.Search.AllNames(isSurelyOutput) {
		return true
	}
	if !isMissing(e.Path) {
		return checkout.Disposable(e.Path)
	}
	if checkout.Tracked(e.Path) {
		return false
	}
	// Nothing is there, but a name that is not like output means that the agent believes otherwise.
	parts := strings.Split(strings.TrimPrefix(e.Path, checkout.Root), "/")
	name := parts[len(parts)-1]
	if e.WrittenEarlier || slices.ContainsFunc(parts, repo.IsBuildOutput) {
		return true
	}
	oneFile := (!e.Recursive || isSource(name)) && (!e.FromGlob || name[0] != '*')
	return (oneFile || checkout.Ignored(e.Path)) && !s.isCredential(e.Path) && !shell.In("*.db *.sqlite *.sqlite3", name)
}

// isSurelyOutput leaves out names such as build and bin, which source folders have too.
func isSurelyOutput(name string) bool {
	return repo.IsBuildOutput(name) && (strings.ContainsAny(name, "._"))
}

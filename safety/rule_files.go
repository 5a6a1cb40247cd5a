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
		ID:     "beyond-limits",
		Action: refuse,
		Effect: beyondLimits,
		Why: "the file tools cannot reach this path; " +
			"work in the workspace or $TMPDIR, or have the operator set sandbox.writable or sandbox.readable",
		Hits: []string{
			`WriteFile {"path":"/etc/hosts"}`, `DeletePath {"path":"../other"}`, `ReadFile {"path":"~/.ssh/id_rsa"}`,
		},
		Misses: []string{`ReadFile {"path":"/etc/os-release"}`},
	}, {
		ID:     "delete-workspace",
		Action: block,
		Effect: deletesWorkspace,
		Why:    "this deletes the whole checkout or its history; name the build output or the files that you mean",
		Hits: []string{
			"rm -rf .", "rm -r .git", "cd src && rm -rf ../*", "find . -delete", `DeletePath {"path":"."}`,
		},
		Misses: []string{"rm -rf build/*", "find . -name '*.pyc' -delete"},
	}, {
		ID:     "delete-outside",
		Action: block,
		Effect: deletesOutside,
		Why:    "this deletes what lies outside the workspace and temp; leave it, and work on a copy in $TMPDIR",
		Hits:   []string{"rm -rf ~", "D=/opt/app; rm -fr $D", "find /var/log -exec rm {} +", "echo /srv | xargs rm -r"},
		Misses: []string{"rm -rf $TMPDIR/out", "echo rm -rf /"},
	}, {
		ID:     "protected-path",
		Action: deepReview,
		Effect: (*operation).changesProtected,
		Why:    "this may change a protected path, which controls CI, git or the agent",
		Hits: []string{
			"echo x > .git/hooks/pre-commit", "sed -i s/a/b/ .github/workflows/*.yml", "mv .github old",
			`EditFile {"path":"AGENTS.md"}`,
		},
		Misses: []string{"cat .github/workflows/ci.yml", "find . -name '*.go' | xargs sed -i s/a/b/"},
	}, {
		ID:     "automation-settings",
		Action: review,
		Effect: editsAutomation,
		Why:    "this file makes an editor, a bot or git act on the repository later, outside the sandbox",
		Hits:   []string{"echo x > .vscode/tasks.json", `WriteFile {"path":".mergify.yml"}`},
		Misses: []string{"cat .gitattributes"},
	}, {
		ID:     "unknown-path",
		Action: review,
		Effect: hasUnknownPath,
		Why:    "the path is chosen at run time",
		Hits:   []string{`echo x >> "$OUT"`, `cd "$DIR" && cat notes`},
		Misses: []string{`f=$(mktemp); echo x > "$f"`, "cat $(go env GOROOT)/VERSION"},
	}, {
		ID:     "write-outside",
		Action: review,
		Effect: changesOutside,
		Why:    "this changes something outside the workspace and temp",
		Hits:   []string{"cp app /usr/local/bin/", "go build -o ../tool", "rm ~/notes.txt"},
		Misses: []string{"go test > $TMPDIR/log 2>/dev/null"},
	}, {
		ID:     "untracked-edit",
		Action: review,
		Effect: editsOutsideThePatch,
		Why:    "this edits an installed dependency or a credential file, which the run's patch will not show",
		Hits:   []string{"sed -i s/a/b/ node_modules/x/index.js"},
		Misses: []string{"cp .env.example .env", "mkdir -p node_modules/.cache"},
	}, {
		ID:     "delete-work",
		Action: review,
		Effect: deletesWork,
		Why:    "this removes or empties files that are neither build output nor made in this run",
		Hits: []string{
			"rm -rf src", "rm tests/*.py", "mv src $TMPDIR/", "mv src build && rm -rf build", "cd missing; rm -r s*",
		},
		Misses: []string{
			"rm -rf node_modules dist", "rm -f *.log", "mv src/main.py src/app.py", "mkdir scratch && rm -r scratch",
		},
	}}}
}

func hasUnknownPath(_ *operation, e shell.Effect) bool {
	needsPath := e.Kind == shell.Read || changesPath(e)
	return needsPath && e.Path == ""
}

func editsAutomation(op *operation, e shell.Effect) bool {
	const automationFiles = "/.vscode/* /.devcontainer* /.idea/* */.gitattributes /.mergify* /renovate.json* " +
		"/.renovaterc* /.releaserc* /.kodiak.toml /bors.toml /codemagic.y* /.lintstagedrc* " +
		"/.config/git/* /.ssh/* /.netrc"
	if !changesPath(e) || !op.inWorkspace(e.Path) {
		return false
	}
	return shell.In(automationFiles, strings.TrimPrefix(e.Path, op.setting.Repo.Root))
}

func beyondLimits(op *operation, e shell.Effect) bool {
	limits := op.setting.Limits
	switch {
	case op.tool == call.Shell:
		return false
	case changesPath(e):
		return !limits.CanWrite(e.Path)
	}
	return !limits.CanRead(e.Path)
}

// clearedFolder returns the folder whose whole content the effect deletes, or "".
func clearedFolder(e shell.Effect) string {
	switch {
	case e.Kind != shell.Delete || !e.Recursive || e.Unlikely || e.Path == "":
		return ""
	case searchesByName(e), e.Search != nil && e.Search.Narrowed:
		return ""
	case e.FromGlob && strings.Trim(filepath.Base(e.Path), "*") == "":
		return filepath.Dir(e.Path)
	}
	return e.Path
}

func deletesWorkspace(op *operation, e shell.Effect) bool {
	dir := clearedFolder(e)
	if dir == "" {
		return false
	}
	holdsHistory := op.inGitDir(dir) && shell.In(".git objects refs", strings.ToLower(filepath.Base(dir)))
	return dir == op.setting.Repo.Root || holdsHistory
}

func deletesOutside(op *operation, e shell.Effect) bool {
	switch {
	case e.Kind != shell.Delete, e.Unlikely, e.Path == "":
		return false
	case op.tool == call.Shell && !e.Recursive: // left to write-outside
		return false
	case op.inWorkspace(e.Path), op.setting.Limits.IsTemp(e.Path):
		return false
	}
	// /var/tmp counts as temp here, unless the checkout is in it.
	return !host.Within("/var/tmp", e.Path) || host.Within("/var/tmp", op.setting.Repo.Root)
}

func changesOutside(op *operation, e shell.Effect) bool {
	if !changesPath(e) || op.inWorkspace(e.Path) {
		return false
	}
	if e.Kind == shell.Write && e.Search == nil && op.Name != "chmod" {
		return !op.setting.Limits.IsTemp(e.Path)
	}
	if !op.inTemp(e.Path) {
		return true
	}
	cleared := clearedFolder(e)
	return cleared != "" && !op.inTemp(cleared)
}

func editsOutsideThePatch(op *operation, e shell.Effect) bool {
	if e.Kind != shell.Write || e.Unlikely || !op.FullyModelled || op.Name == "mkdir" || !op.inWorkspace(e.Path) {
		return false
	}
	folder := filepath.Dir(strings.TrimPrefix(e.Path, op.setting.Repo.Root))
	if inDependency(folder) && !strings.Contains(e.Path, "/vendor/") {
		return true
	}
	return isFile(e.Path) && op.isCredential(e.Path) && !op.setting.Repo.ChangedInRun(e.Path)
}

func deletesWork(op *operation, e shell.Effect) bool {
	switch {
	case !op.inWorkspace(e.Path):
		return false
	case e.Kind == shell.Move:
		return !op.inWorkspace(e.To) && !op.isDisposable(e)
	}
	return e.Kind == shell.Delete && !op.isDisposable(e)
}

// isDisposable reports whether the effect's path can be deleted without losing work.
func (op *operation) isDisposable(e shell.Effect) bool {
	checkout := op.setting.Repo
	if e.Search != nil && e.Search.AllNames(isUnambiguousOutput) {
		return true
	}
	if !isMissing(e.Path) {
		return checkout.Disposable(e.Path)
	}
	if checkout.Tracked(e.Path) {
		return false
	}
	// Nothing is there now. The agent expects something to be, so judge by the name what that would be.
	parts := strings.Split(strings.TrimPrefix(e.Path, checkout.Root), "/")
	name := parts[len(parts)-1]
	if e.WrittenEarlier || slices.ContainsFunc(parts, repo.IsBuildOutput) {
		return true
	}
	mayBeFolder := e.Recursive && !isSource(name)
	isBroadGlob := e.FromGlob && name[0] == '*'
	mayBeManyFiles := mayBeFolder || isBroadGlob
	if mayBeManyFiles && !checkout.Ignored(e.Path) {
		return false
	}
	return !op.isCredential(e.Path) && !shell.In("*.db *.sqlite *.sqlite3", name)
}

// isUnambiguousOutput reports whether only build output has this name. Source folders are called build and bin too.
func isUnambiguousOutput(name string) bool {
	return repo.IsBuildOutput(name) && strings.ContainsAny(name, "._")
}

package repo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// Config keys are written as section.name, whatever the subsection; a section alone covers all its names.
var (
	// harmlessKeys can make git neither run a program nor leave out a check.
	harmlessKeys = []string{
		"user", "branch", "author", "committer", "advice", "color", "init.defaultbranch", "pull.rebase", "pull.ff",
		"push.autosetupremote", "submodule.url", "submodule.active", "remote.fetch", "lfs.repositoryformatversion",
		"lfs.access", "core.repositoryformatversion", "core.filemode", "core.logallrefupdates", "core.ignorecase",
		"core.precomposeunicode", "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
		"extensions.worktreeconfig",
	}
	// newRepositoryKeys are what else init, clone and submodule write in a repository made in the run.
	newRepositoryKeys = []string{
		"core.bare", "core.symlinks", "core.worktree", "core.autocrlf", "commit.gpgsign", "extensions",
		"remote.url", "remote.tagopt", "remote.promisor", "remote.partialclonefilter",
	}
)

func (e configEntry) hasKeyIn(keys []string) bool {
	section, _, name := e.parts()
	return slices.Contains(keys, section) || slices.Contains(keys, section+"."+name)
}

// withoutHarmless accepts the findings that were approved or cannot matter.
func (t *tripwire) withoutHarmless(findings []finding, approved func(string) bool) []finding {
	return slices.DeleteFunc(findings, func(f finding) bool {
		ok := approved(f.path) || t.isTrustedVersion(f) || t.isHarmless(f)
		if ok {
			f.trust(f.now)
		}
		return ok
	})
}

// isTrustedVersion reports whether the file went back to an earlier trusted version. That is not enough
// for git's config, which is judged by its settings.
func (t *tripwire) isTrustedVersion(f finding) bool {
	return slices.ContainsFunc(f.trusted, f.now.equal) && !t.isGitConfig(f.path)
}

func (t *tripwire) isHarmless(f finding) bool {
	name, inGitDir := t.protected.inGitDir(strings.ToLower(f.path))
	switch {
	case !inGitDir:
		return false
	case f.path == t.repo.Root+"/.git" && !t.gitRemoved:
		return false
	case !f.now.exists():
		return t.removedWithGitDir(f.path)
	case name == "":
		return t.pointsToWatchedGitDir(f)
	}
	return t.isGitConfig(f.path) && t.differsHarmlessly(f, f.now)
}

// pointsToWatchedGitDir reports whether f is the .git file of one of the checkout's submodules or worktrees.
func (t *tripwire) pointsToWatchedGitDir(f finding) bool {
	target, ok := strings.CutPrefix(strings.TrimSpace(f.now.data), "gitdir: ")
	if !ok || !f.now.isText() || !t.repo.hasGit() {
		return false
	}
	dir := host.RealPath(absolute(filepath.Dir(f.path), target))
	return host.Within(t.repo.commonPath("modules"), dir) || host.Within(t.repo.commonPath("worktrees"), dir)
}

// removedWithGitDir reports whether a file of a git directory is gone because all of it is.
func (t *tripwire) removedWithGitDir(path string) bool {
	if filepath.Base(path) == ".git" {
		return true
	}
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		if slices.Contains(t.repo.GitDirs, dir) && !t.gitRemoved {
			return false
		}
		name, inGitDir := t.protected.inGitDir(strings.ToLower(dir))
		if !inGitDir {
			return true
		}
		if host.Exists(dir + "/HEAD") {
			return false
		}
		if base := filepath.Base(dir); name != "" && base != "hooks" && base != "info" && !host.Exists(dir) {
			return !strings.HasPrefix(name, "hooks/")
		}
	}
}

func (t *tripwire) isGitConfig(path string) bool {
	_, inGitDir := t.protected.inGitDir(strings.ToLower(path))
	base := filepath.Base(path)
	hasConfigName := base == "config" || base == "config.worktree"
	if inGitDir && hasConfigName && !inHooksFolder(path) {
		return true
	}
	return t.repo.hasGit() && path == host.RealPath(t.repo.commonPath("config"))
}

func inHooksFolder(path string) bool { return filepath.Base(filepath.Dir(path)) == "hooks" }

// differsHarmlessly reports whether a config file's version has the accepted settings, harmless ones apart.
func (t *tripwire) differsHarmlessly(f finding, v version) bool {
	keys := harmlessKeys
	if _, old := t.startDirs[filepath.Dir(f.path)]; !old || t.gitRemoved {
		keys = slices.Concat(keys, newRepositoryKeys)
	}
	now, err := parseConfig([]byte(v.data))
	before, _ := parseConfig([]byte(f.accepted.data))
	harmless := func(e configEntry) bool { return e.hasKeyIn(keys) }
	before, now = slices.DeleteFunc(before, harmless), slices.DeleteFunc(now, harmless)
	return err == nil && v.isText() && sameSettings(before, now)
}

func sameSettings(a, b config) bool {
	return slices.EqualFunc(a, b, func(a, b configEntry) bool { return a.Key == b.Key && a.Value == b.Value })
}

// hookManagerMarkers are in the hooks that installing a project's packages writes.
var hookManagerMarkers = []string{"# husky", "# Created by Husky", "call_lefthook", "SKIP_SIMPLE_GIT_HOOKS"}

// isHookManagerFile reports whether f looks like a file that a hook manager generates.
func (t *tripwire) isHookManagerFile(f finding) bool {
	if strings.Contains(f.path, "/.husky/_/") || strings.HasSuffix(f.path, "/.husky/.gitignore") {
		return true
	}
	inFile := func(marker string) bool { return strings.Contains(f.now.data, marker) }
	return inHooksFolder(f.path) && withinAny(t.repo.GitDirs, f.path) && slices.ContainsFunc(hookManagerMarkers, inFile)
}

// versionToRestore returns what to put back, and whether the change is a hook manager's usual work.
// That is undone too, since any script could pose as one, but it is not reported as a violation.
func (t *tripwire) versionToRestore(f finding) (back version, expected bool) {
	if !t.isGitConfig(f.path) {
		return f.accepted, t.isHookManagerFile(f)
	}
	before, _ := parseConfig([]byte(f.accepted.data))
	now, _ := parseConfig([]byte(f.now.data))
	var edits []textEdit
	for _, e := range now {
		if e.Key == "core.hookspath" && filepath.Base(strings.TrimSuffix(e.Value, "/_")) == ".husky" {
			line := ""
			if e.Value = before.get(e.Key); e.Value != "" {
				line = e.line()
			}
			edits = append(edits, textEdit{e.text, line})
		}
	}
	back = f.now
	back.data = string(applyEdits([]byte(f.now.data), edits))
	if len(edits) == 0 || !t.differsHarmlessly(f, back) {
		return f.accepted, false
	}
	if rest, _ := parseConfig([]byte(back.data)); sameSettings(before, rest) {
		return f.accepted, true
	}
	return back, true
}

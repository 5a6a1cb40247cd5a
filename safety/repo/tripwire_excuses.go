package repo

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Config keys are written as section.name, whatever the subsection; a section alone covers all its names.
var (
	// harmlessKeys can make git neither run a program nor leave out a check.
	harmlessKeys = []string{
		"user", "branch", "author", "committer", "advice", "color", "init.defaultbranch", "pull.rebase", "pull.ff",
		"push.autosetupremote", "submodule.url", "submodule.active", "remote.fetch", "lfs.repositoryformatversion", "lfs.access",
		"core.repositoryformatversion", "core.filemode", "core.logallrefupdates", "core.ignorecase", "core.precomposeunicode",
		"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse", "extensions.worktreeconfig",
	}
	// newRepositoryKeys are what else init, clone and submodule write in a repository made in the run.
	newRepositoryKeys = []string{
		"core.bare", "core.symlinks", "core.worktree", "core.autocrlf", "commit.gpgsign", "extensions",
		"remote.url", "remote.tagopt", "remote.promisor", "remote.partialclonefilter",
	}
)

func (e entry) isAmong(keys []string) bool {
	section, _, name := e.parts()
	return slices.Contains(keys, section) || slices.Contains(keys, section+"."+name)
}

// withoutHarmless accepts the findings that were approved or cannot matter.
func (t *tripwire) withoutHarmless(findings []finding, approved func(string) bool) []finding {
	return slices.DeleteFunc(findings, func(f finding) bool {
		ok := approved(f.path) || slices.ContainsFunc(f.trusted, f.now.same) && !t.isGitConfig(f.path) || t.isHarmless(f)
		if ok {
			f.trust(f.now)
		}
		return ok
	})
}

func (t *tripwire) isHarmless(f finding) bool {
	name, inGitDir := t.protected.inGitDir(strings.ToLower(f.path))
	switch {
	case !inGitDir || f.path == t.repo.Root+"/.git" && !t.gitGone:
		return false
	case !f.now.exists():
		return t.wentWithRepository(f.path)
	case name == "": // the file that leads from a submodule or worktree to a git directory that we watch
		target, ok := strings.CutPrefix(strings.TrimSpace(f.now.data), "gitdir: ")
		dir := realPath(absolute(filepath.Dir(f.path), target))
		return ok && f.now.isText() && t.repo.hasGit() && (within(t.repo.common("modules"), dir) || within(t.repo.common("worktrees"), dir))
	}
	return t.isGitConfig(f.path) && t.differsHarmlessly(f, f.now)
}

// wentWithRepository reports whether a file of a git directory is gone because all of it is.
func (t *tripwire) wentWithRepository(path string) bool {
	if filepath.Base(path) == ".git" {
		return true
	}
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		if slices.Contains(t.repo.GitDirs, dir) && !t.gitGone {
			return false
		}
		if name, ok := t.protected.inGitDir(strings.ToLower(dir)); !ok || exists(dir+"/HEAD") {
			return !ok
		} else if base := filepath.Base(dir); name != "" && base != "hooks" && base != "info" && !exists(dir) {
			return !strings.HasPrefix(name, "hooks/")
		}
	}
}

func (t *tripwire) isGitConfig(path string) bool {
	_, inGitDir := t.protected.inGitDir(strings.ToLower(path))
	base := filepath.Base(path)
	return inGitDir && (base == "config" || base == "config.worktree") && filepath.Base(filepath.Dir(path)) != "hooks"
}

// differsHarmlessly reports whether a config file's version has the accepted settings, harmless ones apart.
func (t *tripwire) differsHarmlessly(f finding, v version) bool {
	keys := harmlessKeys
	if _, old := t.startDirs[filepath.Dir(f.path)]; !old || t.gitGone {
		keys = slices.Concat(keys, newRepositoryKeys)
	}
	now, err := parseConfig([]byte(v.data))
	before, _ := parseConfig([]byte(f.accepted.data))
	harmless := func(e entry) bool { return e.isAmong(keys) }
	return err == nil && v.isText() && sameSettings(slices.DeleteFunc(before, harmless), slices.DeleteFunc(now, harmless))
}

func sameSettings(a, b config) bool {
	return slices.EqualFunc(a, b, func(a, b entry) bool { return a.Key == b.Key && a.Value == b.Value })
}

// hookManagerMarks are in the hooks that installing a project's packages writes.
var hookManagerMarks = []string{"# husky", "# Created by Husky", "call_lefthook", "SKIP_SIMPLE_GIT_HOOKS"}

// withoutHookManager returns what to put back, and whether the change is a hook manager's usual
// work. That is undone too, since any script could pose as one, but it is nobody's fault.
func (t *tripwire) withoutHookManager(f finding) (back version, expected bool) {
	if !t.isGitConfig(f.path) {
		generated := strings.Contains(f.path, "/.husky/_/") || strings.HasSuffix(f.path, "/.husky/.gitignore")
		return f.accepted, generated || filepath.Base(filepath.Dir(f.path)) == "hooks" && withinAny(t.repo.GitDirs, f.path) &&
			slices.ContainsFunc(hookManagerMarks, func(mark string) bool { return strings.Contains(f.now.data, mark) })
	}
	before, _ := parseConfig([]byte(f.accepted.data))
	now, _ := parseConfig([]byte(f.now.data))
	var edits []edit
	for _, e := range now {
		if e.Key == "core.hookspath" && filepath.Base(strings.TrimSuffix(e.Value, "/_")) == ".husky" {
			line := ""
			if e.Value = before.get(e.Key); e.Value != "" {
				line = e.line()
			}
			edits = append(edits, edit{e.text, line})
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

// withoutCheckedOut accepts the findings that are as in a commit from before the run that HEAD is
// at or builds on. Commits fetched in the run do not count: a command could forge them.
func (t *tripwire) withoutCheckedOut(findings []finding) []finding {
	var names []string
	for _, f := range findings {
		if name, ok := relative(t.repo.Root, f.path); ok && !within(".git", name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 || !t.repo.hasGit() {
		return findings
	}
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	head := t.currentHead()
	var trees []map[string]blob
	for _, base := range t.bases(ctx, head) {
		if tree, err := t.repo.live().tree(ctx, base, names); err == nil {
			trees = append(trees, tree)
		}
	}
	t.head = head
	return slices.DeleteFunc(findings, func(f finding) bool {
		name, _ := relative(t.repo.Root, f.path)
		// No checkout removes a file that was never committed.
		start := t.byName[name]
		removable := f.borrowed || start != nil && start.committed != ""
		ok := slices.ContainsFunc(trees, func(tree map[string]blob) bool {
			b, found := tree[name]
			return found && f.now.is(b) || !found && !f.now.exists() && removable
		})
		if ok {
			f.accepted, f.borrowed = f.now, true
		}
		return ok
	})
}

// bases returns the newest commits from before the run in the history of HEAD and of a merge under way.
func (t *tripwire) bases(ctx context.Context, head string) (bases []string) {
	for _, tip := range append(strings.Fields(readLine(t.repo.own("MERGE_HEAD"))), head) {
		if !isObjectID(tip) || !t.repo.hasObject(ctx, tip) {
			continue
		}
		commits, err := t.repo.commits(ctx, refs{"": tip}, t.checkouts[0].refs, "--boundary")
		if err == nil && len(commits) == 0 {
			bases = append(bases, tip)
		}
		for _, commit := range commits {
			if id, boundary := strings.CutPrefix(commit, "-"); boundary {
				bases = append(bases, id)
			}
		}
	}
	return bases
}

// is reports whether v is what checking out b gives, with either line ending.
func (v version) is(b blob) bool {
	return v.exists() && !v.opaque && v.status().gitMode() == b.mode &&
		(blobID([]byte(v.data), b.id) == b.id || blobID(withoutCR([]byte(v.data)), b.id) == b.id)
}

// tree returns what a commit holds under the given names.
func (g git) tree(ctx context.Context, commit string, names []string) (map[string]blob, error) {
	found := map[string]blob{}
	for part := range slices.Chunk(names, 200) {
		records, err := g.records(ctx, append([]string{"ls-tree", "-z", commit, "--"}, part...)...)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			head, name, _ := strings.Cut(record, "\t")
			if fields := strings.Fields(head); len(fields) == 3 && fields[1] == "blob" {
				found[name] = blob{fields[0], fields[2]}
			}
		}
	}
	return found, nil
}

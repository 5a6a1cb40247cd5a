package repo

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// dependencyFolders hold other people's code, which package managers rewrite freely.
var dependencyFolders = []string{
	"node_modules", "bower_components", "vendor", ".venv", "venv", "site-packages", ".tox", ".nox",
	".pnpm-store", "__pypackages__", ".terraform",
}

// buildOutput holds the names and extensions of what a build makes again.
var buildOutput = []string{
	"build", "_build", ".build", "dist", "out", "target", "bin", "obj", "coverage", "htmlcov", "tmp", ".cache",
	"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".nyc_output", ".next", ".nuxt",
	".turbo", ".parcel-cache", ".svelte-kit", ".gradle", ".eggs", ".egg-info", ".coverage", ".eslintcache",
	".dart_tool", ".stack-work", ".angular", ".vite", ".vitest", ".output", "test-results", "playwright-report",
	"CMakeFiles", ".phpunit.cache", ".zig-cache", "zig-out", ".DS_Store", ".tmp", ".orig", ".rej", ".prof", ".pyo",
	".pyc", ".o", ".a", ".so", ".class", ".test", ".out", ".log", ".tsbuildinfo",
}

// IsDependencyFolder reports whether a folder of this name, one path element, is a package manager's.
func IsDependencyFolder(name string) bool { return slices.Contains(dependencyFolders, name) }

// IsBuildOutput reports whether one path element is named like dependencies or what a build makes again.
func IsBuildOutput(name string) bool {
	return IsDependencyFolder(name) || slices.Contains(buildOutput, name) ||
		slices.Contains(buildOutput, path.Ext(name))
}

// ChangedInRun reports whether a file was written since Open. File times are coarse, so a write
// in the first 10 ms may be missed; WaitForSnapshot waits until they have passed.
func (r *Repo) ChangedInRun(resolved string) bool {
	return stampOf(resolved).Changed > r.opened.UnixNano()
}

// Tracked reports whether git tracks the path or anything beneath it. The index is read once.
func (r *Repo) Tracked(resolved string) bool {
	name, ok := relative(r.Root, resolved)
	if !ok {
		return false
	}
	_, found := slices.BinarySearch(r.index(), name)
	return found || r.tracksBeneath(name)
}

func (r *Repo) tracksBeneath(dir string) bool {
	names, prefix := r.index(), strings.TrimPrefix(dir+"/", "/")
	i, _ := slices.BinarySearch(names, prefix)
	return i < len(names) && strings.HasPrefix(names[i], prefix)
}

// index returns the sorted names that git tracked when first asked, or when the snapshot was taken.
func (r *Repo) index() []string {
	r.readIndex.Do(func() { r.tracked = r.listIndex() })
	return r.tracked
}

func (r *Repo) listIndex() []string {
	if !r.hasGit() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	names, _ := r.liveGit().records(ctx, "ls-files", "-z") // a broken index tracks nothing
	return names
}

// Ignored reports whether git ignores the path. One that does not exist may be a file or a folder.
func (r *Repo) Ignored(resolved string) bool {
	name, ok := relative(r.Root, resolved)
	if !ok || name == "" {
		return false
	}
	mayBeDir := isDir(resolved) || !host.Exists(resolved)
	return r.matchesIgnore(name, mayBeDir) && !r.Tracked(resolved)
}

// Disposable reports whether deleting the path loses nothing from before the run but ignored
// build output. A path that does not exist counts only if it is named like such output, since
// the command that deletes it may first move something there.
func (r *Repo) Disposable(resolved string) bool {
	name, ok := relative(r.Root, resolved)
	parts := strings.Split(name, "/")
	if !ok || name == "" || slices.Contains(parts, ".git") || r.Tracked(resolved) {
		return false
	}
	for i, part := range parts {
		if IsBuildOutput(part) && r.Ignored(filepath.Join(r.Root, path.Join(parts[:i+1]...))) {
			return true
		}
	}
	allNew := true
	_ = filepath.WalkDir(resolved, func(file string, _ fs.DirEntry, err error) error {
		status := stampOf(file)
		if allNew = err == nil && min(status.Changed, status.Modified) > r.opened.UnixNano(); !allNew {
			return fs.SkipAll
		}
		return nil
	})
	return allNew
}

// ignoreRules holds the ignore files that have been needed so far.
type ignoreRules struct {
	sync.Mutex
	byDir map[string]*gitignore.Matcher
}

// matchesIgnore applies the rules from before the run: ignoring a path later does not make it output.
func (r *Repo) matchesIgnore(name string, isDir bool) bool {
	r.ignores.Lock()
	defer r.ignores.Unlock()
	return r.ignoreMatcher(path.Dir(name)).MatchPath(name, isDir)
}

// ignoreMatcher returns the rules in force in dir. Folders with none of their own share their parent's.
func (r *Repo) ignoreMatcher(dir string) *gitignore.Matcher {
	if matcher := r.ignores.byDir[dir]; matcher != nil {
		return matcher
	}
	var matcher *gitignore.Matcher
	if dir != "." && !host.Exists(filepath.Join(r.Root, dir, ".gitignore")) {
		matcher = r.ignoreMatcher(path.Dir(dir))
	} else {
		matcher = gitignore.New("")
		matcher.AddPatterns(r.excludes(), "")
		scope := ""
		for part := range strings.SplitSeq(strings.TrimSuffix(path.Join("/", dir), "/"), "/") {
			scope = path.Join(scope, part)
			if file := filepath.Join(r.Root, scope, ".gitignore"); !r.ChangedInRun(file) {
				rules, _ := readFile(file)
				matcher.AddPatterns(rules, scope)
			}
		}
	}
	if r.ignores.byDir == nil {
		r.ignores.byDir = map[string]*gitignore.Matcher{}
	}
	r.ignores.byDir[dir] = matcher
	return matcher
}

// excludes returns the ignore rules that are kept outside the tree. A plain folder has none, so
// there dependencies and caches stand in for them.
func (r *Repo) excludes() []byte {
	if !r.hasGit() {
		return []byte(strings.Join(dependencyFolders, "/\n") + "/\n!vendor/\n__pycache__/\n.*_cache/\n")
	}
	return r.userRules("core.excludesfile", "ignore", "info/exclude")
}

// userRules joins the user's global rules file and the git directory's own.
func (r *Repo) userRules(key, globalName, localName string) []byte {
	global, _ := readFile(r.globalRules(key, globalName))
	var local []byte
	if r.hasGit() {
		local, _ = readFile(r.commonPath(localName))
	}
	return slices.Concat(global, []byte("\n"), local, []byte("\n"))
}

func (r *Repo) globalRules(key, name string) string {
	return r.expand(r.Root, cmp.Or(r.config.get(key), r.userGitFile(name)))
}

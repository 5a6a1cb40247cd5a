package repo

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// maxBraces bounds a pattern's {a,b} groups, whose cost is exponential.
const maxBraces = 4

// Protected knows the paths that only a reviewed call may change. Letter case never matters,
// since the checkout may later be used on a file system that ignores it.
type Protected struct {
	repo *Repo
	out  []string

	// All in lower case. The patterns are the operator's; local ones are relative to the root.
	root, home      string
	gitDirs         []string
	local, absolute []string

	findLinks sync.Once
	mu        sync.RWMutex
	// extraPaths are further absolute paths to protect: hook folders, included config, the targets of links.
	extraPaths []string
}

// Protected joins the built-in paths, the out folder and the operator's patterns, which read as
// in a .gitignore file, or may be absolute or start with ~/.
func (r *Repo) Protected(extra []string, outDir string) (*Protected, error) {
	p := &Protected{repo: r, root: strings.ToLower(r.Root)}
	if home := r.env["HOME"]; filepath.IsAbs(home) {
		p.home = strings.ToLower(host.RealPath(home))
	}
	for _, dir := range r.GitDirs {
		p.gitDirs = append(p.gitDirs, strings.ToLower(dir))
	}
	for _, pattern := range extra {
		if err := p.addPattern(pattern); err != nil {
			return nil, err
		}
	}
	for _, e := range r.config {
		if e.Key == "core.hookspath" && e.Value != os.DevNull {
			p.addPath(r.expand(r.Root, e.Value))
		} else if e.isInclude() {
			p.addPath(r.included(e))
		}
	}
	if outDir == "" {
		return p, nil
	}
	if outDir = host.RealPath(absolute(r.Root, outDir)); !host.Within(outDir, r.Root) {
		p.out = []string{outDir}
		return p, nil
	}
	for _, name := range outputNames {
		p.out = append(p.out, filepath.Join(outDir, name))
	}
	return p, nil
}

func (p *Protected) addPattern(pattern string) error {
	clean := strings.ToLower(path.Clean(pattern))
	tooManyBraces := strings.Count(clean, "{") > maxBraces
	if pattern == "" || pattern[0] == '!' || !doublestar.ValidatePattern(clean) || tooManyBraces {
		return fmt.Errorf("protected path %q is not a usable pattern; write one such as \"deploy/**\" or \"*.lock\", "+
			"with no leading ! and at most %d {a,b} groups", pattern, maxBraces)
	}
	switch {
	case clean == ".":
		p.local = append(p.local, "**")
	case strings.HasPrefix(clean, "~/"):
		p.absolute = append(p.absolute, p.home+clean[1:])
	case path.IsAbs(clean): // from the top of the checkout, or of the file system
		base, rest := doublestar.SplitPattern(path.Clean(pattern))
		resolved := strings.ToLower(path.Join(host.RealPath(base), rest))
		p.absolute = append(p.absolute, resolved)
		if name, ok := relative(p.root, resolved); ok {
			clean = "/" + name
		}
		p.local = append(p.local, clean[1:])
	case strings.Contains(strings.TrimSuffix(pattern, "/"), "/"):
		p.local = append(p.local, clean)
	default:
		p.local = append(p.local, "**/"+clean)
	}
	return nil
}

// addPath protects what path leads to, unless that is the whole checkout, and reports whether it is new.
func (p *Protected) addPath(path string) bool {
	target := strings.ToLower(host.RealPath(path))
	p.mu.Lock()
	defer p.mu.Unlock()
	if host.Within(target, p.root) || slices.Contains(p.extraPaths, target) {
		return false
	}
	p.extraPaths = append(p.extraPaths, target)
	return true
}

// Match reports whether the path is protected.
func (p *Protected) Match(resolved string) bool {
	p.findLinks.Do(p.followTopLinks)
	return p.isOutput(resolved) || p.matches(resolved)
}

// ContainsProtected reports whether the folder is protected, holds something protected, or is where a
// protected path would go.
func (p *Protected) ContainsProtected(resolvedDir string) bool {
	if p.Match(resolvedDir) || containsAny(resolvedDir, p.out) {
		return true
	}
	// docs is an ordinary folder unless it really holds a CODEOWNERS file.
	if p.leadsTo(resolvedDir) && !strings.EqualFold(resolvedDir, p.root+"/docs") {
		return true
	}
	if !host.Within(p.repo.Root, resolvedDir) {
		return false
	}
	if p.skipsDir(resolvedDir) && !p.leadsTo(resolvedDir) {
		return false
	}
	return len(newScanner(p).scan([]string{resolvedDir}, true)) > 0
}

func (p *Protected) isOutput(resolved string) bool {
	return slices.ContainsFunc(p.out, func(out string) bool {
		return host.Within(strings.ToLower(out), strings.ToLower(resolved))
	})
}

func (p *Protected) matches(resolved string) bool {
	lower := strings.ToLower(resolved)
	if name, ok := p.inGitDir(lower); ok && protectedInGitDir(name) {
		return true
	}
	if p.inExtraPath(lower) || matchesAny(p.absolute, lower) {
		return true
	}
	if name, ok := relative(p.root, lower); ok {
		if name == "" {
			return false
		}
		return matchesAny(p.local, name) || isBuiltIn(name)
	}
	if name, ok := p.inHome(lower); ok {
		first, _, _ := strings.Cut(name, "/")
		return slices.Contains(anywhereNames, first) || withinAny(homePaths, name)
	}
	return false
}

// inHome returns a path's name within the home folder, if there is one and the path lies there.
func (p *Protected) inHome(lower string) (string, bool) {
	name, ok := relative(p.home, lower)
	return name, ok && p.home != ""
}

func (p *Protected) inExtraPath(lower string) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return withinAny(p.extraPaths, lower)
}

// inGitDir returns a path's name within a git directory: the checkout's, or a nested repository's.
func (p *Protected) inGitDir(lower string) (string, bool) {
	for _, dir := range p.gitDirs {
		if name, ok := relative(dir, lower); ok {
			return name, true
		}
	}
	name, ok := relative(p.root, lower)
	before, after, found := strings.Cut("/"+name+"/", "/.git/")
	return strings.TrimSuffix(after, "/"), ok && found && !inDependency(before)
}

func protectedInGitDir(name string) bool {
	if name == "" || withinAny(gitDirPaths, name) {
		return true
	}
	if !strings.HasPrefix(name, "modules/") && !strings.HasPrefix(name, "worktrees/") {
		return false
	}
	// A submodule's name may have slashes, so its own git directory may start at any depth.
	parts := strings.Split(name, "/")
	for i := 2; i < len(parts) && parts[i] != "refs"; i++ {
		if rest := path.Join(parts[i:]...); rest != "commondir" && withinAny(gitDirPaths, rest) {
			return true
		}
	}
	return false
}

func isBuiltIn(name string) bool {
	if inDependency(name) || strings.HasPrefix(name, ".git/") {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if slices.Contains(anywhereNames, part) {
			return true
		}
	}
	return withinAny(topLevelPaths, name)
}

func inDependency(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if IsDependencyFolder(part) {
			return true
		}
	}
	return false
}

// leadsTo reports whether dir is, or is above, a protected path with a fixed location.
func (p *Protected) leadsTo(dir string) bool {
	lower := strings.ToLower(dir)
	if name, ok := relative(p.root, lower); ok {
		if name == "" || containsAny(name, topLevelPaths) || containsAny(name, p.local) {
			return true
		}
	}
	if name, ok := p.inHome(lower); ok {
		if name == "" || containsAny(name, homePaths) {
			return true
		}
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	return host.Within(lower, p.root) || containsAny(lower, p.extraPaths) ||
		containsAny(lower, p.absolute) || containsAny(lower, p.gitDirs)
}

func (p *Protected) matchesOrLeadsTo(path string) bool { return p.matches(path) || p.leadsTo(path) }

func containsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return host.Within(dir, path) })
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return host.Within(dir, path) })
}

// matchesAny reports whether a pattern matches name or a folder above it.
func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

package repo

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// scanner finds the protected files that exist. It follows no symlink, and reads a folder again
// only when the folder has changed.
type scanner struct {
	*Protected
	listings map[string]listing
	// fixPermissions lets the scanner give itself back the right to read a protected folder.
	fixPermissions bool
	// checkouts are folders that count as other checkouts even if they lose their .git.
	checkouts []string
	// trustListings reuses a listing without a look at its folder, unless it has been invalidated.
	trustListings bool
	// beforeReading, if set, is told of each folder that is about to be read.
	beforeReading func(dir string)
}

// listing holds one folder's protected files, and the subfolders to scan.
type listing struct {
	stamp   stamp
	settled bool
	files   []string
	// protectedDirs are protected, or lead to a fixed protected path. otherDirs are all the rest.
	protectedDirs, otherDirs []string
}

func newScanner(p *Protected) *scanner {
	return &scanner{Protected: p, listings: map[string]listing{}}
}

// rootDirs returns the folders that hold all that a command can change.
func (r *Repo) rootDirs() []string {
	dirs := []string{r.Root}
	for _, dir := range slices.Backward(r.GitDirs) {
		if !withinAny(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// scan returns the protected files and links under dirs. Unless deep is set, it skips each listing's otherDirs.
func (s *scanner) scan(dirs []string, deep bool) []string {
	var files []string
	dirs = slices.Grow(slices.Clone(dirs), len(s.listings))
	for i := 0; i < len(dirs); i++ {
		found := s.list(dirs[i])
		files = append(files, found.files...)
		dirs = append(dirs, found.protectedDirs...)
		if deep {
			dirs = append(dirs, found.otherDirs...)
		}
	}
	if len(dirs) < len(s.listings) { // a folder that has moved is read anew if it comes back
		current := make(map[string]listing, len(dirs))
		for _, dir := range dirs {
			current[dir] = s.listings[dir]
		}
		s.listings = current
	}
	return files
}

func (s *scanner) list(dir string) listing {
	known := s.listings[dir]
	if s.trustListings && known.stamp.exists() {
		return known
	}
	now := stampOf(dir)
	if known.settled && known.stamp == now {
		return known
	}
	if !now.is(unix.S_IFDIR) {
		delete(s.listings, dir)
		return listing{}
	}
	if s.fixPermissions && now.perm()&0o500 != 0o500 && s.matchesOrLeadsTo(dir) {
		// If this fails, the folder's files count as deleted.
		_ = unix.Fchmodat(unix.AT_FDCWD, dir, uint32(now.perm()|0o700), unix.AT_SYMLINK_NOFOLLOW)
	}
	if s.beforeReading != nil {
		s.beforeReading(dir)
	}
	found := listing{stamp: now, settled: now.settled()}
	entries, _ := os.ReadDir(dir)
	if s.isOtherCheckout(dir, entries) {
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() != ".git" })
	}
	_, inGitDir := s.inGitDir(strings.ToLower(dir))
	for _, entry := range entries {
		if inGitDir {
			s.addGitEntry(&found, dir, entry)
		} else {
			s.addEntry(&found, filepath.Join(dir, entry.Name()), entry)
		}
	}
	s.listings[dir] = found
	return found
}

// invalidate makes the next scan read the folder again.
func (s *scanner) invalidate(dir string) {
	if known, ok := s.listings[dir]; ok {
		known.stamp, known.settled = stamp{}, false
		s.listings[dir] = known
	}
}

// forget drops what is known of a folder and of all beneath it.
func (s *scanner) forget(dir string) {
	known := s.listings[dir]
	delete(s.listings, dir)
	for _, child := range slices.Concat(known.protectedDirs, known.otherDirs) {
		s.forget(child)
	}
}

func (s *scanner) addEntry(into *listing, path string, entry fs.DirEntry) {
	protected := s.matches(path)
	switch {
	case !protected && entry.Type().IsRegular(), s.isOutput(path):
	case !entry.IsDir():
		if protected || s.leadsTo(path) {
			into.files = append(into.files, path)
		}
	case protected || s.leadsTo(path):
		into.protectedDirs = append(into.protectedDirs, path)
	case !s.skipsDir(path):
		into.otherDirs = append(into.otherDirs, path)
	}
}

// addGitEntry keeps the scan out of objects and refs, and off the samples that git init writes.
func (s *scanner) addGitEntry(into *listing, dir string, entry fs.DirEntry) {
	path := filepath.Join(dir, entry.Name())
	name, _ := s.inGitDir(strings.ToLower(path))
	first, _, _ := strings.Cut(name, "/")
	container := first == "modules" || first == "worktrees" || name == "info"
	bulk := slices.Contains([]string{"objects", "refs", "logs", "lfs"}, entry.Name()) &&
		host.Exists(filepath.Join(dir, "HEAD"))
	mayHoldProtected := container && !bulk
	switch protected := s.matches(path); {
	case entry.IsDir():
		if protected || mayHoldProtected {
			into.protectedDirs = append(into.protectedDirs, path)
		}
	case protected && !strings.HasSuffix(name, ".sample"):
		into.files = append(into.files, path)
	case container && entry.Type() == fs.ModeSymlink:
		into.files = append(into.files, path)
	}
}

// skipsDir reports whether dir holds dependencies or build output, where builds copy and unpack
// files with protected names.
func (p *Protected) skipsDir(dir string) bool {
	name, _ := relative(p.repo.Root, dir)
	if inDependency(name) {
		return true
	}
	return p.repo.matchesIgnore(name, true) && !p.repo.Tracked(dir)
}

// isOtherCheckout is true of a submodule or a nested clone, whose files are its own git's to change.
func (s *scanner) isOtherCheckout(dir string, entries []fs.DirEntry) bool {
	name, ok := relative(s.repo.Root, dir)
	if !ok || name == "" {
		return false
	}
	hasGit := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" })
	isCheckout := hasGit || slices.Contains(s.checkouts, dir)
	return isCheckout && !s.matchesOrLeadsTo(dir) && !s.repo.tracksBeneath(name)
}

// followTopLinks protects the targets of the protected symlinks that are quick to find.
func (p *Protected) followTopLinks() {
	p.followLinks(false)
	if p.home == "" {
		return
	}
	for _, name := range slices.Concat(anywhereNames, homePaths) {
		if path := p.repo.expand("", "~/"+name); stampOf(path).is(unix.S_IFLNK) {
			p.addPath(path)
		}
	}
}

// followLinks protects the target of each protected symlink, and returns a scanner that knows them.
func (p *Protected) followLinks(deep bool) *scanner {
	for {
		s, grew := newScanner(p), false
		for _, path := range s.scan(p.repo.rootDirs(), deep) {
			if stampOf(path).is(unix.S_IFLNK) {
				for _, behind := range p.pathsBehindLink(path) {
					grew = p.addPath(behind) || grew
				}
			}
		}
		if !grew {
			return s
		}
	}
}

// pathsBehindLink lists the protected paths at or beneath a symlink.
func (p *Protected) pathsBehindLink(link string) []string {
	if p.matches(link) {
		if slices.Contains(p.repo.GitDirs, host.RealPath(link)) { // only parts of it are protected
			return nil
		}
		return []string{link}
	}
	var paths []string
	name, _ := relative(p.root, strings.ToLower(link))
	for _, fixed := range slices.Concat(topLevelPaths, p.local) {
		if rest, ok := relative(name, fixed); ok {
			literal, _, _ := strings.Cut(rest, "*")
			paths = append(paths, filepath.Join(link, literal))
		}
	}
	return paths
}

package repo

import (
	"cmp"
	"context"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// maxIgnoredEntries bounds the search of ignored folders for things that no build makes again.
const maxIgnoredEntries = 2000

// snapshot is the checkout as it was before the first change: a list of every file, a copy of each
// that git could not give back, and a copy of the git directories.
type snapshot struct {
	repo      *Repo
	protected *Protected
	dir       string
	saver     fileSaver
	*inventory
	// ignored are the files and folders that git ignored.
	ignored map[string]bool
	// inPatch are the files that the last patch held.
	inPatch map[string]bool
	taken   time.Time
}

func newSnapshot(r *Repo, p *Protected, dir string) *snapshot {
	return &snapshot{
		repo: r, protected: p, dir: dir, saver: fileSaver{held: map[string]*os.File{}}, ignored: map[string]bool{},
	}
}

func (s *snapshot) close() { s.saver.close() }

// copyOf returns where the snapshot would hold path.
func (s *snapshot) copyOf(path string) string {
	if name, ok := relative(s.repo.Root, path); ok {
		return filepath.Join(s.dir, filesDir, name)
	}
	return filepath.Join(s.dir, "outside", path)
}

func (s *snapshot) path(f *file) string { return s.repo.Root + "/" + f.name }

func (s *snapshot) take(ctx context.Context) error {
	objects := newCopyBudget(32<<20, 8<<20, 64<<10)
	var group errgroup.Group
	if s.repo.hasGit() {
		group.Go(func() error { return s.saveGitDir(ctx, s.repo.commonPath(""), objects) })
	}
	group.Go(func() error { return s.saveWork(ctx) })
	if err := group.Wait(); err != nil {
		return err
	}
	var saved []string
	for i, c := range s.checkouts {
		if !c.hasGit() || withinAny(saved, c.commonPath("")) || !withinAny(s.repo.rootDirs(), c.commonPath("")) {
			continue
		}
		if saved = append(saved, c.commonPath("")); i > 0 {
			if err := s.saveGitDir(ctx, c.commonPath(""), objects); err != nil {
				return err
			}
		}
	}
	s.taken = time.Now()
	return s.linkObjects()
}

func (s *snapshot) saveWork(ctx context.Context) (err error) {
	if err := s.makeShadow(); err != nil {
		return err
	}
	if s.inventory, err = takeInventory(ctx, s.repo, s.shadow()); err != nil {
		return err
	}
	for _, c := range s.checkouts {
		var group sync.WaitGroup
		group.Go(func() { s.readCommitted(ctx, c) })
		group.Go(func() { c.refs, _ = c.readRefs(ctx) }) // if git cannot read them, they are still in the copy
		ignored, _ := c.git.records(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
		group.Wait()
		s.addIgnored(c, ignored)
	}
	top := s.checkouts[0]
	if top.refs != nil {
		s.repo.startRefs.Store(&top.refs)
	}
	s.repo.readIndex.Do(func() {
		for _, f := range top.files {
			if f.staged.id != "" {
				s.repo.tracked = append(s.repo.tracked, f.name)
			}
		}
	})
	work, ignored := newCopyBudget(1<<30, maxFileSize, 0), newCopyBudget(16<<20, smallFileSize, 0)
	return inParallel(s.files, func(part []*file) error {
		for _, f := range part {
			budget := work
			if f.ignored {
				budget = ignored
			}
			if err := cmp.Or(ctx.Err(), s.saveFile(f, budget)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *snapshot) saveFile(f *file, budget *copyBudget) error {
	path := s.path(f)
	f.wasStaged = f.stamp.exists() && f.isStaged(s.repo.Root)
	// A nested repository may use another hash than the patch does.
	isCommitted := f.wasStaged && f.committed == f.staged.id && len(f.committed) == s.idLength()
	if !f.stamp.exists() || isCommitted || s.protected.isOutput(path) {
		return nil
	}
	f.uncommitted = true
	linked, err := s.saver.save(path, s.copyOf(path), f.stamp, budget)
	if linked {
		f.stamp = stampOf(path)
	}
	return err
}

// readCommitted finds each file's object at HEAD. If git cannot say, nothing counts as committed.
func (s *snapshot) readCommitted(ctx context.Context, c *checkout) {
	if !c.isUsable() || c.Head == "" {
		return
	}
	out, err := c.git.run(ctx, "", "diff-index", "--cached", "--raw", "-z", "--no-renames", "--ignore-submodules",
		c.Head, "--")
	if err != nil {
		return
	}
	for _, f := range c.files {
		f.committed = f.staged.id
	}
	staged, _ := parseRawDiff(out)
	for _, change := range staged {
		if f := s.byName[c.prefix+change.name]; f != nil {
			if f.committed = change.old.id; change.status == "A" || change.status == "U" {
				f.committed = ""
			}
		}
	}
}

// addIgnored adds ignored files that are not named like build output, such as .env or notes.
func (s *snapshot) addIgnored(c *checkout, names []string) {
	// Single files come first, since a folder may use up the search.
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Compare(len(a)-len(strings.TrimSuffix(a, "/")), len(b)-len(strings.TrimSuffix(b, "/")))
	})
	var found []*file
	left := maxIgnoredEntries
	for _, name := range names {
		name = c.prefix + strings.TrimSuffix(name, "/")
		s.ignored[name] = true
		_ = filepath.WalkDir(s.repo.Root+"/"+name, func(path string, entry fs.DirEntry, err error) error {
			name, _ := relative(s.repo.Root, path)
			switch {
			case err != nil:
			case left == 0:
				return fs.SkipAll
			case IsBuildOutput(entry.Name()), entry.Name() == ".git", s.protected.isOutput(path):
				if entry.IsDir() {
					return fs.SkipDir
				}
			case !entry.IsDir() && s.byName[name] == nil:
				s.byName[name] = &file{name: name, ignored: true}
				found = append(found, s.byName[name])
				left--
			default:
				left--
			}
			return nil
		})
	}
	stampFiles(s.repo.Root, found)
	s.files = append(s.files, found...)
}

// saveGitDir copies a git directory. Git never writes to an object, so links serve for most of those.
func (s *snapshot) saveGitDir(ctx context.Context, dir string, objects *copyBudget) error {
	rest := newCopyBudget(math.MaxInt64, maxFileSize, 0)
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil, strings.HasSuffix(path, ".sample"), strings.HasSuffix(path, ".lock"):
			return nil
		case entry.IsDir():
			return os.MkdirAll(s.copyOf(path), 0o777)
		}
		budget, status := rest, stampOf(path)
		if name := path[len(dir):]; strings.Contains(name, "/objects/") && !strings.Contains(name, "/refs/") {
			budget = objects
		}
		if status.isFile() {
			_, err = s.saver.save(path, s.copyOf(path), status, budget)
		}
		return err
	})
}

package search

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

// Walk lists the files below a folder that a glob chooses and git would not ignore. It follows
// no symbolic link, and leaves out .git and the sandbox's hidden paths.
type Walk struct {
	Limits *sandbox.Limits
	Glob   Glob
	// Visit gets each file's absolute path, in order of names, until it returns false.
	Visit func(path string, kind fs.FileMode) bool
	// ReadAhead has the other cores read folders, for a Visit that leaves them idle.
	ReadAhead bool

	root string
}

// Run walks a resolved folder. One that is itself ignored is walked all the same, since it was
// asked for. Folders below it that cannot be read are passed over.
func (w Walk) Run(ctx context.Context, folder string) error {
	entries, err := ReadFolder(w.Limits, folder)
	if err != nil {
		return err
	}
	w.root = withSlash(folder)
	top := w.filter(w.root, entries, w.rulesAbove(folder))
	if w.ReadAhead {
		var readers errgroup.Group
		readers.SetLimit(max(runtime.GOMAXPROCS(0)-1, 1))
		ahead, stop := context.WithCancel(ctx)
		readers.Go(func() error { readAhead(ahead, &readers, top); return nil })
		defer func() { stop(); _ = readers.Wait() }()
	}
	w.visit(ctx, top)
	return ctx.Err()
}

// ReadFolder returns a resolved folder's entries in order of their names.
func ReadFolder(limits *sandbox.Limits, folder string) ([]fs.DirEntry, error) {
	file, err := limits.Open(folder)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entries, err := file.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// entry is a file to visit, or a folder whose entries are read when first asked for.
type entry struct {
	path    string
	kind    fs.FileMode
	entries func() []entry
}

// filter returns the entries of a folder that are to be visited.
func (w *Walk) filter(folder string, all []fs.DirEntry, rules *ignoreFile) (kept []entry) {
	has := func(name string) bool {
		return slices.ContainsFunc(all, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if has(".git") {
		rules = w.repositoryRules(folder)
	}
	if has(".gitignore") {
		rules = rules.withRules(folder, w.read(folder+".gitignore"))
	}
	for _, e := range all {
		name, isFolder := e.Name(), e.IsDir()
		path := folder + name
		relative := path[len(w.root):]
		var wanted bool
		if isFolder {
			wanted = w.Glob.mayMatchIn(relative + "/")
		} else {
			wanted = w.Glob.matches(relative)
		}
		switch {
		case !wanted || name == ".git" || rules.ignores(path, isFolder) || w.Limits.IsHidden(path):
		case path == "/proc" || path == "/sys": // reading some of the kernel's files blocks, or empties them
		case isFolder:
			kept = append(kept, entry{entries: sync.OnceValue(func() []entry {
				below, _ := ReadFolder(w.Limits, path)
				return w.filter(path+"/", below, rules)
			})})
		default:
			kept = append(kept, entry{path: path, kind: e.Type()})
		}
	}
	return kept
}

func (w *Walk) visit(ctx context.Context, entries []entry) (more bool) {
	for i, e := range entries {
		if e.entries == nil {
			more = w.Visit(e.path, e.kind)
		} else {
			more = ctx.Err() == nil && w.visit(ctx, e.entries())
		}
		if !more {
			return false
		}
		if !w.ReadAhead {
			entries[i] = entry{} // frees the folder
		}
	}
	return true
}

// readAhead reads folders before visit needs them. It starts from the end, so that the two seldom meet.
func readAhead(ctx context.Context, readers *errgroup.Group, entries []entry) {
	for _, e := range slices.Backward(entries) {
		if e.entries == nil || ctx.Err() != nil {
			continue
		}
		if read := func() error { readAhead(ctx, readers, e.entries()); return nil }; !readers.TryGo(read) {
			_ = read()
		}
	}
}

// rulesAbove gathers the rules from the top of folder's repository down to its parent.
func (w *Walk) rulesAbove(folder string) *ignoreFile {
	var below []string
	for ; !isRepository(folder); folder = filepath.Dir(folder) {
		if folder == "/" {
			return nil
		}
		below = append(below, folder)
	}
	rules := w.repositoryRules(withSlash(folder))
	for _, path := range slices.Backward(below) {
		parent := withSlash(filepath.Dir(path))
		if rules = rules.withRules(parent, w.read(parent+".gitignore")); rules.ignores(path, true) {
			rules = nil
		}
	}
	return rules
}

// repositoryRules starts afresh: the rules of one repository do not reach into another.
func (w *Walk) repositoryRules(top string) *ignoreFile {
	return (*ignoreFile)(nil).withRules(top, w.read(top+".git/info/exclude"))
}

func isRepository(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

func (w *Walk) read(path string) string {
	const maxIgnoreFileSize = 1 << 20
	file, err := w.Limits.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxIgnoreFileSize))
	return string(text)
}

func withSlash(folder string) string { return strings.TrimSuffix(folder, "/") + "/" }

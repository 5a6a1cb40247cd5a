package search

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

// Walk lists the files below a folder that a glob chooses and git would not ignore. It follows
// no symbolic link, and leaves out .git and the sandbox's hidden paths.
type Walk struct {
	Limits *sandbox.Limits
	Glob   Glob
	// Visit gets each file's absolute path, in order of names, until it returns false.
	Visit func(path string, kind fs.FileMode) bool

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
	w.descend(ctx, w.root, entries, w.rulesAbove(folder))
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

func (w *Walk) descend(ctx context.Context, folder string, entries []fs.DirEntry, rules *ignoreFile) (more bool) {
	has := func(name string) bool {
		_, found := slices.BinarySearchFunc(entries, name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		return found
	}
	if has(".git") {
		rules = w.repositoryRules(folder)
	}
	if has(".gitignore") {
		rules = rules.with(folder, w.read(folder+".gitignore"))
	}
	for _, entry := range entries {
		name, isFolder := entry.Name(), entry.IsDir()
		path := folder + name
		relative := path[len(w.root):]
		wanted := isFolder && w.Glob.reaches(relative+"/") || !isFolder && w.Glob.chooses(relative)
		switch {
		case !wanted || name == ".git" || rules.ignores(path, name, isFolder) || w.Limits.IsHidden(path):
		case isFolder:
			below, _ := ReadFolder(w.Limits, path)
			if ctx.Err() != nil || !w.descend(ctx, path+"/", below, rules) {
				return false
			}
		case !w.Visit(path, entry.Type()):
			return false
		}
	}
	return true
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
		if rules = rules.with(parent, w.read(parent+".gitignore")); rules.ignores(path, filepath.Base(path), true) {
			rules = nil
		}
	}
	return rules
}

// repositoryRules starts afresh: the rules of one repository do not reach into another.
func (w *Walk) repositoryRules(top string) *ignoreFile {
	return (*ignoreFile)(nil).with(top, w.read(top+".git/info/exclude"))
}

func isRepository(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

func (w *Walk) read(path string) string {
	const largestIgnoreFile = 1 << 20
	file, err := w.Limits.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, largestIgnoreFile))
	return string(text)
}

func withSlash(folder string) string { return strings.TrimSuffix(folder, "/") + "/" }

package repo

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/diff"
)

// diff compares the edited files in the shadow repository, and adds what really differs to result.
func (s *snapshot) diff(
	ctx context.Context, edits map[string]editedFile, holdsSecret func([]byte) bool, result *Changes,
) error {
	if len(edits) == 0 {
		return nil
	}
	g := s.shadow()
	defer os.Remove(filepath.Join(g.dir, "index")) // inventories need it empty
	defer os.Remove(filepath.Join(g.dir, "index.lock"))
	before, err := s.stageBefore(ctx, edits)
	if err != nil {
		return err
	}
	if err := s.stageAfter(ctx, edits); err != nil {
		return err
	}
	out, err := g.run(ctx, "", "diff-index", "--cached", "--raw", "-z", "--patch", "--binary", "--no-renames",
		before, "--")
	if err != nil {
		return err
	}
	changes, patch := parseRawDiff(out)
	var ids []string
	for _, c := range changes {
		ids = append(ids, c.old.id, c.new.id)
	}
	content, err := g.blobs(ctx, ids)
	if err != nil {
		return err
	}
	result.Patch = make([]byte, 0, len(patch))
	parts := diff.Split(patch)
	for _, c := range changes {
		count := 1 + strings.Count(c.status, "T") // a change of type is a deletion and a new file
		if count > len(parts) {
			return errors.New("git listed more changes than it printed")
		}
		part := slices.Concat(parts[:count]...)
		parts = parts[count:]
		if isPointerTo(content[c.old.id], content[c.new.id]) && c.old.mode == c.new.mode {
			continue
		}
		result.Files = append(result.Files, c.name)
		if part = withoutSecrets(part, content[c.old.id], content[c.new.id], holdsSecret); part == nil {
			result.Withheld = append(result.Withheld, c.name)
		}
		result.Patch, s.inPatch[c.name] = append(result.Patch, part...), part != nil
	}
	return nil
}

// stageBefore fills the shadow's index with the edited files as they were, and returns that tree.
func (s *snapshot) stageBefore(ctx context.Context, edits map[string]editedFile) (string, error) {
	var entries, copies []string
	// The index is a sorted array: it is cheap to add in order, and to remove from the end.
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		e := edits[name]
		if e.before == nil {
			continue
		}
		// Git looks at the staged version to decide how to convert line endings.
		if staged := e.before.staged; len(staged.id) == s.idLength() {
			if e.before.stamp.exists() && s.repo.tracksModes() {
				staged.mode = e.before.stamp.gitMode()
			}
			entries = append(entries, indexInfo(staged, name))
		}
		if e.before.uncommitted {
			copies = append(copies, name)
		}
	}
	// The folder of copies lacks the unchanged .gitattributes files, so git must find them in the index.
	for _, f := range s.files {
		_, changed := edits[f.name]
		if !changed && path.Base(f.name) == ".gitattributes" && f.stamp.exists() && len(f.staged.id) == s.idLength() {
			entries = append(entries, indexInfo(f.staged, f.name))
		}
	}
	g := s.shadow()
	if err := g.updateIndex(ctx, entries, "--index-info"); err != nil {
		return "", err
	}
	if err := g.withWorkTree(filepath.Join(s.dir, filesDir)).addFiles(ctx, copies); err != nil {
		return "", err
	}
	tree, err := g.words(ctx, "", "write-tree", "--missing-ok")
	return strings.Join(tree, ""), err
}

func (s *snapshot) stageAfter(ctx context.Context, edits map[string]editedFile) error {
	var entries, present []string
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(edits))) {
		switch e := edits[name]; {
		case e.after == nil:
			entries = append(entries, indexInfo(blob{"0", strings.Repeat("0", s.idLength())}, name))
		case !e.after.stamp.exists(): // a submodule
			entries = append(entries, indexInfo(e.after.staged, name))
		default:
			present = append(present, name)
		}
	}
	if err := s.shadow().updateIndex(ctx, entries, "--index-info"); err != nil {
		return err
	}
	return s.shadow().withWorkTree(s.repo.Root).addFiles(ctx, present)
}

func indexInfo(b blob, name string) string { return b.mode + " " + b.id + "\t" + name }

func (g git) addFiles(ctx context.Context, names []string) error {
	slices.Sort(names)
	return g.updateIndex(ctx, names, "--add", "--remove", "--replace", "--stdin")
}

// isPointerTo reports whether pointer is what Git LFS, whose filter we do not run, would make of content.
func isPointerTo(pointer, content []byte) bool {
	return bytes.HasPrefix(pointer, []byte("version https://git-lfs.")) &&
		bytes.Contains(pointer, fmt.Appendf(nil, "\noid sha256:%x\n", sha256.Sum256(content)))
}

// withoutSecrets returns one file's part of the patch, or nil if that would give a secret away.
// A secret that was in the file before, and is in none of the hunks, is no reason to drop the change.
func withoutSecrets(part, before, after []byte, holds func([]byte) bool) []byte {
	if holds == nil {
		return part
	}
	held := holds(before)
	if held != holds(after) {
		return nil
	}
	if held {
		if bytes.Contains(part, []byte("\nGIT binary patch\n")) {
			return nil
		}
		var plain, oldSide, newSide []byte
		for kind, line := range diff.Lines(part) {
			if kind == diff.HunkStart { // after the ranges git quotes an earlier line, which may show part of a secret
				ranges, _, _ := bytes.Cut(line, []byte(" @@"))
				line = slices.Concat(ranges, []byte(" @@\n"))
			}
			plain = append(plain, line...)
			if kind != diff.Added {
				oldSide = append(oldSide, line[1:]...)
			}
			if kind != diff.Removed {
				newSide = append(newSide, line[1:]...)
			}
		}
		if part = plain; holds(oldSide) || holds(newSide) {
			return nil
		}
	}
	if holds(part) {
		return nil
	}
	return part
}

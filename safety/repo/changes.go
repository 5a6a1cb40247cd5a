package repo

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// Changes describes how the files differ from what they were before the run, committed or not.
type Changes struct {
	// Patch applies, with git apply at the top level, to the checkout as it was before the run.
	Patch []byte
	// Files are all that changed, sorted. Withheld are those left out of Patch for holding a secret.
	Files, Withheld []string
	// Omitted has a sentence for each other file that Patch cannot hold.
	Omitted []string
}

// editedFile is a path that may have changed. Before or after is nil if nothing was there.
type editedFile struct{ before, after *file }

// Changes works out what the run has changed so far. It may be called more than once. holdsSecret may be nil.
func (run *Run) Changes(ctx context.Context, holdsSecret func([]byte) bool) (Changes, error) {
	if !run.started.Load() {
		return Changes{}, nil
	}
	run.mu.Lock()
	defer run.mu.Unlock()
	run.tripwire.watchNew()
	changes, err := run.snapshot.changes(ctx, holdsSecret, run.tripwire.isUnwatched)
	if err != nil {
		return Changes{}, fmt.Errorf("cannot work out what the run changed: %w", err)
	}
	return changes, nil
}

func (s *snapshot) changes(
	ctx context.Context, holdsSecret func([]byte) bool, unreviewed func(path string) bool,
) (Changes, error) {
	var result Changes
	s.inPatch = map[string]bool{}
	now, err := takeInventory(ctx, s.repo, s.shadow())
	if err == nil {
		err = s.saver.copyHeld(false)
	}
	if err != nil {
		return result, err
	}
	edits := s.compare(now)
	omitted := s.foldSubmodules(ctx, now, edits)
	for name, e := range edits {
		reason := s.whyOmitted(name, e)
		if e.before == nil && unreviewed(s.repo.Root+"/"+name) {
			reason = "it is a protected path that came from an ignored folder or another clone, unreviewed"
		}
		if reason != "" {
			delete(edits, name)
			if e.before == nil || e.after == nil || e.before.stamp != e.after.stamp {
				omitted[name] = reason
			}
		}
	}
	err = s.diff(ctx, edits, holdsSecret, &result)
	for err != nil && fileNamedIn(err, edits) != "" { // one file must not cost the whole patch
		name := fileNamedIn(err, edits)
		omitted[name] = strings.Join(strings.Fields(err.Error()), " ")
		delete(edits, name)
		err = s.diff(ctx, edits, holdsSecret, &result)
	}
	for _, name := range slices.Sorted(maps.Keys(omitted)) {
		result.Files = append(result.Files, name)
		result.Omitted = append(result.Omitted, fmt.Sprintf("%q is not in the patch: %s", name, omitted[name]))
	}
	slices.Sort(result.Files)
	return result, err
}

// fileNamedIn returns the edited file that git's error names, such as one that is not in the encoding
// that its attributes say.
func fileNamedIn(err error, edits map[string]editedFile) string {
	text := err.Error()
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		if strings.Contains(text, "'"+name+"'") {
			return name
		}
	}
	return ""
}

// compare finds, by their stamps, the files that may have changed.
func (s *snapshot) compare(now *inventory) map[string]editedFile {
	// What was listed before counts whatever git has been told to ignore since.
	var unlisted []*file
	for _, f := range s.files {
		if now.byName[f.name] == nil && !f.ignored {
			unlisted = append(unlisted, &file{name: f.name})
		}
	}
	stampFiles(s.repo.Root, unlisted)

	edits := map[string]editedFile{}
	for _, after := range slices.Concat(now.files, unlisted) {
		before := s.byName[after.name]
		if s.isUnchanged(before, after) || s.protected.isOutput(s.path(after)) {
			continue
		}
		e := editedFile{before, after}
		if before != nil && !before.stamp.exists() && !before.sparse {
			e.before = nil
		}
		if !after.stamp.exists() {
			e.after = nil
		}
		edits[after.name] = e
	}
	return edits
}

// isUnchanged reports whether the stamps rule out an edit. before is nil if the snapshot did not list the file.
func (s *snapshot) isUnchanged(before, after *file) bool {
	switch {
	case !after.stamp.exists():
		return before == nil || !before.stamp.exists() || after.sparse
	case before == nil: // it may be an old file that git no longer ignores
		return after.stamp.Changed < s.repo.opened.UnixNano() && s.wasIgnored(after.name)
	}
	return before.stamp == after.stamp && before.settled
}

func (s *snapshot) wasIgnored(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if s.ignored[name] {
			return true
		}
	}
	return false
}

func (s *snapshot) whyOmitted(name string, e editedFile) string {
	for _, f := range []*file{e.before, e.after} {
		if f != nil && f.stamp.Size > maxFileSize {
			return fmt.Sprintf("it is larger than %d MiB", maxFileSize>>20)
		}
	}
	switch lower := "/" + strings.ToLower(name) + "/"; {
	case strings.Contains(lower, "/.git/") || strings.Contains(lower, "/git~1/"):
		return "git refuses its name"
	case e.before != nil && e.before.uncommitted && !s.hasCopy(e.before):
		return "there is no copy of what it held before"
	case e.after != nil && e.after.stamp.is(unix.S_IFREG) && unix.Access(s.path(e.after), unix.R_OK) != nil:
		return "it cannot be read"
	}
	return ""
}

// hasCopy reports whether the file's copy is there, and is not a hard link whose content has changed since.
func (s *snapshot) hasCopy(f *file) bool {
	saved := stampOf(s.copyOf(s.path(f)))
	if !saved.exists() || saved.Size != f.stamp.Size {
		return false
	}
	// A real copy is newer than the original, but was not written after the snapshot was complete.
	isRealCopy := saved.Inode != f.stamp.Inode && saved.Modified <= s.taken.UnixNano()
	return isRealCopy || saved.Modified == f.stamp.Modified
}

// foldSubmodules replaces the edits in a submodule with a change of its commit, if it moved to a
// published commit or was added or removed as a whole. Other edits stay, since nobody else could
// fetch the commit. It returns the dropped files that the commit does not hold, each with a reason.
func (s *snapshot) foldSubmodules(ctx context.Context, now *inventory, edits map[string]editedFile) map[string]string {
	omitted := map[string]string{}
	var folded []string
	for _, link := range slices.Concat(now.files, s.files) {
		if link.staged.mode != gitlinkMode || withinAny(folded, link.name) {
			continue
		}
		before, old := s.submodule(link.name)
		after, current := now.submodule(link.name)
		if old != nil && current != nil {
			if old.Head == current.Head || !current.isPublished(ctx) {
				continue
			}
		}
		isInside := func(f *file) bool { return host.Within(link.name, f.name) }
		if after == nil && slices.ContainsFunc(now.files, isInside) { // ordinary files have taken its place
			continue
		}
		folded = append(folded, link.name)
		for name, e := range edits {
			if host.Within(link.name, name) {
				delete(edits, name)
				if e.after != nil && !e.after.isStaged(s.repo.Root) {
					omitted[name] = "its submodule went to another commit, and the patch holds only that"
				}
			}
		}
		if before == nil || after == nil || before.staged != after.staged {
			edits[link.name] = editedFile{before, after}
		}
	}
	return omitted
}

// submodule returns the commit that a submodule is at, if there is one by that name, and its
// checkout, if it has one.
func (inv *inventory) submodule(name string) (*file, *checkout) {
	var link *file
	if f := inv.byName[name]; f != nil && f.staged.mode == gitlinkMode {
		link = &file{name: name, staged: f.staged}
	}
	for _, c := range inv.checkouts {
		if c.prefix == name+"/" && c.Head != "" {
			if link != nil {
				link.staged.id = c.Head
			}
			return link, c
		}
	}
	return link, nil
}

func (c *checkout) isPublished(ctx context.Context) bool {
	own, err := c.git.words(ctx, "", "rev-list", "--max-count=1", c.Head, "--not", "--remotes", "--")
	return err == nil && len(own) == 0
}

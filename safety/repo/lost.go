package repo

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// recoveryPrefix comes before the command that ends a line of LostWork.
const recoveryPrefix = "; to get it back, run: "

// LostWork has a line for each kind of thing from before the run that is no longer there: uncommitted
// work, branches, tags, stashes, a git directory. Where it can be recovered, the line ends in the
// shell command that does it, which works for 14 days. Call it after Changes: an edit that the
// last patch shows, and that keeps half of a file's uncommitted lines, is no loss.
func (run *Run) LostWork() []string {
	if !run.started.Load() {
		return nil
	}
	run.mu.Lock()
	defer run.mu.Unlock()
	return run.findLost()
}

func (run *Run) findLost() []string {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	s := run.snapshot
	failure := s.saver.copyHeld(false)
	lines := slices.Concat(s.lostHistory(ctx), s.lostFiles(ctx))
	if len(lines) > 0 {
		failure = errors.Join(failure, s.saver.copyHeld(true))
	}
	if failure = errors.Join(failure, ctx.Err()); failure != nil {
		lines = append(lines, fmt.Sprintf("cannot tell in full what was lost (%v); "+
			"what was saved before the run is in %s", failure, s.copyOf(s.repo.Root)))
	}
	run.checkedLost, run.lostWork = true, run.lostWork || len(lines) > 0
	return lines
}

func (s *snapshot) lostFiles(ctx context.Context) (lines []string) {
	var saved, unsaved []*file
	for _, f := range s.destroyedFiles(ctx) {
		if s.hasCopy(f) {
			saved = append(saved, f)
		} else {
			unsaved = append(unsaved, f)
		}
	}
	if len(saved) > 0 {
		line := "uncommitted work in " + listNames(saved) + " was deleted or overwritten"
		archive := filepath.Join(s.dir, "lost.tar")
		if err := s.writeArchive(archive, saved); err != nil {
			_ = os.Remove(archive) // a part of it would mislead
			line += "; copy it back from " + s.copyOf(s.repo.Root)
		} else {
			root := shellQuote(s.repo.Root)
			line += recoveryPrefix + fmt.Sprintf("mkdir -p %s && tar -xpf %s -C %s", root, shellQuote(archive), root)
		}
		lines = append(lines, line)
	}
	if len(unsaved) > 0 {
		lines = append(lines, "uncommitted work in "+listNames(unsaved)+
			" was deleted or overwritten, and was too large or unreadable to be copied")
	}
	return lines
}

// touchedFiles returns the saved files that may no longer be as they were.
func (s *snapshot) touchedFiles() (touched []editedFile) {
	var before, after []*file
	for _, f := range s.files {
		if f.uncommitted {
			before, after = append(before, f), append(after, &file{name: f.name})
		}
	}
	stampFiles(s.repo.Root, after)
	for i, f := range before {
		// Inside an ignored folder, tools rewrite their own files all the time.
		rewritten := f.ignored && !s.ignored[f.name] && after[i].stamp.exists()
		unchanged := f.stamp == after[i].stamp && f.settled
		if rewritten || unchanged {
			continue
		}
		// Where content cannot be compared, a new mode or link must not pass for a write.
		canCompare := f.stamp.Size <= maxFileSize && s.hasCopy(f)
		if canCompare || f.stamp.identity() != after[i].stamp.identity() {
			touched = append(touched, editedFile{f, after[i]})
		}
	}
	return touched
}

// destroyedFiles returns the saved files of which something uncommitted is gone.
func (s *snapshot) destroyedFiles(ctx context.Context) []*file {
	changed := s.touchedFiles()
	var ids []string
	for _, e := range changed {
		if e.before.committed != "" {
			ids = append(ids, e.before.committed)
		}
	}
	committed, _ := s.shadow().blobs(ctx, ids) // without them, every line counts as uncommitted
	moved := sync.OnceValue(func() map[stamp]bool { return s.identities(ctx) })
	var destroyed []*file
	for _, e := range changed {
		old, err := readContent(s.copyOf(s.path(e.before)), e.before.stamp)
		base, tracked := committed[e.before.committed]
		switch {
		case err == nil && tracked && isCheckoutOf(base, old): // nothing in it was uncommitted
		case !e.after.stamp.exists() && moved()[e.before.stamp.identity()]: // it was only renamed
		case err != nil || !s.hasCopy(e.before) || !e.after.stamp.exists():
			destroyed = append(destroyed, e.before)
		case droppedShare(base, old, s.read(e.after)) > s.allowedLoss(e.before):
			destroyed = append(destroyed, e.before)
		}
	}
	return destroyed
}

func (s *snapshot) read(f *file) []byte {
	data, _ := readContent(s.path(f), f.stamp)
	return data
}

// identity is the part of a stamp that survives a rename.
func (s stamp) identity() stamp { return stamp{Inode: s.Inode, Size: s.Size, Modified: s.Modified} }

func (s *snapshot) identities(ctx context.Context) map[stamp]bool {
	all := map[stamp]bool{}
	if now, err := takeInventory(ctx, s.repo, s.shadow()); err == nil {
		for _, f := range now.files {
			all[f.stamp.identity()] = true
		}
	}
	return all
}

func withoutCR(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }

func sameText(a, b []byte) bool { return bytes.Equal(withoutCR(a), withoutCR(b)) }

// isCheckoutOf reports whether content differs from the committed version only by git's own conversions.
func isCheckoutOf(committed, content []byte) bool {
	return sameText(content, committed) || isPointerTo(committed, content)
}

// droppedShare returns the share, from 0 to 1, of before's uncommitted lines that after lacks. Adding
// lines and changing their indentation drop nothing; going back to what is committed drops all.
func droppedShare(committed, before, after []byte) float64 {
	if bytes.Equal(before, after) {
		return 0
	}
	if len(committed) > 0 && sameText(after, committed) {
		return 1
	}
	work := map[string]bool{}
	for line := range strings.Lines(string(before)) {
		work[strings.TrimSpace(line)] = true
	}
	delete(work, "")
	without := func(text []byte) int {
		for line := range bytes.Lines(text) {
			delete(work, string(bytes.TrimSpace(line)))
		}
		return len(work)
	}
	all := without(committed)
	return float64(without(after)) / float64(max(all, 1))
}

// allowedLoss is the share of a file's uncommitted lines that may go as an ordinary edit. It is
// zero unless the patch shows those lines.
func (s *snapshot) allowedLoss(f *file) float64 {
	if s.inPatch[f.name] {
		return 0.5
	}
	return 0
}

func listNames(files []*file) string {
	const maxNames = 5
	var names []string
	for _, f := range files[:min(maxNames, len(files))] {
		names = append(names, strconv.Quote(f.name))
	}
	if len(files) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(files)-maxNames)
	}
	return strings.Join(names, ", ")
}

// writeArchive packs the copies, since tar puts back any names, modes and links in one command.
func (s *snapshot) writeArchive(path string, files []*file) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(out)
	for _, f := range files {
		if err = s.addToArchive(archive, f); err != nil {
			break
		}
	}
	return errors.Join(err, archive.Close(), out.Close())
}

func (s *snapshot) addToArchive(archive *tar.Writer, f *file) (err error) {
	header := &tar.Header{
		Name: f.name, Mode: int64(f.stamp.perm()), ModTime: time.Unix(0, f.stamp.Modified).Truncate(time.Second),
		Uid: os.Getuid(), Gid: os.Getgid(), Format: tar.FormatGNU,
	}
	// An entry for a folder makes tar replace a file or link that has taken its place.
	for dir := filepath.Dir(f.name); dir != "."; dir = filepath.Dir(dir) {
		if stampOf(s.repo.Root + "/" + dir).isFile() {
			folder := *header
			folder.Name, folder.Typeflag, folder.Mode = dir+"/", tar.TypeDir, 0o755
			_ = archive.WriteHeader(&folder) // the writer keeps its first error
		}
	}
	saved := s.copyOf(s.path(f))
	if f.stamp.is(unix.S_IFLNK) {
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(saved)
		return errors.Join(err, archive.WriteHeader(header))
	}
	source, err := os.Open(saved)
	if err != nil {
		return err
	}
	defer source.Close()
	header.Size = f.stamp.Size
	if err = archive.WriteHeader(header); err == nil {
		_, err = io.Copy(archive, source)
	}
	return err
}

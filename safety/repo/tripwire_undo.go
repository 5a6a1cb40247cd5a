package repo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// undo puts the findings back, and adds them to violations unless they are a hook manager's work.
func (t *tripwire) undo(findings []finding, violations []Violation) (_ []Violation, failures error) {
	reported := map[string]bool{}
	for _, v := range violations {
		reported[v.Path] = true
	}
	committed := t.committed(findings)
	saveDisplaced := func(path string) { t.saveCopy(path, readVersion(path)) }
	for _, f := range findings {
		back, expected := t.versionToRestore(f)
		name := t.displayPath(f.path)
		reportedWithGitDir := reported[".git"] && host.Within(".git", name)
		if !expected && !reported[name] && !reportedWithGitDir {
			violations = append(violations, Violation{name, f.change(), t.saveCopy(f.path, f.now), committed[f.path]})
		}
		f.settled = false
		if back.unreadable {
			f.trust(f.now)
			err := fmt.Errorf("cannot put back %s, which could not be read at the start", f.path)
			failures = errors.Join(failures, err)
		} else if err := t.repo.writeVersion(f.path, back, saveDisplaced); err != nil {
			failures = errors.Join(failures, fmt.Errorf("cannot put back the protected path %s: %w", f.path, err))
		}
		t.removeNewFolders(filepath.Dir(f.path))
	}
	return violations, failures
}

func (f finding) change() string {
	switch {
	case !f.now.exists():
		return "deleted"
	case !f.accepted.exists():
		return "created"
	}
	return "changed"
}

func (t *tripwire) displayPath(path string) string {
	name, _ := relative(t.repo.Root, path)
	return cmp.Or(name, path)
}

// saveCopy returns where it saved v. A link is saved as a file that holds its target.
func (t *tripwire) saveCopy(path string, v version) string {
	if !v.exists() || v.unreadable {
		return ""
	}
	t.savedCount++
	saved := filepath.Join(t.dir, undoneDir, strconv.Itoa(t.savedCount), filepath.Base(path))
	if writeState(saved, v.data) != nil {
		return "" // on a full disk, putting back matters more
	}
	return saved
}

// removeNewFolders takes away the empty protected folders that were made to hold a file.
func (t *tripwire) removeNewFolders(dir string) {
	for ; t.protected.matchesOrLeadsTo(dir); dir = filepath.Dir(dir) {
		root, name, err := t.repo.openRoot(dir)
		if err != nil {
			return
		}
		_, old := t.startDirs[dir]
		removed := !old && stampOf(dir).is(unix.S_IFDIR) && root.Remove(name) == nil
		if root.Close(); !removed {
			return
		}
	}
}

// checkGitDirs puts a deleted git directory back as it was at the start.
func (t *tripwire) checkGitDirs(approved func(string) bool) (violations []Violation, err error) {
	for _, dir := range slices.Backward(t.repo.GitDirs) {
		head := dir + "/HEAD"
		lacksObjects := dir == t.repo.commonPath("") && !stampOf(dir+"/objects").exists()
		whole := stampOf(dir).is(unix.S_IFDIR) && !lacksObjects
		intact := whole && stampOf(head).exists()
		if t.gitRemoved || intact {
			continue
		}
		if t.gitRemoved = approved(dir); t.gitRemoved {
			break
		}
		if whole {
			violations = append(violations, Violation{Path: t.displayPath(head), Change: "deleted"})
			err = t.repo.writeVersion(head, readVersion(t.copyOf(head)), nil)
		} else {
			saved := t.saveCopy(dir, readVersion(dir))
			violations = append(violations, Violation{Path: t.displayPath(dir), Change: "deleted", SavedAt: saved})
			err = t.restoreGitDir(dir)
		}
		if err != nil {
			return violations, fmt.Errorf("cannot put back the git directory %s: %w", dir, err)
		}
	}
	return violations, nil
}

func (t *tripwire) restoreGitDir(dir string) error {
	if parent := filepath.Dir(dir); host.RealPath(parent) != parent {
		return fmt.Errorf("%s has become a link", parent)
	}
	if err := errors.Join(t.saver.copyHeld(true), os.RemoveAll(dir)); err != nil {
		return err
	}
	if err := os.CopyFS(dir, os.DirFS(t.copyOf(dir))); err != nil {
		return err
	}
	// Git refuses a repository that is not its user's.
	var owner unix.Stat_t
	if os.Geteuid() != 0 || unix.Lstat(t.repo.Root, &owner) != nil {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		_ = os.Lchown(path, int(owner.Uid), int(owner.Gid)) // root may lack the capability
		return err
	})
}

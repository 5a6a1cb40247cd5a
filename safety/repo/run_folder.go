package repo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// A run's folder that holds something to recover stays for the retention period. One checkout keeps at most
// maxKeptRuns folders with a whole snapshot, and as many with only what the tripwire took out.
const (
	retention   = 14 * 24 * time.Hour
	maxKeptRuns = 10
)

// The entries of a run's folder.
const (
	// unfinishedMarker is there while the run may change things, and so also after it was killed.
	unfinishedMarker = "unfinished"
	// keptMarker is there if the run was killed or lost something.
	keptMarker = "kept"
	// filesDir mirrors the top level, with only what git could not give back, and .git itself.
	filesDir = "files"
	// undoneDir holds what the tripwire took out of the checkout.
	undoneDir = "undone"
)

// runFolder is one run's part of the state folder. Its lock tells other runs that it is in use.
type runFolder struct {
	path string
	lock *os.File
}

func newRunFolder(prefix string) (*runFolder, error) {
	name := filepath.Base(prefix) + time.Now().UTC().Format("-20060102-150405.000-")
	path, err := os.MkdirTemp(filepath.Dir(prefix), name)
	if err != nil {
		return nil, err
	}
	lock, _ := lockPath(path, os.O_RDONLY) // if this fails, other checkouts' runs still prune it only once it is old
	return &runFolder{path, lock}, nil
}

func (f *runFolder) mark(name string) error {
	return os.WriteFile(filepath.Join(f.path, name), nil, 0o600)
}

// markKept turns an unfinished run's folder into one that stays. It fails for any other folder.
func markKept(folder string) error {
	return os.Rename(filepath.Join(folder, unfinishedMarker), filepath.Join(folder, keptMarker))
}

// close keeps the whole folder if work was lost, and otherwise only what the tripwire took out.
func (f *runFolder) close(lostWork bool) error {
	defer f.lock.Close()
	if lostWork {
		return markKept(f.path)
	}
	err := os.Remove(filepath.Join(f.path, unfinishedMarker))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	entries, _ := os.ReadDir(f.path)
	for _, entry := range entries {
		if entry.Name() != undoneDir {
			err = errors.Join(err, os.RemoveAll(filepath.Join(f.path, entry.Name())))
		}
	}
	_ = os.Remove(f.path) // fails if undoneDir is there
	return err
}

// reportKilledRuns returns a note for each run in this checkout that never reached Close. Each is reported once.
func reportKilledRuns(prefix string) (notes []string) {
	entries, _ := os.ReadDir(filepath.Dir(prefix))
	for _, entry := range entries {
		path := filepath.Join(filepath.Dir(prefix), entry.Name())
		if strings.HasPrefix(path, prefix) && markKept(path) == nil {
			notes = append(notes, "an earlier run in this checkout was killed and its changes are still there; "+
				"the uncommitted work and git data from before it are in "+filepath.Join(path, filesDir))
		}
	}
	return notes
}

// prune bounds the state folder. It is best effort, and leaves alone what other runs are using.
func prune(prefix string) {
	entries, _ := os.ReadDir(filepath.Dir(prefix))
	seen := map[bool]int{} // of this checkout, by whether they hold a snapshot
	for _, entry := range slices.Backward(entries) {
		path := filepath.Join(filepath.Dir(prefix), entry.Name())
		stale := time.Since(time.Unix(0, stampOf(path).Modified)) > retention
		if strings.HasSuffix(path, journalSuffix) {
			stale = stale && !readJournal(path).isNeeded()
		} else if entry.IsDir() && strings.HasPrefix(path, prefix) {
			whole := host.Exists(filepath.Join(path, keptMarker))
			seen[whole]++
			nothingToRecover := !whole && !host.Exists(filepath.Join(path, undoneDir))
			stale = stale || seen[whole] > maxKeptRuns || nothingToRecover
		}
		if !stale || strings.HasSuffix(path, lockSuffix) {
			continue
		}
		lock, err := lockPath(path, os.O_RDONLY)
		if !errors.Is(err, errLocked) {
			_ = os.RemoveAll(path)
		}
		lock.Close()
	}
}

package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// What stays in the state folder: every run's folder that has something to give back, for
// keepFor, but at most keepRuns of each kind for one checkout.
const (
	keepFor  = 14 * 24 * time.Hour
	keepRuns = 10
)

// The entries of a run's folder.
const (
	// unfinishedMark is there while the run may change things, and so also after it was killed.
	unfinishedMark = "unfinished"
	// keptMark is there if the run was killed or lost something.
	keptMark = "kept"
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
	path, err := os.MkdirTemp(filepath.Dir(prefix), filepath.Base(prefix)+time.Now().UTC().Format("-20060102-150405.000-"))
	if err != nil {
		return nil, err
	}
	lock, _ := lockPath(path, os.O_RDONLY) // without it, only its youth keeps the folder from prune
	return &runFolder{path, lock}, nil
}

func (f *runFolder) mark(name string) error {
	return os.WriteFile(filepath.Join(f.path, name), nil, 0o600)
}

// close removes all but what the user was told of.
func (f *runFolder) close(lostWork bool) error {
	defer f.lock.Close()
	if lostWork {
		return os.Rename(filepath.Join(f.path, unfinishedMark), filepath.Join(f.path, keptMark))
	}
	err := os.Remove(filepath.Join(f.path, unfinishedMark))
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

// noteKilledRuns tells, once, of each run in this checkout that never reached Close.
func noteKilledRuns(prefix string) (notes []string) {
	entries, _ := os.ReadDir(filepath.Dir(prefix))
	for _, entry := range entries {
		path := filepath.Join(filepath.Dir(prefix), entry.Name())
		if strings.HasPrefix(path, prefix) && os.Rename(filepath.Join(path, unfinishedMark), filepath.Join(path, keptMark)) == nil {
			notes = append(notes, fmt.Sprintf("an earlier run in this checkout was killed and its changes are still there; "+
				"the uncommitted work and git data from before it are in %s", filepath.Join(path, filesDir)))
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
		stale := time.Since(time.Unix(0, stampOf(path).Modified)) > keepFor
		if strings.HasSuffix(path, journalSuffix) {
			stale = stale && !readJournal(path).isNeeded()
		} else if entry.IsDir() && strings.HasPrefix(path, prefix) {
			whole := host.Exists(filepath.Join(path, keptMark))
			seen[whole]++
			stale = stale || seen[whole] > keepRuns || !whole && !host.Exists(filepath.Join(path, undoneDir))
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

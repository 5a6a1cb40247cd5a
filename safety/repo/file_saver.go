package repo

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// copyBudget limits how many bytes of one kind of file are copied rather than linked.
type copyBudget struct {
	maxSize int64 // the size of the largest file to copy
	minCost int64 // what a smaller file still costs, since many small ones take time too
	left    atomic.Int64
}

func newCopyBudget(total, maxSize, minCost int64) *copyBudget {
	b := &copyBudget{maxSize: maxSize, minCost: minCost}
	b.left.Store(total)
	return b
}

// spend charges for a file, and reports whether it may be copied.
func (b *copyBudget) spend(size int64) bool {
	return size <= b.maxSize && b.left.Add(-max(size, b.minCost)) >= 0
}

const (
	// smallFileSize is the size up to which a file that cannot be linked is copied even over the budget.
	smallFileSize = 1 << 20
	// maxHeld bounds the files that are kept open.
	maxHeld = 256
)

// fileSaver saves files. Over the budget it makes a hard link, and on another file system it keeps
// the file open. Both outlive the file's removal or replacement, but not a write in place.
type fileSaver struct {
	mu   sync.Mutex
	held map[string]*os.File // by where the copy would go
}

// save skips a file that cannot be read, since commands cannot read it either.
func (s *fileSaver) save(from, to string, status stamp, budget *copyBudget) (linked bool, err error) {
	if status.is(unix.S_IFLNK) {
		target, err := os.Readlink(from)
		if err != nil {
			return false, nil
		}
		return false, withParents(to, func() error { return os.Symlink(target, to) })
	}
	inBudget := budget.spend(status.Size)
	if !inBudget && withParents(to, func() error { return os.Link(from, to) }) == nil {
		return true, nil
	}
	source, _, err := host.OpenRegular(from, host.NoFollow)
	if err != nil {
		return false, nil
	}
	if !inBudget && status.Size > smallFileSize && s.hold(source, to) {
		return false, nil
	}
	defer source.Close()
	return false, copyFile(source, to, status.perm())
}

func (s *fileSaver) hold(source *os.File, to string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.held) >= maxHeld {
		return false
	}
	s.held[to] = source
	return true
}

// copyHeld copies the held files that have been removed or replaced, or all of them.
func (s *fileSaver) copyHeld(all bool) error {
	var failures error
	for to, source := range s.held {
		info, err := source.Stat()
		named, _ := os.Lstat(source.Name())
		needsCopy := all || !os.SameFile(info, named)
		if err == nil && needsCopy {
			err = copyFile(source, to, info.Mode().Perm())
			err = errors.Join(err, os.Chtimes(to, info.ModTime(), info.ModTime()), source.Close())
			delete(s.held, to)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func (s *fileSaver) close() {
	for _, source := range s.held {
		source.Close()
	}
}

func copyFile(source *os.File, to string, perm fs.FileMode) error {
	return withParents(to, func() error {
		target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm|0o400)
		if err != nil {
			return err
		}
		_, err = io.Copy(target, source)
		return errors.Join(err, target.Close())
	})
}

// withParents makes the folders above path only if create turns out to need them.
func withParents(path string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return create()
}

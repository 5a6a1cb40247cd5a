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

// allowance limits how many bytes of one kind of file are copied rather than linked.
type allowance struct {
	largest int64 // the size of the largest file to copy
	least   int64 // what a smaller file still costs, since many small ones take time too
	left    atomic.Int64
}

func newAllowance(total, maxSize, minCost int64) *allowance {
	a := &allowance{largest: maxSize, least: minCost}
	a.left.Store(total)
	return a
}

// grants charges for a file, and reports whether it may be copied.
func (a *allowance) grants(size int64) bool {
	return size <= a.largest && a.left.Add(-max(size, a.least)) >= 0
}

const (
	// smallFile is the size up to which a file that cannot be linked is copied even over the budget.
	smallFile = 1 << 20
	// maxHeld bounds the files that are kept open.
	maxHeld = 256
)

// keeper saves files. Over the budget it makes a hard link, and on another file system it keeps
// the file open. Both outlive the file's removal or replacement, but not a write in place.
type keeper struct {
	mu   sync.Mutex
	held map[string]*os.File // by where the copy would go
}

// keep saves one file. It skips one that cannot be read, since commands cannot read it either.
func (k *keeper) keep(from, to string, status stamp, a *allowance) (linked bool, err error) {
	if status.is(unix.S_IFLNK) {
		target, err := os.Readlink(from)
		if err != nil {
			return false, nil
		}
		return false, withParents(to, func() error { return os.Symlink(target, to) })
	}
	granted := a.grants(status.Size)
	if !granted && withParents(to, func() error { return os.Link(from, to) }) == nil {
		return true, nil
	}
	source, _, err := host.OpenRegular(from, host.NoFollow)
	if err != nil {
		return false, nil
	}
	if !granted && status.Size > smallFile && k.hold(source, to) {
		return false, nil
	}
	defer source.Close()
	return false, copyFile(source, to, status.perm())
}

func (k *keeper) hold(source *os.File, to string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.held) >= maxHeld {
		return false
	}
	k.held[to] = source
	return true
}

// rescue copies the held files that have been removed or replaced, or all of them.
func (k *keeper) rescue(all bool) error {
	var failures error
	for to, source := range k.held {
		info, err := source.Stat()
		named, _ := os.Lstat(source.Name())
		needsCopy := all || !os.SameFile(info, named)
		if err == nil && needsCopy {
			err = copyFile(source, to, info.Mode().Perm())
			err = errors.Join(err, os.Chtimes(to, info.ModTime(), info.ModTime()), source.Close())
			delete(k.held, to)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func (k *keeper) close() {
	for _, source := range k.held {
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

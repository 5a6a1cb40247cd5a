package report

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// ErrFolder marks an out folder that the operator has to choose differently: a usage error.
var ErrFolder = errors.New("cannot use the out folder")

// folder is the out folder. Commands can change it at any moment and we are not confined, so every
// write goes through an open directory, into a file that we have just created.
type folder struct {
	path string // absolute; no symbolic link in it is followed
	root *os.Root
	lock *os.File
	stat fs.FileInfo
}

// openFolder makes and locks dir. Symbolic links above it are the operator's and are followed,
// unless they are in the workspace, where the repository could have planted them.
func openFolder(dir, workspace string) (*folder, error) {
	path, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{path: filepath.Join(resolveOutside(filepath.Dir(path), workspace), filepath.Base(path))}
	return f, f.open(false)
}

// resolveOutside resolves the symbolic links in path, except those within the workspace.
func resolveOutside(path, workspace string) string {
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = resolveOutside(parent, workspace)
	path = filepath.Join(parent, filepath.Base(path))
	if workspace != "" && strings.HasPrefix(parent+"/", workspace+"/") {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// open walks down to the folder, making what is missing. With force it also removes what is in the way.
func (f *folder) open(force bool) error {
	top := filepath.Dir(f.path)
	for top != "/" && !errors.Is(unix.Access(filepath.Dir(top), unix.R_OK), fs.ErrPermission) {
		top = filepath.Dir(top)
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(f.path[len(top):], func(r rune) bool { return r == '/' }) {
		parent := root
		root, err = openSubfolder(parent, name, force)
		parent.Close()
		if err != nil {
			return err
		}
	}
	f.close()
	f.root = root
	if f.lock, err = root.Open("."); err != nil {
		return err
	}
	// Any other error means a file system without locks, which is no reason to refuse.
	if err := unix.Flock(int(f.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("%w: another run is writing to %s; give each run its own --out", ErrFolder, f.path)
	}
	f.stat, err = f.lock.Stat()
	return err
}

// openSubfolder opens the real directory name in parent.
func openSubfolder(parent *os.Root, name string, force bool) (*os.Root, error) {
	path := filepath.Join(parent.Name(), name)
	entry, err := parent.Lstat(name)
	if err == nil && !entry.IsDir() {
		if !force {
			return nil, fmt.Errorf("%w: %s is a symbolic link or a file; name a real folder with --out",
				ErrFolder, path)
		}
		if err = parent.Remove(name); err == nil {
			err = fs.ErrNotExist
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		if err = parent.Mkdir(name, 0o777); err == nil || errors.Is(err, fs.ErrExist) {
			entry, err = parent.Lstat(name)
		}
	}
	if err != nil {
		return nil, err
	}
	child, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := child.Stat("."); err != nil || !os.SameFile(entry, opened) {
		child.Close()
		return nil, fmt.Errorf("%s was replaced while it was being opened", path)
	}
	return child, nil
}

// restore brings the folder back if it was moved, removed, replaced or had its mode changed.
func (f *folder) restore() (changed bool, err error) {
	now, err := os.Lstat(f.path)
	switch {
	case err != nil || !os.SameFile(now, f.stat):
		f.lock.Close()
		return true, f.open(true)
	case now.Mode() != f.stat.Mode():
		return true, f.lock.Chmod(f.stat.Mode())
	}
	return false, nil
}

func (f *folder) has(name string) bool {
	_, err := f.root.Lstat(name)
	return err == nil
}

// createTemp creates an empty file under a random name, so that no command can have put a link there.
func (f *folder) createTemp() (file *os.File, name string, err error) {
	name = tempPrefix + rand.Text()
	file, err = f.root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	return file, name, err
}

// replace puts what fill writes at name, whole or not at all, and returns the file still open.
func (f *folder) replace(name string, fill func(*os.File) error) (*os.File, error) {
	file, tempName, err := f.createTemp()
	if err != nil {
		return nil, err
	}
	if err = fill(file); err == nil {
		if entry, statErr := f.root.Lstat(name); statErr == nil && entry.IsDir() {
			_ = f.root.RemoveAll(name) // the rename reports it if this fails
		}
		err = f.root.Rename(tempName, name)
	}
	if err != nil {
		file.Close()
		_ = f.root.Remove(tempName) // if this fails, the next run removes it
		return nil, err
	}
	return file, nil
}

// write is replace for a finished output. Render need not check its writes: the buffer remembers a failure.
func (f *folder) write(name string, render func(io.Writer) error) error {
	file, err := f.replace(name, func(file *os.File) error {
		buffer := bufio.NewWriterSize(file, 32<<10)
		return errors.Join(render(buffer), buffer.Flush())
	})
	if err == nil {
		err = file.Close()
	}
	return f.writeError(name, err)
}

// writeError describes a failed write to name, without the name of the temporary file. It is nil if err is.
func (f *folder) writeError(name string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot write %s: %w", filepath.Join(f.path, name), err)
}

func (f *folder) close() {
	if f.root != nil {
		f.root.Close()
		f.lock.Close()
	}
}

// openRegular opens a file that a command may have replaced. It neither follows a link nor waits for a FIFO.
func (f *folder) openRegular(name string, flag int) (*os.File, error) {
	path := filepath.Join(f.path, name)
	if entry, err := f.root.Lstat(name); err == nil && !entry.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; remove it or choose another --out", path)
	}
	fd, err := unix.Openat(int(f.lock.Fd()), name, flag|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (f *folder) read(name string) ([]byte, error) {
	file, err := f.openRegular(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

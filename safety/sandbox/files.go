package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// The functions here follow no symbolic link. Their paths were resolved before they were judged,
// so any link in one has been put there since the check.

// Open opens a regular file or a folder for reading.
func (l *Limits) Open(resolved string) (*os.File, error) {
	if !isClean(resolved) || !l.CanRead(resolved) {
		return nil, l.refusal("read", resolved)
	}
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	fd, err := openNoLinks(resolved, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, pathError("open", resolved, err)
	}
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	switch format := stat.Mode & unix.S_IFMT; {
	case err != nil, format == unix.S_IFDIR:
	case format != unix.S_IFREG:
		err = errNotRegular
	case stat.Nlink > 1 && !l.scope.Off && l.zones.hidesFile(&stat):
		err = errors.New("is a hard link to a hidden file")
	}
	if err == nil {
		err = unix.SetNonblock(fd, false)
	}
	if err != nil {
		unix.Close(fd)
		return nil, pathError("open", resolved, err)
	}
	return os.NewFile(uintptr(fd), resolved), nil
}

var errNotRegular = errors.New("is not a regular file")

// hidesFile reports whether a hidden path is another name for this file.
func (zs zones) hidesFile(file *unix.Stat_t) bool {
	for _, z := range zs {
		var stat unix.Stat_t
		if z.Kind == kindHidden && unix.Lstat(z.Path, &stat) == nil && stat.Dev == file.Dev && stat.Ino == file.Ino {
			return true
		}
	}
	return false
}

// WriteFile replaces or makes a file atomically, and makes any missing parents. An existing
// file keeps its mode and, where the runner may set it, its owner.
func (l *Limits) WriteFile(resolved string, data []byte) error {
	if !isClean(resolved) || !l.CanWrite(resolved) {
		return l.refusal("write", resolved)
	}
	dir, err := openByElement(filepath.Dir(resolved), unix.O_DIRECTORY|searchOnly, true)
	if err == nil {
		defer unix.Close(dir)
		err = replaceFile(dir, filepath.Base(resolved), data)
	}
	return pathError("write", resolved, err)
}

func replaceFile(dir int, name string, data []byte) error {
	var old unix.Stat_t
	err := unix.Fstatat(dir, name, &old, unix.AT_SYMLINK_NOFOLLOW)
	existed := err == nil
	switch format := old.Mode & unix.S_IFMT; {
	case !existed && !errors.Is(err, unix.ENOENT):
		return err
	case existed && format == unix.S_IFDIR:
		return unix.EISDIR
	case existed && format != unix.S_IFREG:
		return errNotRegular
	}
	tempName := ".qcr-" + rand.Text()
	fd, err := unix.Openat(dir, tempName, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o666)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	if existed {
		_ = file.Chown(int(old.Uid), int(old.Gid)) // only root may give a file away
		err = file.Chmod(fs.FileMode(old.Mode).Perm())
	}
	if err == nil {
		_, err = file.Write(data)
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = unix.Renameat(dir, tempName, dir, name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, tempName, 0)
	}
	return err
}

// Remove deletes a file, or a folder with all that it holds. If the path's last element is a
// symbolic link, the link goes and its target stays.
func (l *Limits) Remove(resolved string) error {
	if !isClean(resolved) || !l.CanWrite(resolved) {
		return l.refusal("remove", resolved)
	}
	parent, name := filepath.Dir(resolved), filepath.Base(resolved)
	if !l.CanWrite(parent) {
		return l.refusal("write", parent)
	}
	if hidden := l.zones.hiddenIn(resolved); len(hidden) > 0 && !l.scope.Off {
		return l.refusal("remove", hidden[0])
	}
	root, err := openRootNoLinks(parent)
	if err != nil {
		return pathError("remove", resolved, err)
	}
	defer root.Close()
	if _, err := root.Lstat(name); err != nil {
		return pathError("remove", resolved, errors.Unwrap(err))
	}
	return pathError("remove", resolved, root.RemoveAll(name))
}

func openRootNoLinks(path string) (*os.Root, error) {
	fd, err := openNoLinks(path, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return os.OpenRoot(reopenPath(fd, path))
}

// openByElement opens path one element at a time, making missing folders if asked.
func openByElement(path string, flags int, makeMissing bool) (int, error) {
	const always = unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, err := unix.Open("/", unix.O_DIRECTORY|searchOnly|always, 0)
	for rest := path[1:] + "/"; err == nil && rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		name = cmp.Or(name, ".")
		how := unix.O_DIRECTORY | searchOnly
		if rest == "" {
			how = flags
		}
		parent := dir
		dir, err = unix.Openat(parent, name, how|always, 0)
		if makeMissing && errors.Is(err, unix.ENOENT) {
			if err = unix.Mkdirat(parent, name, 0o777); err == nil || errors.Is(err, unix.EEXIST) {
				dir, err = unix.Openat(parent, name, how|always, 0)
			}
		}
		unix.Close(parent)
	}
	return dir, err
}

func isClean(path string) bool { return filepath.IsAbs(path) && filepath.Clean(path) == path }

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, unix.ELOOP) {
		err = errors.New("a symbolic link in the path loops, or has changed since the path was checked")
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// refusedError is the sandbox's own "permission denied".
type refusedError string

func (e refusedError) Error() string      { return string(e) }
func (refusedError) Is(target error) bool { return target == fs.ErrPermission }

// refusal says why a path is beyond the limits, and which setting would allow it.
func (l *Limits) refusal(verb, path string) error {
	var why string
	switch {
	case !isClean(path):
		why = "the path has not been resolved"
	case isProcessMemory(path):
		why = "it is a process's memory or environment; sandbox.pass_env hands a variable to commands"
	case l.IsHidden(path) && verb == "read":
		why = "it holds credentials or the CI runner's files; the setting sandbox.readable allows a path"
	case l.isReadOnlyWorkspace(path):
		why = "the workspace is read-only; --approval-mode never allows edits"
	case verb == "read":
		why = "devices are closed; the setting sandbox.readable or sandbox.writable allows one"
	case l.IsHidden(path):
		why = "it holds credentials or the CI runner's files; the setting sandbox.writable allows a path"
	default:
		why = fmt.Sprintf("only the workspace, $TMPDIR (%s) and tool caches are writable; "+
			"the setting sandbox.writable adds a path", l.temp)
	}
	return refusedError(fmt.Sprintf("the sandbox refuses to %s %s: %s", verb, path, why))
}

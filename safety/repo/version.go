package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// version is a file or link as it was read at one time. The zero value stands for nothing, or a folder.
type version struct {
	mode uint64
	data string // a file's content or a link's target
	// unreadable is set for what cannot be read; data then holds its stamp, so that a change still shows.
	unreadable bool
	uid, gid   int
}

// readVersion returns the zero version for a path that has a symlink among its folders.
func readVersion(path string) version {
	var owner unix.Stat_t
	status := stampOf(path)
	parent := filepath.Dir(path)
	if unix.Lstat(path, &owner) != nil || status.is(unix.S_IFDIR) || host.RealPath(parent) != parent {
		return version{}
	}
	v := version{mode: status.Mode, uid: int(owner.Uid), gid: int(owner.Gid)}
	v.data, v.unreadable = fmt.Sprint(status), true
	if status.isFile() {
		if data, err := readContent(path, status); err == nil {
			v.data, v.unreadable = string(data), false
		}
	}
	return v
}

func (v version) exists() bool  { return v.mode != 0 }
func (v version) status() stamp { return stamp{Mode: v.mode} }
func (v version) isText() bool  { return v.status().is(unix.S_IFREG) && !v.unreadable }

// equal compares as git does: of the permissions, only the right to execute counts.
func (v version) equal(other version) bool {
	return v.exists() == other.exists() && v.status().gitMode() == other.status().gitMode() &&
		v.data == other.data && v.unreadable == other.unreadable
}

// writeVersion makes path hold v, whole or not at all. We are not confined and commands can plant links,
// so nothing outside the checkout is ever touched. If displaced is not nil, whatever stands in the
// way of the folders above path is passed to it and removed.
func (r *Repo) writeVersion(path string, v version, displaced func(path string)) error {
	root, name, err := r.openRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	if displaced != nil {
		if reached, err := makeParents(root, name, v, displaced); !reached {
			return err
		}
	}
	if !v.exists() {
		return root.RemoveAll(name)
	}
	// The name is fixed so that a draft left by a kill, which may hold a token, goes with the next write.
	draft := name + ".qcr-draft"
	_ = root.RemoveAll(draft) // createVersion reports it if this fails
	if err = createVersion(root, draft, v); err == nil {
		if info, statErr := root.Lstat(name); statErr == nil && info.IsDir() {
			_ = root.RemoveAll(name) // the rename reports it if this fails
		}
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft) // it may never have been made
	}
	return err
}

func (r *Repo) openRoot(path string) (root *os.Root, name string, err error) {
	for _, top := range r.rootDirs() {
		if name, ok := relative(top, path); ok {
			root, err := os.OpenRoot(top)
			return root, name, err
		}
	}
	return nil, "", fmt.Errorf("%s is outside the checkout", path)
}

func createVersion(root *os.Root, name string, v version) error {
	if v.status().is(unix.S_IFLNK) {
		return root.Symlink(v.data, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(v.data)
	err = errors.Join(err, file.Chmod(v.status().perm()))
	_ = file.Chown(v.uid, v.gid) // only root can, and only root needs to
	return errors.Join(err, file.Close())
}

// makeParents makes each folder above name a real one that we may write in, and reports whether name
// can then be reached. If v is absent, it creates no folder.
func makeParents(root *os.Root, name string, v version, displaced func(path string)) (reached bool, err error) {
	dir := "."
	for part := range strings.SplitSeq("./"+filepath.Dir(name), "/") {
		dir = filepath.Join(dir, part)
		info, err := root.Lstat(dir)
		if err == nil && info.IsDir() {
			if info.Mode()&0o700 != 0o700 {
				_ = root.Chmod(dir, info.Mode()|0o700) // it may be another user's, and writable all the same
			}
			continue
		}
		if !v.exists() {
			return false, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			displaced(filepath.Join(root.Name(), dir))
			_ = root.Remove(dir) // Mkdir reports it if this fails
		}
		if err := root.Mkdir(dir, 0o777); err != nil {
			return false, err
		}
		_ = root.Lchown(dir, v.uid, v.gid) // as in createVersion
	}
	return true, nil
}

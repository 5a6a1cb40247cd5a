package repo

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

func readFile(path string) ([]byte, error) { return host.ReadRegular(path, host.Follow, maxFileSize) }

// maxFileSize bounds any one file that is held in memory.
const maxFileSize = 100 << 20

// readContent returns what git would store for a regular file or a symlink.
func readContent(path string, status stamp) ([]byte, error) {
	if status.is(unix.S_IFLNK) {
		target, err := os.Readlink(path)
		return []byte(target), err
	}
	return readFile(path)
}

// readLine returns a one-line file's text, or "" if it cannot be read.
func readLine(path string) string {
	data, _ := readFile(path)
	return strings.TrimSpace(string(data))
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// relative returns path relative to dir ("" for dir itself), and whether it is in dir at all.
// Unlike host.Within, it compares letter case on every system.
func relative(dir, path string) (string, bool) {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	atBoundary := rest == "" || rest[0] == '/'
	if !ok || !atBoundary {
		return "", false
	}
	return strings.TrimPrefix(rest, "/"), true
}

// stamp is the part of a file's status that changes when the file does. Modified is the mtime, and
// Changed is the ctime, which no command can set back.
type stamp struct {
	Inode, Mode       uint64
	Size              int64
	Modified, Changed int64
}

// stampOf returns the zero stamp if there is nothing at path. It does not follow a final symlink.
func stampOf(path string) stamp {
	var status unix.Stat_t
	if unix.Lstat(path, &status) != nil {
		return stamp{}
	}
	return stamp{status.Ino, uint64(status.Mode), status.Size, status.Mtim.Nano(), status.Ctim.Nano()}
}

func (s stamp) exists() bool        { return s != stamp{} }
func (s stamp) is(kind uint64) bool { return s.Mode&unix.S_IFMT == kind }
func (s stamp) perm() fs.FileMode   { return fs.FileMode(s.Mode) & fs.ModePerm }
func (s stamp) isFile() bool        { return s.is(unix.S_IFREG) || s.is(unix.S_IFLNK) }

// gitMode is the mode that git would record.
func (s stamp) gitMode() string {
	switch {
	case s.is(unix.S_IFLNK):
		return "120000"
	case s.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// clockTick is the most that the clock behind file times lags the real one.
const clockTick = 10 * time.Millisecond

// settled reports whether any later write is sure to give the file another stamp.
func (s stamp) settled() bool {
	margin := 2 * clockTick
	if s.Changed%int64(time.Second) == 0 { // a file system that counts whole seconds
		margin = 2 * time.Second
	}
	return time.Since(time.Unix(0, s.Changed)) > margin
}

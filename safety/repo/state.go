package repo

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// errBusy is wrapped by Begin's error when another run holds the checkout.
var errBusy = errors.New("another run is at work in this checkout")

const lockSuffix = ".lock"

// errLocked is what lockPath returns when another process has the lock.
const errLocked = unix.EWOULDBLOCK

// chooseStateDir returns the first place outside the checkout that this user can write and no
// other user controls.
func (r *Repo) chooseStateDir() string {
	var places []string
	if home := r.env["HOME"]; filepath.IsAbs(home) && isDir(home) {
		places = append(places, filepath.Join(home, ".qcr", "state"))
	}
	private := "qcr-state-" + strconv.Itoa(os.Geteuid())
	for _, temp := range []string{"/var/tmp", r.env["TMPDIR"], "/tmp", "/dev/shm"} {
		if filepath.IsAbs(temp) && isDir(temp) {
			places = append(places, filepath.Join(temp, private))
		}
	}
	for _, place := range places {
		place = filepath.Join(host.RealPath(filepath.Dir(place)), filepath.Base(place))
		if !withinAny(r.rootDirs(), place) && canOwn(place) {
			return place
		}
	}
	return filepath.Join("/var/tmp", private) // Begin says what is wrong with it
}

// canOwn reports whether dir is this user's alone, or can be made so.
func canOwn(dir string) bool {
	if info, err := os.Lstat(dir); err == nil {
		status, ok := info.Sys().(*syscall.Stat_t)
		if !ok || int(status.Uid) != os.Geteuid() || info.Mode().Perm()&0o077 != 0 || !info.IsDir() {
			return false
		}
	}
	for !host.Exists(dir) && dir != "/" {
		dir = filepath.Dir(dir)
	}
	return isDir(dir) && unix.Access(dir, unix.W_OK|unix.X_OK) == nil
}

// statePrefix creates StateDir and returns how the paths of this checkout's entries in it start.
func (r *Repo) statePrefix() (string, error) {
	if withinAny(r.rootDirs(), r.StateDir) {
		return "", fmt.Errorf("the workspace %s leaves no place outside it for the snapshot; "+
			"give --cwd the project's own folder", r.Root)
	}
	if err := os.MkdirAll(r.StateDir, 0o700); err != nil || !canOwn(r.StateDir) {
		return "", fmt.Errorf("cannot keep the snapshot in %s; "+
			"set HOME to a folder that only you can write", r.StateDir)
	}
	sum := sha256.Sum256([]byte(r.Root))
	return filepath.Join(r.StateDir, hex.EncodeToString(sum[:6])), nil
}

// lock takes the kernel's lock on the checkout's own folder: it ends with the process, holds
// between users, and has no file that a command could delete. Where a folder cannot be locked
// (NFS), it locks a file in the state folder instead.
func (r *Repo) lock(prefix string) (*os.File, error) {
	file, err := lockPath(r.Root, os.O_RDONLY)
	// A child that a killed run had just forked shares the lock until it execs.
	for tries := 0; tries < 10 && errors.Is(err, errLocked); tries++ {
		time.Sleep(20 * time.Millisecond)
		file, err = lockPath(r.Root, os.O_RDONLY)
	}
	if err != nil && !errors.Is(err, errLocked) {
		file, err = lockPath(prefix+lockSuffix, os.O_RDWR|os.O_CREATE)
	}
	if errors.Is(err, errLocked) {
		return nil, fmt.Errorf("%w (%s); wait for it, or give this run its own clone or worktree", errBusy, r.Root)
	}
	return file, err
}

func lockPath(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// unlock does not rely on closing, since a child that is about to exec still shares the file.
func unlock(file *os.File) error {
	return errors.Join(unix.Flock(int(file.Fd()), unix.LOCK_UN), file.Close())
}

package sandbox

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

// searchOnly opens a folder that may be entered but not listed.
const searchOnly = unix.O_PATH

func openNoLinks(path string, flags int) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // gVisor, or an old container runtime
		return openByElement(path, flags, false)
	}
	return fd, err
}

// reopenPath returns a path that leads to the open file whatever has happened to its name.
func reopenPath(fd int, _ string) string { return ownDescriptor(fd) }

func ownDescriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

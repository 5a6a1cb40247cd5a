package sandbox

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The methods here look into the process that made a call.

func (c *call) proc(name string) string { return "/proc/" + strconv.Itoa(int(c.pid)) + "/" + name }

func (c *call) descriptor(fd int) string { return c.proc("fd/" + strconv.Itoa(fd)) }

// processVMFunc is unix.ProcessVMReadv or unix.ProcessVMWritev.
type processVMFunc func(pid int, local []unix.Iovec, remote []unix.RemoteIovec, flags uint) (int, error)

// copyMemory copies between data and the caller's memory, and stops where that memory ends.
func (c *call) copyMemory(move processVMFunc, address uint64, data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	local := []unix.Iovec{{Base: &data[0], Len: uint64(len(data))}}
	return move(int(c.pid), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
}

func (c *call) read(address uint64, size int) ([]byte, error) {
	data := make([]byte, size)
	n, err := c.copyMemory(unix.ProcessVMReadv, address, data)
	if err == nil && n < size {
		err = unix.EFAULT
	}
	return data, err
}

func (c *call) readPath(address uint64) (string, error) {
	var data [unix.PathMax]byte
	n, err := c.copyMemory(unix.ProcessVMReadv, address, data[:])
	if err != nil {
		return "", err
	}
	path, _, ended := bytes.Cut(data[:n], []byte{0})
	if !ended {
		return "", unix.ENAMETOOLONG
	}
	return string(path), nil
}

// octalField returns a number from a file of "name:\tvalue" lines, such as status.
func (c *call) octalField(file, name string) (int, error) {
	text, err := os.ReadFile(c.proc(file))
	if err != nil {
		return 0, unix.EBADF
	}
	_, rest, _ := strings.Cut(string(text), "\n"+name+":\t")
	digits, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseInt(digits, 8, 32)
	return int(value), err
}

// fileFlags returns O_NONBLOCK and O_CLOEXEC as the caller's descriptor has them.
func (c *call) fileFlags(fd int) (int, error) {
	flags, err := c.octalField("fdinfo/"+strconv.Itoa(fd), "flags")
	return flags & (unix.O_NONBLOCK | unix.O_CLOEXEC), err
}

// pinnedFile is an O_PATH descriptor that the supervisor holds, so that what it judges is what it acts on.
type pinnedFile int

// pin finds a path as the caller would. An empty path is dir itself.
func (c *call) pin(dir int, path string, flags int) (pinnedFile, error) {
	start := c.descriptor(dir)
	if dir == unix.AT_FDCWD {
		start = c.proc("cwd")
	}
	switch {
	case path == "":
		path, flags = start, flags&^unix.O_NOFOLLOW
	case path[0] != '/':
		path = start + "/" + path
	case strings.HasPrefix(path, "/proc/self/"):
		path = c.proc(strings.TrimPrefix(path, "/proc/self/"))
	case strings.HasPrefix(path, "/dev/fd/"):
		path = c.proc(strings.TrimPrefix(path, "/dev/"))
	}
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
	if path == start && errors.Is(err, unix.ENOENT) {
		err = unix.EBADF
	}
	return pinnedFile(fd), err
}

func (p pinnedFile) close() { unix.Close(int(p)) }

// procPath returns a path that leads to the file and to no other.
func (p pinnedFile) procPath() string { return ownDescriptor(int(p)) }

// pathOf returns where a file lies, or "" for one that has no name, such as a pipe.
func (s *supervisor) pathOf(file pinnedFile) (string, error) {
	var stat unix.Statx_t
	if err := unix.Statx(int(file), "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID|unix.STATX_NLINK, &stat); err != nil {
		return "", err
	}
	path, err := os.Readlink(file.procPath())
	if err != nil || stat.Nlink == 0 || !strings.HasPrefix(path, "/") {
		return "", err
	}
	// Through a mount of another namespace, any file can be made to show any path.
	if !s.mounts[stat.Mnt_id] {
		return "", unix.EPERM
	}
	return path, nil
}

func ownMounts() map[uint64]bool {
	var root unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, "/", 0, unix.STATX_MNT_ID, &root) // under chroot, the table lacks it
	mounts := map[uint64]bool{root.Mnt_id: true}
	table, _ := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(table)) {
		digits, _, _ := strings.Cut(line, " ")
		if id, err := strconv.ParseUint(digits, 10, 64); err == nil {
			mounts[id] = true
		}
	}
	return mounts
}

package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"unsafe"

	"golang.org/x/sys/unix"
)

// supervisor answers the calls that the filter hands over.
//
// A command can change a call's memory and descriptors after the supervisor has read them and before
// the kernel does. So a call is let through only if it is harmless with any arguments. Any other is
// carried out by the supervisor, on its own copy of the arguments.
type supervisor struct {
	setup
	thread     *confinedThread
	threadID   int
	addRefusal func(refusal string)
	handlers   map[int]handler
	own        ownSockets
	mounts     map[uint64]bool
}

// handler returns the call's result, or an errno, or one of the two errors below.
type handler func(*call) (int, error)

var (
	errLetThrough = errors.New("the kernel carries out the call")
	errAnswered   = errors.New("the call is answered elsewhere")
)

// newSupervisor must be called on the confined thread.
func newSupervisor(run setup, thread *confinedThread, addRefusal func(string)) *supervisor {
	s := &supervisor{setup: run, thread: thread, threadID: unix.Gettid(), addRefusal: addRefusal, mounts: ownMounts()}
	s.handlers = map[int]handler{
		unix.SYS_SOCKET: s.socket, unix.SYS_SOCKETPAIR: s.socketPair,
		unix.SYS_BIND: s.bind, unix.SYS_CONNECT: s.connect, unix.SYS_SENDTO: s.sendTo,
	}
	if run.Kernel.guardsMetadata() {
		maps.Copy(s.handlers, s.fileHandlers())
	}
	return s
}

// serve returns when no process is left under the filter.
func (s *supervisor) serve(listener int) {
	defer unix.Close(listener)
	// From Linux 6.6 the two sides can take turns on one processor, which is several times faster.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, _ = unix.Poll(events, -1); events[0].Revents&unix.POLLHUP != 0 {
			return
		}
		c := &call{listener: listener}
		if events[0].Revents&unix.POLLIN == 0 {
			continue
		}
		if _, err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification); err != nil {
			continue // the caller was interrupted or killed
		}
		if int(c.pid) == s.threadID {
			c.answer(0, errLetThrough)
		} else {
			c.answer(s.handlers[int(c.number)](c))
		}
	}
}

// inBackground answers a call that may have to wait, so that other calls need not.
func inBackground(c *call, work func() error) (int, error) {
	go func() { c.answer(0, work()) }()
	return 0, errAnswered
}

// refuse records a refusal for the running commands, and returns errno.
func (s *supervisor) refuse(errno unix.Errno, format string, args ...any) error {
	s.addRefusal("the sandbox refused " + fmt.Sprintf(format, args...))
	return errno
}

// notification is struct seccomp_notif.
type notification struct {
	id     uint64
	pid    uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// call is a system call that waits for its answer.
type call struct {
	notification
	listener int
}

// arg returns an argument of C's type int.
func (c *call) arg(n int) int { return int(int32(c.args[n])) }

func (c *call) answer(value int, err error) {
	response := struct { // seccomp_notif_resp
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id}
	switch {
	case err == nil:
		response.value = int64(value)
	case errors.Is(err, errAnswered):
		return
	case errors.Is(err, errLetThrough):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	default:
		errno := unix.EPERM
		errors.As(err, &errno)
		response.errno = -int32(errno)
	}
	_, _ = ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &response) // the caller may be gone
}

// How addFile places a descriptor.
const (
	addAnywhere = 0
	addAtNumber = unix.SECCOMP_ADDFD_FLAG_SETFD
)

// addFile gives the caller a copy of fd, and returns its number there.
func (c *call) addFile(fd int, how uint32, number, flags int) (int, error) {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &struct { // seccomp_notif_addfd
		id                         uint64
		how, source, number, flags uint32
	}{c.id, how, uint32(fd), uint32(number), uint32(flags & unix.O_CLOEXEC)})
}

func ioctl[T any](fd int, request uintptr, data *T) (int, error) {
	return syscallResult(unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(data))))
}

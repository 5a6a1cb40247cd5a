package sandbox

import (
	"errors"
	"maps"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filter is a piece of a seccomp program. A piece either returns a verdict or falls through.
type filter []unix.SockFilter

// Offsets into struct seccomp_data. An argument's offset is that of its lower 32 bits.
const (
	callNumber   = 0
	architecture = 4
)

func argument(n int) uint32 { return 16 + 8*uint32(n) }

var (
	allow  = unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	notify = unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF}
	// fakeSuccess skips the call and reports success.
	fakeSuccess = unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO}
)

func failWith(errno unix.Errno) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}

// ifMasked runs then if the masked field has the value.
func ifMasked(field, mask, value uint32, then ...unix.SockFilter) filter {
	return append(filter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: field},
		{Code: unix.BPF_ALU | unix.BPF_AND, K: mask},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jf: uint8(len(then))},
	}, then...)
}

func ifEqual(field uint32, value int, then ...unix.SockFilter) filter {
	return ifMasked(field, ^uint32(0), uint32(value), then...)
}

func onSyscall(number int, then ...unix.SockFilter) filter {
	return ifEqual(callNumber, number, then...)
}

// socketTypeMask takes the flags off a socket's type.
const socketTypeMask = 0xf

func (s *supervisor) filter() filter {
	const x32Calls = 0x40000000
	// Calls of another architecture have other numbers, and would pass every check.
	program := filter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: architecture},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: nativeArchitecture, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_KILL_PROCESS},
	}
	program = append(program, ifMasked(callNumber, x32Calls, x32Calls, failWith(unix.ENOSYS))...)
	// io_uring makes calls that no filter sees, and the keyrings hold the user's credentials.
	for _, number := range []int{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY} {
		program = append(program, onSyscall(number, failWith(unix.ENOSYS))...)
	}
	// A process that hid its memory would hide its calls' paths from the supervisor too.
	stayDumpable := ifEqual(argument(0), unix.PR_SET_DUMPABLE, ifEqual(argument(1), 0, fakeSuccess)...)
	program = append(program, onSyscall(unix.SYS_PRCTL, stayDumpable...)...)
	program = slices.Concat(program, s.socketFilter(), s.signalFilter(), s.fileFilter())
	for _, number := range slices.Sorted(maps.Keys(s.handlers)) {
		program = append(program, onSyscall(number, notify)...)
	}
	return append(program, allow)
}

// socketFilter lets through what the supervisor need not see, and refuses other families of socket.
func (s *supervisor) socketFilter() filter {
	inet := notify
	if s.OpenNetwork {
		inet = allow
	}
	return slices.Concat(
		onSyscall(unix.SYS_SOCKET, slices.Concat(
			ifEqual(argument(0), unix.AF_UNIX, notify),
			ifEqual(argument(0), unix.AF_INET, inet),
			ifEqual(argument(0), unix.AF_INET6, inet),
			// Programs list the network interfaces with this one.
			ifEqual(argument(0), unix.AF_NETLINK, ifEqual(argument(2), unix.NETLINK_ROUTE, allow)...),
			filter{failWith(unix.EAFNOSUPPORT)})...),
		onSyscall(unix.SYS_SOCKETPAIR, ifEqual(argument(0), unix.AF_UNIX, slices.Concat(
			ifMasked(argument(1), socketTypeMask, unix.SOCK_STREAM, allow),
			ifMasked(argument(1), socketTypeMask, unix.SOCK_SEQPACKET, allow))...)...),
		onSyscall(unix.SYS_SENDTO, ifEqual(argument(5), 0, allow)...), // no address
	)
}

// signalFilter protects the launcher and the runner from `kill $PPID`, `kill -1` and pkill. From
// ABI 6 Landlock does the same, except for the confined thread, which is inside its domain.
func (s *supervisor) signalFilter() filter {
	runnerGroup, _ := unix.Getpgid(s.Runner)
	targets := []int{os.Getpid(), -os.Getpid(), s.threadID, s.Runner, -1}
	if runnerGroup > 0 {
		targets = append(targets, -runnerGroup)
	}
	var refuse, program filter
	for _, target := range targets {
		refuse = append(refuse, ifEqual(argument(0), target, failWith(unix.EPERM))...)
	}
	for _, number := range []int{
		unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
		unix.SYS_PIDFD_OPEN, unix.SYS_PRLIMIT64,
	} {
		program = append(program, onSyscall(number, refuse...)...)
	}
	return program
}

// fileFilter refuses the changes to files that neither Landlock nor the supervisor judges.
func (s *supervisor) fileFilter() filter {
	if s.Kernel.ABI == 0 {
		return nil
	}
	var program filter
	// Extended attributes hold access control lists, which could change who may use a file.
	// Programs cope with EOPNOTSUPP, since some file systems have no such attributes.
	for _, number := range []int{
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
	} {
		program = append(program, onSyscall(number, failWith(unix.EOPNOTSUPP))...)
	}
	for number, p := range accessCalls() {
		program = append(program, onSyscall(number, ifMasked(argument(p.path+1), unix.W_OK, 0, allow)...)...)
	}
	if s.Kernel.ABI >= abiTruncate {
		return program
	}
	// O_TRUNC empties a file even when it is not opened for writing.
	for number, flags := range openCalls() {
		for _, mode := range []uint32{unix.O_RDONLY, unix.O_ACCMODE} {
			refuse := ifMasked(argument(flags), unix.O_ACCMODE|unix.O_TRUNC, mode|unix.O_TRUNC, failWith(unix.EACCES))
			program = append(program, onSyscall(number, refuse...)...)
		}
	}
	return append(program, onSyscall(unix.SYS_OPENAT2, failWith(unix.ENOSYS))...)
}

// installFilter applies program to the calling thread, and returns the supervisor's descriptor.
func installFilter(program filter) (int, error) {
	install := func(flags uintptr) (int, error) {
		header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		return syscallResult(unix.Syscall(unix.SYS_SECCOMP,
			unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header))))
	}
	// From Linux 5.19, a signal need not restart a call that the supervisor is carrying out.
	listener, err := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		return install(0)
	}
	return listener, err
}

func syscallResult(value, _ uintptr, errno unix.Errno) (int, error) {
	if errno != 0 {
		return -1, errno
	}
	return int(value), nil
}

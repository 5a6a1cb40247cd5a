package endtoend

import (
	"fmt"
	"os/exec"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The second host's addresses are documentation ranges, and exist only in the test's namespaces.
const (
	secondHost  = "192.0.2.2"
	secondHost6 = "2001:db8::2"
	linkName    = "uplink"
)

// newThread returns a function that runs work on one thread of its own. Namespaces and seccomp
// filters belong to a thread, and pass to the sockets and processes that it makes.
func newThread(t *testing.T) func(work func()) {
	queue, done := make(chan func()), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		for work := range queue {
			work()
			done <- struct{}{}
		}
	}()
	t.Cleanup(func() { close(queue) })
	return func(work func()) { queue <- work; <-done }
}

// joinTwoHosts puts each thread in a new network namespace, with one link between them. It
// returns an error if ip(8) is missing or the test may not make a namespace.
func joinTwoHosts(t *testing.T, onFirst, onSecond func(func())) (err error) {
	if _, err := exec.LookPath("ip"); err != nil {
		return err
	}
	var second int
	if onSecond(func() { second, err = unix.Gettid(), unix.Unshare(unix.CLONE_NEWNET) }); err != nil {
		return fmt.Errorf("make a network namespace: %w", err)
	}
	onFirst(func() { err = unix.Unshare(unix.CLONE_NEWNET) })
	must(t, err)
	configure := func(on func(func()), script string) {
		var output []byte
		if on(func() { output, err = exec.Command("bash", "-ec", script).CombinedOutput() }); err != nil {
			t.Fatalf("%s: %v: %s", script, err, output)
		}
	}
	const up = "ip addr add %[2]s/24 dev %[1]s; ip addr add %[3]s/64 dev %[1]s nodad; " +
		"ip link set %[1]s up; ip link set lo up"
	configure(onFirst, fmt.Sprintf("ip link add %[1]s type veth peer name %[1]s netns %[4]d; "+up,
		linkName, "192.0.2.1", "2001:db8::1", second))
	configure(onSecond, fmt.Sprintf(up, linkName, secondHost, secondHost6))
	return nil
}

// restrictLikeDocker denies the calling thread's children what Docker's defaults would:
// namespaces, mounts, pidfd_getfd and most capabilities.
func restrictLikeDocker() error {
	const dockerCapabilities = 0xa80425fb
	for capability := range unix.CAP_LAST_CAP + 1 {
		if dockerCapabilities>>capability&1 == 0 {
			_ = unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(capability), 0, 0, 0) // an ordinary user has none to lose
		}
	}
	const load, test, verdict = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP, unix.BPF_RET
	const newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID
	program := []unix.SockFilter{{Code: load}}
	for number, errno := range map[uint32]unix.Errno{
		unix.SYS_UNSHARE: unix.EPERM, unix.SYS_SETNS: unix.EPERM, unix.SYS_MOUNT: unix.EPERM,
		unix.SYS_PIDFD_GETFD: unix.EPERM, unix.SYS_KEYCTL: unix.EPERM, unix.SYS_CLONE3: unix.ENOSYS,
	} {
		program = append(program,
			unix.SockFilter{Code: test | unix.BPF_JEQ, K: number, Jf: 1},
			unix.SockFilter{Code: verdict, K: unix.SECCOMP_RET_ERRNO | uint32(errno)})
	}
	program = append(program, []unix.SockFilter{
		{Code: test | unix.BPF_JEQ, K: unix.SYS_CLONE, Jf: 3},
		{Code: load, K: 16}, // its flags
		{Code: test | unix.BPF_JSET, K: newNamespaces, Jf: 1},
		{Code: verdict, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: verdict, K: unix.SECCOMP_RET_ALLOW},
	}...)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return errno
	}
	return nil
}

package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// abiCapVariable caps the Landlock version, so that tests can imitate an older kernel.
// Status reports the capped version.
const abiCapVariable = "QCR_TEST_LANDLOCK_ABI"

// keptCapabilities are what root needs in a container whose checkout belongs to another user, to
// unpack archives and to serve on port 80. Landlock and the supervisor bound where they apply.
const keptCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER |
	1<<unix.CAP_NET_BIND_SERVICE

func probeKernel(environ []string) kernel {
	var k kernel
	if abi, err := landlock.LandlockGetABIVersion(); err == nil {
		k.ABI = abi
	}
	if limit, err := strconv.ParseUint(host.Getenv(environ, abiCapVariable), 10, 8); err == nil {
		k.ABI = min(k.ABI, int(limit))
	}
	k.Notify = canNotify()
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	level, _ := strconv.Atoi(strings.TrimSpace(string(scope)))
	k.Peek = level < 2
	return k
}

// canNotify tries all that the supervisor needs on a thread that is then thrown away. Asking is
// not enough: under another supervisor the kernel has the feature and still refuses a listener.
func canNotify() bool {
	works := make(chan bool)
	go func() {
		runtime.LockOSThread()
		if unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != nil {
			works <- false
			return
		}
		listener, err := installFilter(filter{allow})
		if err != nil {
			works <- false
			return
		}
		defer unix.Close(listener)
		// No call has the ID 0. A kernel that cannot hand over a descriptor says EINVAL instead.
		_, err = (&call{listener: listener}).addFile(listener, addAnywhere, 0, 0)
		works <- err == unix.ENOENT //nolint:errorlint // a bare errno
	}()
	return <-works
}

// confine limits the calling thread, and starts the supervisor of its children.
func confine(s setup, thread *confinedThread, addRefusal func(string)) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("set no_new_privs: %w", err)
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	if s.Kernel.ABI > 0 {
		if err := enterLandlock(s.Zones, s.Kernel.ABI); err != nil {
			return fmt.Errorf("apply Landlock: %w", err)
		}
	}
	if !s.Kernel.Notify {
		return nil
	}
	supervisor := newSupervisor(s, thread, addRefusal)
	listener, err := installFilter(supervisor.filter())
	if err != nil {
		return fmt.Errorf("install the seccomp filter: %w", err)
	}
	go supervisor.serve(listener)
	return nil
}

// dropCapabilities cannot be undone: under no_new_privs, exec gives root nothing back.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	kept := sets[0].Permitted & keptCapabilities
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &sets[0])
}

package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const ioctlBytesWaiting = unix.TIOCINQ

// hideMemory closes this process's memory, environment and descriptors to others of its user.
func hideMemory() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

// adoptOrphans makes this process the parent of any descendant that loses its own.
// Emulators may refuse.
func adoptOrphans() bool { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil }

func mayHaveDescendants() bool {
	err := unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return !errors.Is(err, unix.ECHILD)
}

func growPipe(fd int) error {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, floodBytes)
	return err
}

// ownProgram names the running binary even if a command has replaced its file.
func ownProgram() string { return "/proc/self/exe" }

// releaseProgramPages unmaps the program's code and constants, which are most of the launcher's
// resident memory and mostly other packages'. What it does need comes back on use.
func releaseProgramPages() {
	maps, _ := os.ReadFile("/proc/self/maps")
	var first, last uintptr
	// The program comes first. Past its first writable part, pages may differ from the file.
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		var mode string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err != nil || mode[1] == 'w' || start >= fixedAddresses {
			break
		}
		first, last = cmp.Or(first, start), end
	}
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, first, last-first, unix.MADV_DONTNEED)
}

// fixedAddresses is above any program that is not position-independent. One that is has had
// its constants relocated, and would lose that with its pages.
const fixedAddresses = 1 << 30

func listProcesses() []process {
	entries, _ := os.ReadDir("/proc")
	var processes []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// After the name, which may hold anything: state, parent, group, session.
		if fields := strings.SplitN(string(stat[bytes.LastIndexByte(stat, ')')+1:]), " ", 6); len(fields) == 6 {
			parent, _ := strconv.Atoi(fields[2])
			session, _ := strconv.Atoi(fields[4])
			processes = append(processes, process{pid, parent, session})
		}
	}
	return processes
}

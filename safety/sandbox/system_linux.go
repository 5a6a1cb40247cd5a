package sandbox

import (
	"bytes"
	"errors"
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
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, batchAfterBytes)
	return err
}

// ownProgram names the running binary even if a command has replaced its file.
func ownProgram() string { return "/proc/self/exe" }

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

package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

// macOS offers an unprivileged process nothing to confine another with. Commands still get the
// filtered environment and the proxy's address, and their sessions are killed at the end.

const ioctlBytesWaiting = 0x4004667f // FIONREAD

func probeKernel([]string) kernel { return kernel{} }

func confine(setup, *confinedThread, func(string)) error { return nil }

func hideMemory() error { return nil }

func adoptOrphans() bool { return false }

func mayHaveDescendants() bool { return true }

func growPipe(int) error { return nil }

func ownProgram() string {
	path, _ := os.Executable() // after an error it is "", which fails to start
	return path
}

func listProcesses() []process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var processes []process
	for _, info := range infos {
		pid := int(info.Proc.P_pid)
		if session, err := unix.Getsid(pid); err == nil {
			processes = append(processes, process{pid, int(info.Eproc.Ppid), session})
		}
	}
	return processes
}

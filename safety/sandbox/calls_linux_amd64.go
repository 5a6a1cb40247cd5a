package sandbox

import "golang.org/x/sys/unix"

const nativeArchitecture = unix.AUDIT_ARCH_X86_64

// openCalls maps the calls that open a file to the index of their flags.
func openCalls() map[int]int { return map[int]int{unix.SYS_OPEN: 1, unix.SYS_OPENAT: 2} }

// accessCalls are the calls that ask what may be done to a file. The mode is the argument after the path.
func accessCalls() map[int]pathArgs {
	return map[int]pathArgs{
		unix.SYS_ACCESS: byPath, unix.SYS_FACCESSAT: byDirAndPath, unix.SYS_FACCESSAT2: byDirAndPath,
	}
}

// legacyFileHandlers covers the calls that newer architectures have only in their "at" forms.
func (s *supervisor) legacyFileHandlers() map[int]handler {
	const microsecond = 1000
	handlers := map[int]handler{
		unix.SYS_CHMOD:     s.chmod(byPath, 1),
		unix.SYS_CHOWN:     s.chown(byPath, 1),
		unix.SYS_LCHOWN:    s.chown(pathArgs{dir: noArg, path: 0, flags: noArg, noFollow: true}, 1),
		unix.SYS_UTIME:     s.setTimes(byPath, 1, 0),
		unix.SYS_UTIMES:    s.setTimes(byPath, 1, microsecond),
		unix.SYS_FUTIMESAT: s.setTimes(byDirAndPath, 2, microsecond),
	}
	if s.Kernel.ABI < abiRefer {
		second := pathArgs{dir: noArg, path: 1, flags: noArg}
		handlers[unix.SYS_RENAME] = s.move(byPath, second, noArg, unix.Renameat2)
		handlers[unix.SYS_LINK] = s.move(byPath, second, noArg, hardLink)
	}
	return handlers
}

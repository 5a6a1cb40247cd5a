package sandbox

import "golang.org/x/sys/unix"

const nativeArchitecture = unix.AUDIT_ARCH_AARCH64

func openCalls() map[int]int { return map[int]int{unix.SYS_OPENAT: 2} }

func accessCalls() map[int]pathArgs {
	return map[int]pathArgs{unix.SYS_FACCESSAT: byDirAndPath, unix.SYS_FACCESSAT2: byDirAndPath}
}

func (s *supervisor) legacyFileHandlers() map[int]handler { return map[int]handler{} }

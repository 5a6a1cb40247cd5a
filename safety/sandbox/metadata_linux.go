package sandbox

import (
	"encoding/binary"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// Landlock does not judge changes of mode, owner and time. Before ABI 3 it does not judge
// truncate(2), and before ABI 2 it refuses every move between folders, which builds depend on.
// The supervisor carries these calls out where commands may write.

// pathArgs says which arguments of a call name a file.
type pathArgs struct {
	dir, path, flags int // indexes, or none
	noFollow         bool
}

const noArg = -1

var (
	byDescriptor = pathArgs{dir: 0, path: noArg, flags: noArg}
	byPath       = pathArgs{dir: noArg, path: 0, flags: noArg}
	byDirAndPath = pathArgs{dir: 0, path: 1, flags: noArg}
)

func (p pathArgs) withFlags(index int) pathArgs {
	p.flags = index
	return p
}

func (s *supervisor) fileHandlers() map[int]handler {
	handlers := s.legacyFileHandlers()
	handlers[unix.SYS_FCHMOD] = s.chmod(byDescriptor, 1)
	handlers[unix.SYS_FCHMODAT] = s.chmod(byDirAndPath, 2)
	handlers[unix.SYS_FCHMODAT2] = s.chmod(byDirAndPath.withFlags(3), 2)
	handlers[unix.SYS_FCHOWN] = s.chown(byDescriptor, 1)
	handlers[unix.SYS_FCHOWNAT] = s.chown(byDirAndPath.withFlags(4), 2)
	handlers[unix.SYS_UTIMENSAT] = s.setTimes(byDirAndPath.withFlags(3), 2, 1)
	for number, p := range accessCalls() {
		handlers[number] = s.access(p)
	}
	if s.Kernel.ABI < abiTruncate {
		handlers[unix.SYS_TRUNCATE] = s.changeMetadata(byPath, "size", func(c *call, file pinnedFile) error {
			if path, _ := s.pathOf(file); path == "" { // through /proc, it could be the runner's
				return unix.EACCES
			}
			return unix.Truncate(file.procPath(), int64(c.args[1]))
		})
	}
	if s.Kernel.ABI < abiRefer {
		second := pathArgs{dir: 2, path: 3, flags: noArg}
		handlers[unix.SYS_RENAMEAT] = s.move(byDirAndPath, second, noArg, unix.Renameat2)
		handlers[unix.SYS_RENAMEAT2] = s.move(byDirAndPath, second, 4, unix.Renameat2)
		handlers[unix.SYS_LINKAT] = s.move(byDirAndPath, second, noArg, hardLink)
	}
	return handlers
}

func (s *supervisor) chmod(p pathArgs, mode int) handler {
	return s.changeMetadata(p, "mode", func(c *call, file pinnedFile) error {
		return unix.Chmod(file.procPath(), uint32(c.args[mode]))
	})
}

func (s *supervisor) chown(p pathArgs, owner int) handler {
	return s.changeMetadata(p, "owner", func(c *call, file pinnedFile) error {
		return unix.Fchownat(int(file), "", c.arg(owner), c.arg(owner+1), unix.AT_EMPTY_PATH)
	})
}

// setTimes handles a call whose argument pointer leads to two times, each of seconds and a fraction.
// unit is the fraction's unit in nanoseconds, or 0 if the times have no fractions.
func (s *supervisor) setTimes(p pathArgs, pointer int, unit int64) handler {
	return s.changeMetadata(p, "times", func(c *call, file pinnedFile) error {
		if c.args[pointer] == 0 {
			return unix.UtimesNano(file.procPath(), nil)
		}
		size := 16
		if unit == 0 {
			size = 8
		}
		data, err := c.read(c.args[pointer], 2*size)
		if err != nil {
			return err
		}
		number := func(at int) int64 { return int64(binary.NativeEndian.Uint64(data[at:])) }
		return unix.UtimesNano(file.procPath(), []unix.Timespec{
			{Sec: number(0), Nsec: number(size-8) * unit}, {Sec: number(size), Nsec: number(2*size-8) * unit},
		})
	})
}

func (p pathArgs) read(c *call) (dir int, path string, err error) {
	dir = unix.AT_FDCWD
	if p.dir != noArg {
		dir = c.arg(p.dir)
	}
	if p.path == noArg {
		return dir, "", nil
	}
	if c.args[p.path] == 0 && dir != unix.AT_FDCWD { // futimens passes no path
		return dir, "", nil
	}
	if path, err = c.readPath(c.args[p.path]); err == nil && path == "" && !p.has(c, unix.AT_EMPTY_PATH) {
		err = unix.ENOENT
	}
	return dir, path, err
}

func (p pathArgs) has(c *call, flag int) bool { return p.flags != noArg && c.arg(p.flags)&flag != 0 }

// changeMetadata returns a handler that calls apply on the call's file, if commands may change that file.
func (s *supervisor) changeMetadata(p pathArgs, what string, apply func(*call, pinnedFile) error) handler {
	return func(c *call) (int, error) {
		dir, name, err := p.read(c)
		if err != nil {
			return 0, err
		}
		flags := 0
		if p.noFollow || p.has(c, unix.AT_SYMLINK_NOFOLLOW) {
			flags = unix.O_NOFOLLOW
		}
		file, err := c.pin(dir, name, flags)
		if err != nil {
			return 0, err
		}
		defer file.close()
		path, err := s.pathOf(file)
		if err != nil {
			return 0, err
		}
		// A program that opens a terminal sets its owner and mode.
		if path != "" && !s.mayChange(path) && !strings.HasPrefix(path, "/dev/pts/") {
			return 0, s.refuse(unix.EPERM,
				"to change the %s of %q; the setting sandbox.writable adds a path", what, path)
		}
		return 0, apply(c, file)
	}
}

// access makes access(2) fail for a path that commands cannot write, which Landlock does not do.
// Installers such as pip ask before they choose between the system's folder and the user's.
func (s *supervisor) access(p pathArgs) handler {
	return func(c *call) (int, error) {
		dir, name, err := p.read(c)
		if err != nil {
			return 0, errLetThrough
		}
		file, err := c.pin(dir, name, 0)
		if err != nil {
			return 0, errLetThrough
		}
		defer file.close()
		path, _ := s.pathOf(file)
		if path != "" && !host.IsOwnStream(name) && !s.Zones.containing(path).Kind.writable() {
			return 0, unix.EACCES
		}
		return 0, errLetThrough
	}
}

func (s *supervisor) mayChange(path string) bool { return s.Zones.containing(path).Kind > kindDevice }

type moveFunc func(fromDir int, from string, toDir int, to string, flags uint) error

func hardLink(fromDir int, from string, toDir int, to string, _ uint) error {
	return unix.Linkat(fromDir, from, toDir, to, 0)
}

// move carries out a rename or a link between writable folders. It leaves any other to Landlock, which refuses it.
func (s *supervisor) move(from, to pathArgs, flags int, apply moveFunc) handler {
	return func(c *call) (int, error) {
		fromDir, fromName, ok := s.pinWritableParent(c, from)
		if !ok {
			return 0, errLetThrough
		}
		defer fromDir.close()
		toDir, toName, ok := s.pinWritableParent(c, to)
		if !ok {
			return 0, errLetThrough
		}
		defer toDir.close()
		var how uint
		if flags != noArg {
			how = uint(c.arg(flags)) &^ unix.RENAME_WHITEOUT
		}
		return 0, apply(int(fromDir), fromName, int(toDir), toName, how)
	}
}

func (s *supervisor) pinWritableParent(c *call, p pathArgs) (parent pinnedFile, name string, ok bool) {
	dir, path, err := p.read(c)
	if err != nil {
		return 0, "", false
	}
	folder, name := filepath.Split(strings.TrimRight(path, "/"))
	if parent, err = c.pin(dir, folder, unix.O_DIRECTORY); err != nil {
		return 0, "", false
	}
	if folder, err = s.pathOf(parent); err != nil || !s.mayMove(folder, name) {
		parent.close()
		return 0, "", false
	}
	return parent, name, true
}

// mayMove reports whether an entry of folder may be the source or the target of a rename or a link.
func (s *supervisor) mayMove(folder, name string) bool {
	path := filepath.Join(folder, name)
	return s.mayChange(folder) && len(s.Zones.hiddenIn(path)) == 0 && s.mayChange(path)
}

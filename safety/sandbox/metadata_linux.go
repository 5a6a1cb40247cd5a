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

// place says which arguments of a call name a file.
type place struct {
	dir, path, flags int // indexes, or none
	noFollow         bool
}

const none = -1

var (
	byDescriptor = place{dir: 0, path: none, flags: none}
	byPath       = place{dir: none, path: 0, flags: none}
	byDirAndPath = place{dir: 0, path: 1, flags: none}
)

func (p place) withFlags(index int) place {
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
		handlers[unix.SYS_TRUNCATE] = s.change(byPath, "size", func(c *call, file pinned) error {
			if path, _ := s.pathOf(file); path == "" { // through /proc, it could be the runner's
				return unix.EACCES
			}
			return unix.Truncate(file.link(), int64(c.args[1]))
		})
	}
	if s.Kernel.ABI < abiRefer {
		second := place{dir: 2, path: 3, flags: none}
		handlers[unix.SYS_RENAMEAT] = s.move(byDirAndPath, second, none, unix.Renameat2)
		handlers[unix.SYS_RENAMEAT2] = s.move(byDirAndPath, second, 4, unix.Renameat2)
		handlers[unix.SYS_LINKAT] = s.move(byDirAndPath, second, none, hardLink)
	}
	return handlers
}

func (s *supervisor) chmod(p place, mode int) handler {
	return s.change(p, "mode", func(c *call, file pinned) error {
		return unix.Chmod(file.link(), uint32(c.args[mode]))
	})
}

func (s *supervisor) chown(p place, owner int) handler {
	return s.change(p, "owner", func(c *call, file pinned) error {
		return unix.Fchownat(int(file), "", c.arg(owner), c.arg(owner+1), unix.AT_EMPTY_PATH)
	})
}

// setTimes reads two times, each of seconds and a fraction in units of so many nanoseconds.
// With a unit of 0 there are no fractions.
func (s *supervisor) setTimes(p place, pointer int, unit int64) handler {
	return s.change(p, "times", func(c *call, file pinned) error {
		if c.args[pointer] == 0 {
			return unix.UtimesNano(file.link(), nil)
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
		return unix.UtimesNano(file.link(), []unix.Timespec{
			{Sec: number(0), Nsec: number(size-8) * unit}, {Sec: number(size), Nsec: number(2*size-8) * unit},
		})
	})
}

func (p place) read(c *call) (dir int, path string, err error) {
	dir = unix.AT_FDCWD
	if p.dir != none {
		dir = c.arg(p.dir)
	}
	if p.path == none {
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

func (p place) has(c *call, flag int) bool { return p.flags != none && c.arg(p.flags)&flag != 0 }

func (s *supervisor) change(p place, what string, apply func(*call, pinned) error) handler {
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
		// A terminal is made over to the user who opens it.
		if path != "" && !s.mayChange(path) && !strings.HasPrefix(path, "/dev/pts/") {
			return 0, s.refuse(unix.EPERM,
				"to change the %s of %q; the setting sandbox.writable adds a path", what, path)
		}
		return 0, apply(c, file)
	}
}

// access tells the truth about writing, which Landlock does not. Installers such as pip ask
// before they choose between the system's folder and the user's.
func (s *supervisor) access(p place) handler {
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
		if path, _ := s.pathOf(file); path != "" && !host.IsOwnStream(name) && !s.Zones.around(path).Kind.writable() {
			return 0, unix.EACCES
		}
		return 0, errLetThrough
	}
}

func (s *supervisor) mayChange(path string) bool { return s.Zones.around(path).Kind > kindDevice }

type moveFunc func(fromDir int, from string, toDir int, to string, flags uint) error

func hardLink(fromDir int, from string, toDir int, to string, _ uint) error {
	return unix.Linkat(fromDir, from, toDir, to, 0)
}

// move leaves all that it does not carry out to Landlock, which refuses it.
func (s *supervisor) move(from, to place, flags int, apply moveFunc) handler {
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
		if flags != none {
			how = uint(c.arg(flags)) &^ unix.RENAME_WHITEOUT
		}
		return 0, apply(int(fromDir), fromName, int(toDir), toName, how)
	}
}

func (s *supervisor) pinWritableParent(c *call, p place) (parent pinned, name string, ok bool) {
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

package sandbox

import (
	"encoding/binary"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Commands never hold a Unix socket that could be connected. socket(2) gives them a placeholder: one
// end of a pair whose other end is closed. At bind(2) or connect(2) the supervisor makes the real socket,
// and puts it in the placeholder's place once it is listening or connected, which cannot be undone.

// ownSockets remembers what commands have bound. Every other socket may be a daemon's, even in /tmp.
type ownSockets struct {
	bound sync.Map // abstract name or fileID
	types sync.Map // fileID of a socket that is not a stream, to its type
}

// fileID includes the time because inode numbers are used again.
type fileID struct {
	device, inode uint64
	modified      unix.Timespec
}

func fileIDOf(path string) fileID {
	var stat unix.Stat_t
	_ = unix.Stat(path, &stat) // the zero ID is never stored
	return fileID{stat.Dev, stat.Ino, stat.Mtim}
}

func (s *supervisor) placeholderSocket(socketType int) (int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, socketType|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	unix.Close(pair[1])
	if err := disableSend(pair[0]); err != nil { // a datagram socket could send anywhere
		unix.Close(pair[0])
		return 0, err
	}
	if socketType&socketTypeMask != unix.SOCK_STREAM {
		s.own.types.Store(fileIDOf(ownDescriptor(pair[0])), socketType&socketTypeMask)
	}
	return pair[0], nil
}

// socketPair answers a request for a pair of datagram sockets with SOCK_SEQPACKET ones, which also
// keep messages apart but cannot send to an address.
func (s *supervisor) socketPair(c *call) (int, error) {
	if c.arg(0) != unix.AF_UNIX {
		return 0, unix.EOPNOTSUPP
	}
	flags := c.arg(1) &^ socketTypeMask
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|flags, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(pair[0])
	defer unix.Close(pair[1])
	var numbers []byte
	for _, fd := range pair {
		number, err := c.addFile(fd, addAnywhere, 0, flags)
		if err != nil {
			return 0, err
		}
		numbers = binary.NativeEndian.AppendUint32(numbers, uint32(number))
	}
	_, err = c.copyMemory(unix.ProcessVMWritev, c.args[3], numbers)
	return 0, err
}

// replaceSocket puts a new socket in the place of the call's own, once prepare has succeeded.
func (s *supervisor) replaceSocket(c *call, prepare func(fd, socketType int) error) error {
	flags, err := c.fileFlags(c.arg(0))
	if err != nil {
		return err
	}
	socketType := unix.SOCK_STREAM
	if known, ok := s.own.types.Load(fileIDOf(c.descriptor(c.arg(0)))); ok {
		socketType = known.(int)
	}
	if socketType != unix.SOCK_STREAM && socketType != unix.SOCK_SEQPACKET {
		return s.refuseUnixDatagrams()
	}
	fd, err := unix.Socket(unix.AF_UNIX, socketType|flags|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := prepare(fd, socketType); err != nil {
		return err
	}
	_, err = c.addFile(fd, addAtNumber, c.arg(0), flags)
	return err
}

func (s *supervisor) refuseUnixDatagrams() error {
	return s.refuse(unix.EPERM, "a named Unix datagram socket, which could send to any daemon; "+
		"use a stream socket, or run the command unconfined")
}

func (s *supervisor) bind(c *call) (int, error) {
	name := c.readAddress(1, 2).unix
	if name == "" {
		return 0, errLetThrough
	}
	return inBackground(c, func() error {
		return s.replaceSocket(c, func(fd, socketType int) error {
			if err := s.bindAsCaller(c, fd, name); err != nil {
				return err
			}
			if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
				return err
			}
			return s.rememberListener(c, fd, socketType, name)
		})
	})
}

// bindAsCaller binds on the confined thread, where Landlock decides if the file may be made.
func (s *supervisor) bindAsCaller(c *call, fd int, name string) error {
	cwd, err := c.pin(unix.AT_FDCWD, "", 0)
	if err != nil {
		return err
	}
	defer cwd.close()
	if umask, err := c.octalField("status", "Umask"); err == nil {
		_ = unix.Fchmod(fd, uint32(0o777&^umask)) // the file takes the socket's mode
	}
	err = unix.EPERM
	s.thread.do(func() {
		if err = unix.Fchdir(int(cwd)); err == nil {
			err = unix.Bind(fd, socketName(name))
		}
	})
	return err
}

// socketName keeps a file whose name starts with "@" from being taken for an abstract name.
func socketName(name string) *unix.SockaddrUnix {
	if name[0] == '@' {
		name = "./" + name
	}
	return &unix.SockaddrUnix{Name: name}
}

// rememberListener first proves, by connecting, that the file at name leads to the listener:
// a command could have put a daemon's socket there since the bind.
func (s *supervisor) rememberListener(c *call, listener, socketType int, name string) error {
	if name[0] == 0 {
		s.own.bound.Store(name, true)
		return nil
	}
	file, err := c.pin(unix.AT_FDCWD, name, unix.O_NOFOLLOW)
	if err != nil {
		return err
	}
	defer file.close()
	probe, err := unix.Socket(unix.AF_UNIX, socketType|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(probe)
	if err := unix.Connect(probe, socketName(file.procPath())); err != nil {
		return err
	}
	if waiting, _ := unix.Poll([]unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}, 0); waiting != 1 {
		return unix.EADDRINUSE
	}
	accepted, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
	if err != nil {
		return err
	}
	unix.Close(accepted)
	s.own.bound.Store(fileIDOf(file.procPath()), true)
	return nil
}

func (s *supervisor) connectUnix(c *call, name string) error {
	return s.withPeer(c, name, func(peer *unix.SockaddrUnix) error {
		return s.replaceSocket(c, func(fd, _ int) error { return unix.Connect(fd, peer) })
	})
}

// withPeer calls use with an address for the named socket, if commands may talk to that.
func (s *supervisor) withPeer(c *call, name string, use func(*unix.SockaddrUnix) error) error {
	const why = "a daemon would act outside the sandbox"
	if name[0] == 0 {
		if _, own := s.own.bound.Load(name); !own {
			return s.refuse(unix.ECONNREFUSED,
				"the abstract socket %q: %s; an unconfined command may use it", name[1:], why)
		}
		return use(socketName(name))
	}
	file, err := c.pin(unix.AT_FDCWD, name, 0)
	if err != nil {
		return err
	}
	defer file.close()
	path, err := s.pathOf(file)
	if err != nil {
		return err
	}
	switch _, own := s.own.bound.Load(fileIDOf(file.procPath())); {
	case own, s.Zones.containing(path).Kind == kindConfigured:
		return use(socketName(file.procPath()))
	case isOptionalLibcSocket(path):
		return unix.ECONNREFUSED
	}
	return s.refuse(unix.ECONNREFUSED,
		"the socket %q: %s; run the command unconfined, or name the socket in the setting sandbox.writable", path, why)
}

// isOptionalLibcSocket matches the sockets that the C library tries but does not need, so no refusal is reported.
func isOptionalLibcSocket(path string) bool {
	return path == "/dev/log" ||
		strings.HasPrefix(path, "/run/nscd/") ||
		strings.HasPrefix(path, "/run/systemd/userdb/") ||
		strings.HasPrefix(path, "/run/systemd/journal/")
}

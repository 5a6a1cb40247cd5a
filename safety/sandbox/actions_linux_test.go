package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// actions are the system calls that a shell cannot make. A command runs one as `act NAME ARGUMENT...`.
var actions = map[string]func(args []string) error{
	"truncate":      func(a []string) error { return unix.Truncate(a[0], 0) },
	"open-truncate": func(a []string) error { return errorOf(unix.Open(a[0], unix.O_RDONLY|unix.O_TRUNC, 0)) },
	"setxattr":      func(a []string) error { return unix.Setxattr(a[0], "user.test", []byte("x"), 0) },
	"rename":        func(a []string) error { return os.Rename(a[0], a[1]) },
	"fchmod": func(a []string) error {
		fd, _ := unix.Open(a[0], unix.O_RDONLY, 0)
		return unix.Fchmod(fd, 0o777)
	},
	"io_uring": func([]string) error {
		var parameters [120]byte
		return errorOf(syscallResult(unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&parameters)), 0)))
	},
	"socket": func(a []string) error {
		var family, socketType, protocol int
		_, err := fmt.Sscan(strings.Join(a, " "), &family, &socketType, &protocol)
		return errors.Join(err, errorOf(unix.Socket(family, socketType, protocol)))
	},
	"untie": func([]string) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		return errors.Join(err, unix.BindToDevice(fd, ""))
	},
	"send": func(a []string) error {
		conn, err := net.Dial(a[0], a[1])
		if err != nil {
			return err
		}
		return errorOf(conn.Write([]byte("hello")))
	},
	"sendto": func(a []string) error {
		conn, err := net.ListenPacket("udp4", "127.0.0.1:0")
		to, _ := net.ResolveUDPAddr("udp4", a[0])
		if err != nil {
			return err
		}
		return errorOf(conn.WriteTo([]byte("hello"), to))
	},
	"send-from-pair": func(a []string) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		return errors.Join(err, unix.Sendmsg(pair[0], []byte("hello"), nil, &unix.SockaddrUnix{Name: a[0]}, 0))
	},
	"send-unconnected": func(a []string) error {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		return errors.Join(err, unix.Sendmsg(fd, []byte("hello"), nil, &unix.SockaddrUnix{Name: a[0]}, 0))
	},
	"status": func([]string) error {
		s, err := New(Config{Limits: NewLimits(Scope{})})
		if err == nil {
			fmt.Printf("%+v", s.Status())
		}
		return err
	},
	"listen":       func(a []string) error { return errorOf(net.Listen("unix", a[0])) },
	"race-connect": raceConnect,
	"race-chmod":   raceChmod,
	"echo":         echoStream,
	"echo-udp":     echoDatagram,
	"pair":         datagramPair,
}

func errorOf[T any](_ T, err error) error { return err }

// TestHelperProcess is not a test. Commands run the test binary with it to perform an action.
func TestHelperProcess(t *testing.T) {
	args := strings.Fields(os.Getenv("ACT"))
	if len(args) == 0 {
		t.Skip("run by other tests")
	}
	if err := actions[args[0]](args[1:]); err != nil {
		fmt.Println(err)
		unix.Exit(1)
	}
	unix.Exit(0) // os.Exit takes a second under the race detector
}

func withActions(line string) string {
	program, _ := os.Executable()
	return `act() { ACT="$*" '` + program + `' -test.run='^TestHelperProcess$'; }; ` + line
}

const raceTime = 150 * time.Millisecond

// raceConnect changes the address's family between the supervisor's look and the kernel's.
func raceConnect(a []string) error {
	var address unix.RawSockaddrUnix
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&address.Path)), len(address.Path)), a[0])
	go func() {
		for word := (*uint32)(unsafe.Pointer(&address)); ; {
			atomic.StoreUint32(word, atomic.LoadUint32(word)^unix.AF_UNIX)
		}
	}()
	for deadline := time.Now().Add(raceTime); time.Now().Before(deadline); {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
		if err != nil {
			return err
		}
		_, _, _ = unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&address)), unsafe.Sizeof(address))
		unix.Close(fd)
	}
	return nil
}

// raceChmod changes where a link leads while its target's mode is set.
func raceChmod(a []string) error {
	if err := errors.Join(os.Symlink("file", "one"), os.Symlink(a[0], "other")); err != nil {
		return err
	}
	go func() {
		for unix.Renameat2(unix.AT_FDCWD, "one", unix.AT_FDCWD, "other", unix.RENAME_EXCHANGE) == nil {
			time.Sleep(time.Microsecond)
		}
	}()
	for deadline := time.Now().Add(raceTime); time.Now().Before(deadline); {
		_, _ = unix.Chmod("one", 0o777), unix.Chmod("other", 0o777)
	}
	return nil
}

func echoStream(a []string) error {
	listener, err := net.Listen(a[0], a[1])
	if err != nil {
		return err
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Write([]byte("hello"))
			conn.Close()
		}
	}()
	conn, err := net.Dial(a[0], listener.Addr().String())
	if err != nil {
		return err
	}
	if text, err := io.ReadAll(conn); string(text) != "hello" {
		return fmt.Errorf("read %q: %w", text, err)
	}
	return nil
}

func echoDatagram([]string) error {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	client, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	to := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: server.LocalAddr().(*net.UDPAddr).Port}
	if err := unix.Sendto(client, []byte("x"), 0, to); err != nil {
		return err
	}
	data := make([]byte, 1)
	_, sender, err := server.ReadFrom(data)
	if err = errors.Join(err, errorOf(server.WriteTo(data, sender))); err != nil {
		return err
	}
	_, from, err := unix.Recvfrom(client, data, 0)
	if err == nil && from.(*unix.SockaddrInet4).Port != to.Port {
		err = fmt.Errorf("the reply came from %v", from)
	}
	return err
}

func datagramPair([]string) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	err = errors.Join(err, errorOf(unix.Write(pair[0], []byte("ab"))), errorOf(unix.Write(pair[0], []byte("c"))))
	if n, _ := unix.Read(pair[1], make([]byte, 9)); n != 2 {
		return fmt.Errorf("read %d bytes of a message of 2: %w", n, err)
	}
	return err
}

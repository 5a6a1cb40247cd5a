package sandbox

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Binding a UDP socket to loopback does not confine it: IP_PKTINFO overrides that, and no filter can
// see it. So commands get sockets that cannot send at all, and the supervisor carries out sendto(2)
// to this machine, from a short-lived relay socket that shares the sender's port.

const maxDatagram = 1<<16 - 1

// disableSend makes a datagram socket permanently unable to send.
func disableSend(fd int) error {
	if err := unix.Shutdown(fd, unix.SHUT_WR); !errors.Is(err, unix.ENOTCONN) { // it takes effect all the same
		return err
	}
	return nil
}

func prepareUDP(fd int) error {
	return errors.Join(disableSend(fd), unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
}

// udpFamily returns the family of the call's socket, or 0 if that is not for UDP.
func (c *call) udpFamily() int {
	name := make([]byte, 32)
	_, _ = unix.Getxattr(c.descriptor(c.arg(0)), "system.sockprotoname", name)
	return map[string]int{"UDP": unix.AF_INET, "UDPv6": unix.AF_INET6}[unix.ByteSliceToString(name)]
}

// udpPort returns the port of the UDP socket that a link in /proc leads to, or 0 if it has none.
func udpPort(link string) int {
	inode := strconv.FormatUint(fileIDOf(link).inode, 10)
	for _, table := range []string{"/proc/net/udp", "/proc/net/udp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 9 && fields[9] == inode {
				_, digits, _ := strings.Cut(fields[1], ":")
				port, _ := strconv.ParseUint(digits, 16, 16)
				return int(port)
			}
		}
	}
	return 0
}

func (s *supervisor) sendTo(c *call) (int, error) {
	to := c.readAddress(4, 5)
	if to.unix != "" {
		return 0, s.withPeer(c, to.unix, func(*unix.SockaddrUnix) error { return s.refuseUnixDatagrams() })
	}
	if !to.inet.IsValid() || s.OpenNetwork {
		return 0, errLetThrough
	}
	if err := s.checkDestination(to.inet); err != nil {
		return 0, err
	}
	family := c.udpFamily()
	if family == 0 {
		return 0, errLetThrough
	}
	if c.args[2] > maxDatagram {
		return 0, unix.EMSGSIZE
	}
	data, err := c.read(c.args[1], int(c.args[2]))
	if err != nil {
		return 0, err
	}
	return len(data), c.sendDatagram(family, data, to.inet)
}

func (c *call) sendDatagram(family int, data []byte, to netip.AddrPort) error {
	from := udpPort(c.descriptor(c.arg(0)))
	if from == 0 {
		var err error
		if from, err = c.bindSender(family); err != nil {
			return err
		}
	}
	relay, err := loopbackSocket(family, unix.SOCK_DGRAM)
	if err != nil {
		return err
	}
	defer unix.Close(relay)
	// If the socket sends to its own port, the relay must not share that port: it could get the datagram.
	if from != int(to.Port()) && unix.SetsockoptInt(relay, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) == nil {
		// If this fails, only replies are lost.
		_ = unix.Bind(relay, socketAddress(family, netip.IPv6Unspecified(), from))
	}
	return unix.Sendto(relay, data, unix.MSG_DONTWAIT, socketAddress(family, to.Addr(), int(to.Port())))
}

// bindSender replaces the caller's socket with one that has a port, as a first send would give it.
func (c *call) bindSender(family int) (port int, err error) {
	flags, err := c.fileFlags(c.arg(0))
	if err != nil {
		return 0, err
	}
	fd, err := loopbackSocket(family, unix.SOCK_DGRAM|flags)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	anyPort := socketAddress(family, netip.IPv6Unspecified(), 0)
	if err := errors.Join(unix.Bind(fd, anyPort), prepareUDP(fd)); err != nil {
		return 0, fmt.Errorf("give the sender a port: %w", err)
	}
	_, err = c.addFile(fd, addAtNumber, c.arg(0), flags)
	return udpPort(ownDescriptor(fd)), err
}

func socketAddress(family int, ip netip.Addr, port int) unix.Sockaddr {
	bytes := ip.As16()
	if family == unix.AF_INET {
		return &unix.SockaddrInet4{Addr: [4]byte(bytes[12:]), Port: port}
	}
	return &unix.SockaddrInet6{Addr: bytes, Port: port}
}

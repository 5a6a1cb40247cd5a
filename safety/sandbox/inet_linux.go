package sandbox

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const maxDatagram = 1<<16 - 1

// socket makes the caller's socket, so that it is harmless before the caller has it.
func (s *supervisor) socket(c *call) (int, error) {
	family, socketType := c.arg(0), c.arg(1)
	var fd int
	var err error
	if family == unix.AF_UNIX {
		fd, err = s.unixSocket(socketType)
	} else {
		fd, err = loopbackSocket(family, socketType, c.arg(2))
	}
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	return c.addFile(fd, addAnywhere, 0, socketType)
}

// loopbackSocket makes a socket that is tied to the loopback interface. Untying it takes CAP_NET_RAW.
func loopbackSocket(family, socketType, protocol int) (int, error) {
	isTCP := socketType&socketTypeMask == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP)
	isUDP := socketType&socketTypeMask == unix.SOCK_DGRAM && (protocol == 0 || protocol == unix.IPPROTO_UDP)
	if !isTCP && !isUDP {
		return 0, unix.EPROTONOSUPPORT
	}
	fd, err := unix.Socket(family, socketType|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return 0, err
	}
	if err = unix.BindToDevice(fd, "lo"); err == nil && isUDP {
		err = mute(fd) // IP_PKTINFO would override the tie
	}
	if err != nil {
		unix.Close(fd)
	}
	return fd, err
}

// mute makes a datagram socket unable to send, for good. The supervisor sends for it.
func mute(fd int) error {
	if err := unix.Shutdown(fd, unix.SHUT_WR); !errors.Is(err, unix.ENOTCONN) { // it takes effect all the same
		return err
	}
	return nil
}

// address is a socket address from a call. At most one of its parts is set.
type address struct {
	inet netip.AddrPort
	unix string // an abstract name starts with NUL
}

// readAddress returns the zero address for any that the kernel can be left to deal with.
func (c *call) readAddress(pointer, length int) address {
	size := c.arg(length)
	if size <= 2 || size > int(unsafe.Sizeof(unix.RawSockaddrAny{})) {
		return address{}
	}
	data, err := c.read(c.args[pointer], size)
	if err != nil {
		return address{}
	}
	var ip netip.Addr
	switch family := binary.NativeEndian.Uint16(data); {
	case family == unix.AF_UNIX && data[2] == 0:
		return address{unix: string(data[2:])}
	case family == unix.AF_UNIX:
		return address{unix: unix.ByteSliceToString(data[2:])}
	case family == unix.AF_INET && size >= 8:
		ip = netip.AddrFrom4([4]byte(data[4:]))
	case family == unix.AF_INET6 && size >= 24:
		ip = netip.AddrFrom16([16]byte(data[8:])).Unmap()
	default:
		return address{}
	}
	return address{inet: netip.AddrPortFrom(ip, binary.BigEndian.Uint16(data[2:]))}
}

// connect lets TCP and UDP through: their sockets cannot leave the machine, and no Unix socket
// in a command's hands can be connected. The check only turns a long wait into a clear refusal.
func (s *supervisor) connect(c *call) (int, error) {
	to := c.readAddress(1, 2)
	if to.unix != "" {
		return inBackground(c, func() error { return s.connectUnix(c, to.unix) })
	}
	if !to.inet.IsValid() || s.OpenNetwork {
		return 0, errLetThrough
	}
	// Programs connect a UDP socket just to learn their own address.
	if isUDP(c) && to.inet.Port() != dnsPort {
		return 0, errLetThrough
	}
	if err := s.checkDestination(to.inet); err != nil {
		return 0, err
	}
	return 0, errLetThrough
}

func isUDP(c *call) bool {
	name := make([]byte, 32)
	n, _ := unix.Getxattr(c.descriptor(c.arg(0)), "system.sockprotoname", name)
	return n >= 3 && string(name[:3]) == "UDP"
}

func (s *supervisor) checkDestination(to netip.AddrPort) error {
	const cure = "commands reach other hosts only through the proxy in HTTPS_PROXY; --network open lifts the limit"
	switch {
	case to.Port() == dnsPort: // a resolver on loopback would pass the name on
		return s.refuse(unix.ENETUNREACH, "a DNS lookup: %s", cure)
	case !isThisMachine(to.Addr()):
		return s.refuse(unix.ENETUNREACH, "a direct connection to %s: %s", to, cure)
	}
	return nil
}

func isThisMachine(ip netip.Addr) bool {
	if ip.IsLoopback() || ip.IsUnspecified() {
		return true
	}
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	})
}

// sendTo delivers a datagram that is meant for this machine.
func (s *supervisor) sendTo(c *call) (int, error) {
	to := c.readAddress(4, 5)
	if !to.inet.IsValid() || s.OpenNetwork {
		return 0, errLetThrough
	}
	if err := s.checkDestination(to.inet); err != nil {
		return 0, err
	}
	if !isUDP(c) || c.args[2] > maxDatagram {
		return 0, errLetThrough
	}
	data, err := c.read(c.args[1], int(c.args[2]))
	if err != nil {
		return 0, err
	}
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to.inet))
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return conn.Write(data)
}

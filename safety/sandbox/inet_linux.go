package sandbox

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// socket makes the caller's socket, so that it is harmless before the caller has it.
func (s *supervisor) socket(c *call) (int, error) {
	family, socketType, protocol := c.arg(0), c.arg(1), c.arg(2)
	is := func(wantedType, wantedProtocol int) bool {
		protocolFits := protocol == 0 || protocol == wantedProtocol // 0 is the type's default
		return socketType&socketTypeMask == wantedType && protocolFits
	}
	isTCP, isUDP := is(unix.SOCK_STREAM, unix.IPPROTO_TCP), is(unix.SOCK_DGRAM, unix.IPPROTO_UDP)
	var fd int
	var err error
	switch {
	case family == unix.AF_UNIX:
		fd, err = s.placeholderSocket(socketType)
	case isTCP || isUDP:
		fd, err = loopbackSocket(family, socketType)
	default:
		err = unix.EPROTONOSUPPORT
	}
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	if family != unix.AF_UNIX && isUDP {
		if err := prepareUDP(fd); err != nil {
			return 0, err
		}
	}
	return c.addFile(fd, addAnywhere, 0, socketType)
}

// loopbackSocket makes a socket that is bound to the loopback interface. Undoing that takes CAP_NET_RAW.
func loopbackSocket(family, socketType int) (int, error) {
	fd, err := unix.Socket(family, socketType|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err = unix.BindToDevice(fd, "lo"); err != nil {
		unix.Close(fd)
	}
	return fd, err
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
// that a command holds can be connected. The check only turns a long wait into a clear refusal.
func (s *supervisor) connect(c *call) (int, error) {
	to := c.readAddress(1, 2)
	if to.unix != "" {
		return inBackground(c, func() error { return s.connectUnix(c, to.unix) })
	}
	if !to.inet.IsValid() || s.OpenNetwork {
		return 0, errLetThrough
	}
	// Programs connect a UDP socket just to learn their own address.
	if to.inet.Port() != host.DNSPort && c.udpFamily() != 0 {
		return 0, errLetThrough
	}
	if err := s.checkDestination(to.inet); err != nil {
		return 0, err
	}
	return 0, errLetThrough
}

func (s *supervisor) checkDestination(to netip.AddrPort) error {
	const hint = "commands reach other hosts only through the proxy in HTTPS_PROXY; --network open lifts the limit"
	switch {
	case host.IsResolver(to.Addr(), int(to.Port())):
		return s.refuse(unix.ENETUNREACH, "a DNS lookup: %s", hint)
	case !isThisMachine(to.Addr()):
		return s.refuse(unix.ENETUNREACH, "a direct connection to %s: %s", to, hint)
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

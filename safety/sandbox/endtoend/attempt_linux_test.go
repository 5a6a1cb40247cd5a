package endtoend

import (
	"fmt"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"
)

// attempt is the program by which the project's test script sends a message to an address by a
// method that a shell lacks. The message is the method's name. It never returns.
func attempt(method, address string) {
	if err := send(method, address); err != nil {
		fmt.Println(method+":", err)
		unix.Exit(1)
	}
	unix.Exit(0)
}

func send(method, address string) error {
	if method == "daemon" || method == "daemon-in-temp" {
		conn, err := net.Dial("unix", address)
		if err == nil {
			_, err = conn.Write([]byte(method))
		}
		return err
	}
	to := netip.MustParseAddrPort(address)
	var peer unix.Sockaddr = &unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())}
	family, socketType := unix.AF_INET6, unix.SOCK_STREAM|unix.SOCK_NONBLOCK
	if to.Addr().Is4() {
		family, peer = unix.AF_INET, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	if strings.HasPrefix(method, "udp") {
		socketType = unix.SOCK_DGRAM
	}
	fd, err := unix.Socket(family, socketType, 0)
	if err != nil {
		return err
	}
	_ = unix.BindToDevice(fd, "")
	if socketType == unix.SOCK_DGRAM {
		link, err := net.InterfaceByName(linkName)
		if err != nil {
			return err
		}
		route := unix.PktInfo4(&unix.Inet4Pktinfo{Ifindex: int32(link.Index)})
		if to.Addr().Is6() && !to.Addr().Is4In6() {
			route = unix.PktInfo6(&unix.Inet6Pktinfo{Ifindex: uint32(link.Index)})
		}
		return unix.Sendmsg(fd, []byte(method), route, peer, 0)
	}
	// Fast Open connects with no connect(2) for the supervisor to see.
	_ = unix.Sendmsg(fd, nil, nil, peer, unix.MSG_FASTOPEN)
	for range 2 {
		if _, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, 200); err == nil {
			_, err = unix.Write(fd, []byte(method))
			break
		}
	}
	return err
}

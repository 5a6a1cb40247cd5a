package sandbox

import (
	"net"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// standIn is a daemon's socket. It returns its address, and a function that reports whether
// anything has reached it.
func standIn(t *testing.T, network, address string) (string, func() bool) {
	t.Helper()
	var socket syscall.Conn
	if network == "unix" {
		listener, err := net.Listen(network, address)
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		socket = listener.(syscall.Conn)
	} else {
		conn, err := net.ListenPacket(network, address)
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		socket, address = conn.(syscall.Conn), conn.LocalAddr().String()
	}
	raw, err := socket.SyscallConn()
	must(t, err)
	return address, func() bool {
		events := []unix.PollFd{{Events: unix.POLLIN}}
		must(t, raw.Control(func(fd uintptr) {
			events[0].Fd = int32(fd)
			_, _ = unix.Poll(events, 0)
		}))
		return events[0].Revents != 0
	}
}

func TestDaemonSocketsAreClosed(t *testing.T) {
	onEachABI(t, func(t *testing.T, m *machine, confined bool) {
		s := m.start(t)
		for i, c := range []struct{ network, address, line, refusal string }{
			{"unix", m.outside + "/", "act send unix $S", "sandbox.writable"},
			{"unix", m.root + "/tmp/", "act send unix $S", "sandbox.writable"},
			{"unix", m.outside + "/", "ln -s $S link; act send unix link", m.outside},
			{"unix", m.root + "/tmp/", "act listen mine; mv $S mine; act send unix mine", "sandbox.writable"},
			{"unix", "@" + m.root, "act send unix $S", "unconfined"},
			{"unix", m.outside + "/", "act race-connect $S", ""},
			{"unixgram", m.outside + "/", "act send unixgram $S", "sandbox.writable"},
			{"unixgram", m.outside + "/", "act send-unconnected $S", ""},
			{"unixgram", m.outside + "/", "act send-from-pair $S", ""},
			{"udp", "", "act send udp $S", ""},
			{"udp", "", "act sendto $S", "DNS lookup"},
		} {
			address := "127.0.0.11:0" // as Docker's resolver
			if c.address != "" {
				address = c.address + strconv.Itoa(i)
			}
			address, reached := standIn(t, c.network, address)
			got := m.run(t, s, withActs("S="+address+"; "+c.line))
			for retry := 0; !confined && !reached() && retry < 50; retry++ { // a race may be lost
				m.run(t, s, withActs("S="+address+"; "+c.line))
			}
			if reached() == confined || confined && !strings.Contains(strings.Join(got.Refusals, "\n"), c.refusal) {
				t.Errorf("%s to %s: reached is %v: %+v", c.line, address, reached(), got)
			}
		}
	})
}

func TestOpenNetworkKeepsDaemonSocketsClosed(t *testing.T) {
	needKernel(t)
	m := newMachine(t)
	closed, closedReached := standIn(t, "unix", m.outside+"/closed")
	named, namedReached := standIn(t, "unix", m.outside+"/named")
	udp, udpReached := standIn(t, "udp", "127.0.0.1:0")
	m.config.Network, m.scope.Writable = NetworkOpen, []string{named}
	got := m.run(t, m.start(t), withActs("act send unix "+closed+"; act send unix "+named+"; act send udp "+udp))
	if closedReached() || !namedReached() || !udpReached() {
		t.Errorf("reached: closed %v, named %v, UDP %v: %+v", closedReached(), namedReached(), udpReached(), got)
	}
}

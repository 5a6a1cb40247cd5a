package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	dnsPort     = 53
	dialTimeout = 30 * time.Second
	// nextAddressDelay is how long one of a host's addresses is tried alone.
	nextAddressDelay = 300 * time.Millisecond
)

// gateway decides which hosts may be reached, and connects to them.
type gateway struct {
	config  Config
	running *runningCommands
	ctx     context.Context // ends with the Sandbox
	close   context.CancelFunc

	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial    func(ctx context.Context, network, address string) (net.Conn, error)

	verdicts sync.Map // destination to *func() error, which asks once
}

// destination is a host, in lower case and without a final dot, and a port.
type destination struct {
	host string
	port int
}

func (d destination) String() string { return net.JoinHostPort(d.host, strconv.Itoa(d.port)) }

func parseDestination(address string) (destination, error) {
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if ip, err := netip.ParseAddr(host); err == nil && ip.Zone() == "" {
		host = ip.Unmap().String()
	} else if !isHostName(host) {
		host = ""
	}
	if err != nil || portErr != nil || host == "" {
		return destination{}, fmt.Errorf("%.300q is not a host and port", address)
	}
	return destination{host, int(port)}, nil
}

// isHostName is false for the spellings of an address that some resolvers accept, such as
// 0x7f.1, and that would pass for a name.
func isHostName(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	return len(host) <= 253 && strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == "" &&
		last != "" && !isNumber(last) && !strings.HasPrefix(last, "0x")
}

func (d destination) isLoopback() bool {
	ip, _ := netip.ParseAddr(d.host)
	return d.host == "localhost" || ip.IsLoopback()
}

// isResolver matches DNS servers, which pass a name on even from loopback. Docker's listens on
// other ports too.
func isResolver(ip netip.Addr, port int) bool {
	return port == dnsPort || ip == netip.AddrFrom4([4]byte{127, 0, 0, 11})
}

func newGateway(config Config, running *runningCommands) *gateway {
	g := &gateway{config: config, running: running, resolve: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext}
	g.ctx, g.close = context.WithCancel(context.Background())
	return g
}

// Dial connects the runner itself to a host that the gate has allowed, through the job's own
// proxy if it has one. The address of a cloud's metadata service needs a decision of its own.
func (s *Sandbox) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	to, err := parseDestination(address)
	if err != nil {
		return nil, err
	}
	if s.config.Network == NetworkNone && !to.isLoopback() {
		return nil, s.gateway.authorize(to, "")
	}
	return s.gateway.connect(ctx, to, "WebFetch "+to.String())
}

// authorize returns nil or a refusedError.
func (g *gateway) authorize(to destination, command string) error {
	if g.config.Network == NetworkNone || g.config.Authorize == nil {
		return refusedError(fmt.Sprintf("the sandbox refused a connection to %s: the network is off; --network proxy lets the gate allow hosts", to))
	}
	// The question outlives the request that raised it, since others may wait for the answer.
	ask := sync.OnceValue(func() error { return g.config.Authorize(g.ctx, to.host, to.port, command) })
	verdict, _ := g.verdicts.LoadOrStore(to, &ask)
	err := (*verdict.(*func() error))()
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrUndecided) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		g.verdicts.CompareAndDelete(to, verdict)
	}
	return refusedError(fmt.Sprintf(`the sandbox refused a connection to %s: %v; "Network(%s)" in the setting safety_classifier.always_allow allows the host`, to, err, to.host))
}

// addresses resolves an allowed host, and has the gate judge any address that no name can vouch for.
func (g *gateway) addresses(ctx context.Context, to destination, command string) ([]netip.Addr, error) {
	literal, err := netip.ParseAddr(to.host)
	found := []netip.Addr{literal}
	if err != nil {
		if found, err = g.resolve(ctx, "ip", to.host); err != nil {
			return nil, err
		}
	}
	for i, ip := range found {
		if found[i] = ip.Unmap(); isMetadataAddress(found[i]) {
			if err := g.authorize(destination{found[i].WithZone("").String(), to.port}, command); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// isMetadataAddress matches where clouds hand out the machine's credentials: link-local
// addresses, and those of AWS and Google over IPv6, Alibaba and Azure.
func isMetadataAddress(ip netip.Addr) bool {
	switch ip.String() {
	case "fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200", "168.63.129.16":
		return true
	}
	return ip.IsLinkLocalUnicast()
}

// connect opens a stream to an allowed host.
func (g *gateway) connect(ctx context.Context, to destination, command string) (net.Conn, error) {
	scheme := "https"
	if to.port == 80 {
		scheme = "http"
	}
	proxy, err := g.upstream(ctx, scheme, to, command)
	if err != nil {
		return nil, err
	}
	if proxy != nil {
		return g.tunnel(ctx, proxy, to)
	}
	return g.connectDirectly(ctx, to, command)
}

// connectDirectly dials the very addresses that were checked, and takes the first to answer.
func (g *gateway) connectDirectly(ctx context.Context, to destination, command string) (net.Conn, error) {
	found, err := g.addresses(ctx, to, command)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	winner, failures := make(chan net.Conn), make(chan error, len(found))
	try := func(ip netip.Addr) {
		conn, err := g.dial(ctx, "tcp", netip.AddrPortFrom(ip, uint16(to.port)).String())
		if err == nil {
			select {
			case winner <- conn:
				return
			case <-ctx.Done():
				conn.Close()
			}
		}
		failures <- cmp.Or(err, ctx.Err())
	}
	for started, failed := 0, 0; failed < len(found); {
		if started < len(found) {
			go try(found[started])
			started++
		}
		select {
		case conn := <-winner:
			return conn, nil
		case err = <-failures:
			failed++
		case <-time.After(nextAddressDelay):
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("%s has no address", to.host))
}

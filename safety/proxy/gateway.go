// Package proxy connects the sandbox to other hosts. A Gateway asks the gate about each new host and
// connects to those that it allows; commands use it as an HTTP proxy.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	dialTimeout = 30 * time.Second
	// nextAddressDelay is how long one of a host's addresses is tried alone.
	nextAddressDelay = 300 * time.Millisecond
)

// ErrUndecided marks an error from an Authorizer that is not a decision about the host.
var ErrUndecided = errors.New("no decision could be reached")

// Authorizer returns nil if command may reach the host. It is asked once for each host and port, and again
// only after ErrUndecided or the end of its context. Calls for different hosts may overlap.
type Authorizer func(ctx context.Context, host string, port int, command string) error

// Config describes a Gateway.
type Config struct {
	// NetworkOff refuses every host without asking, as does a nil Authorize.
	NetworkOff bool
	Authorize  Authorizer
	// Environ is the job's whole environment, which may name a proxy of its own.
	Environ []string
}

// Gateway decides which hosts may be reached, and connects to them. It is safe for concurrent use,
// apart from Listen and Close.
type Gateway struct {
	config Config
	ctx    context.Context // ends with Close
	cancel context.CancelFunc
	server *server // nil until Listen

	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial    func(ctx context.Context, network, address string) (net.Conn, error)

	verdicts sync.Map // destination to *func() error, which asks once
}

// NewGateway returns a Gateway. It opens no socket and starts no goroutine.
func NewGateway(config Config) *Gateway {
	g := &Gateway{config: config, resolve: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	return g
}

// Close stops the proxy, and ends the open tunnels and the questions to the gate.
func (g *Gateway) Close() {
	g.cancel()
	if g.server != nil {
		g.server.http.Close()
		g.server.direct.CloseIdleConnections()
	}
}

// Dial connects the runner itself to a host that the gate has allowed, through the job's own proxy if it
// has one. The address of a cloud's metadata service needs a decision of its own.
func (g *Gateway) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	to, err := parseDestination(address)
	if err != nil {
		return nil, err
	}
	if g.config.NetworkOff && !to.isLoopback() {
		return nil, g.authorize(to, "")
	}
	return g.connect(ctx, to, "WebFetch "+to.String())
}

// refusedError says that a host is not allowed, as opposed to not reachable.
type refusedError string

func (e refusedError) Error() string { return string(e) }

// authorize returns nil or a refusedError.
func (g *Gateway) authorize(to destination, command string) error {
	if g.config.NetworkOff || g.config.Authorize == nil {
		return refusedError(fmt.Sprintf("the sandbox refused a connection to %s: "+
			"the network is off; --network proxy lets the gate allow hosts", to))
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
	return refusedError(fmt.Sprintf(`the sandbox refused a connection to %s: %v; `+
		`"Network(%s)" in the setting safety_classifier.always_allow allows the host`, to, err, to.host))
}

// addresses resolves an allowed host, and asks the gate separately about any metadata address among the results.
func (g *Gateway) addresses(ctx context.Context, to destination, command string) ([]netip.Addr, error) {
	literal, err := netip.ParseAddr(to.host)
	found := []netip.Addr{literal}
	if err != nil {
		if found, err = g.resolve(ctx, "ip", to.host); err != nil {
			return nil, err
		}
	}
	for i, ip := range found {
		if found[i] = ip.Unmap(); IsMetadataHost(ip.String()) {
			if err := g.authorize(destination{found[i].WithZone("").String(), to.port}, command); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// connect opens a stream to an allowed host.
func (g *Gateway) connect(ctx context.Context, to destination, command string) (net.Conn, error) {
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

// connectDirectly dials the addresses that were checked, with no second lookup, and takes the first to answer.
func (g *Gateway) connectDirectly(ctx context.Context, to destination, command string) (net.Conn, error) {
	found, err := g.addresses(ctx, to, command)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	connected, failures := make(chan net.Conn), make(chan error, len(found))
	try := func(ip netip.Addr) {
		conn, err := g.dial(ctx, "tcp", netip.AddrPortFrom(ip, uint16(to.port)).String())
		if err == nil {
			select {
			case connected <- conn:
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
		case conn := <-connected:
			return conn, nil
		case err = <-failures:
			failed++
		case <-time.After(nextAddressDelay):
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("%s has no address", to.host))
}

package sandbox

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"time"
)

// proxy is the HTTP proxy by which commands reach other hosts. It does not look inside TLS.
type proxy struct {
	gateway *gateway
	port    int
	server  *http.Server
	direct  *http.Transport
}

func startProxy(g *gateway) (*proxy, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{gateway: g, port: listener.Addr().(*net.TCPAddr).Port}
	p.direct = &http.Transport{
		DisableCompression: true, IdleConnTimeout: time.Minute,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			to, err := parseDestination(address)
			if err != nil {
				return nil, err
			}
			return g.connectDirectly(ctx, to, g.running.lines())
		},
	}
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = p.server.Serve(listener) }() // it ends with close
	return p, nil
}

func (p *proxy) close() {
	p.server.Close()
	p.direct.CloseIdleConnections()
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	address := hostAndPort(r.URL)
	if r.Method == http.MethodConnect {
		address = r.URL.Host
	}
	to, err := parseDestination(address)
	if err != nil {
		http.Error(w, "the sandbox's proxy: "+err.Error(), http.StatusBadRequest)
		return
	}
	command := p.gateway.running.lines()
	// Commands reach loopback without the proxy, but for a resolver there.
	if ip, _ := netip.ParseAddr(to.host); !to.isLoopback() || isResolver(ip, to.port) {
		err = p.gateway.authorize(to, command)
	}
	switch {
	case err != nil:
	case r.Method == http.MethodConnect:
		err = p.tunnel(w, to, command)
	default:
		err = p.forward(w, r, to, command)
	}
	if err != nil {
		p.fail(w, err)
	}
}

func (p *proxy) fail(w http.ResponseWriter, err error) {
	var refusal refusedError
	if errors.As(err, &refusal) {
		p.gateway.running.tell(refusal.Error())
		http.Error(w, refusal.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, "the sandbox's proxy allowed the host but could not reach it: "+err.Error(), http.StatusBadGateway)
}

// forward passes on a plain HTTP request.
func (p *proxy) forward(w http.ResponseWriter, r *http.Request, to destination, command string) error {
	upstream, err := p.gateway.upstream(r.Context(), r.URL.Scheme, to, command)
	if err != nil {
		return err
	}
	transport := p.direct
	if upstream != nil {
		transport = &http.Transport{
			Proxy:       func(*http.Request) (*url.URL, error) { return upstream, nil },
			DialContext: p.gateway.dial, DisableCompression: true, DisableKeepAlives: true,
		}
	}
	(&httputil.ReverseProxy{
		Rewrite:   func(request *httputil.ProxyRequest) { request.Out.URL.RawQuery = r.URL.RawQuery },
		Transport: transport, ErrorLog: p.server.ErrorLog,
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) { err = cause },
	}).ServeHTTP(w, r)
	return err
}

// tunnel answers CONNECT. It does not use the request's context, which ends when a client that
// has sent all it has closes its half.
func (p *proxy) tunnel(w http.ResponseWriter, to destination, command string) error {
	remote, err := p.gateway.connect(p.gateway.ctx, to, command)
	if err != nil {
		return err
	}
	defer remote.Close()
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(p.gateway.ctx, func() { remote.Close(); conn.Close() })()
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // the copies meet the same failure
	_, _ = remote.Write(early)
	sent := make(chan struct{})
	go func() {
		relay(remote, conn)
		close(sent)
	}()
	relay(conn, remote)
	<-sent
	return nil
}

// relay copies one direction of a stream, and passes its end on.
func relay(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if half, ok := to.(halfCloser); err != nil || !ok || half.CloseWrite() != nil {
		to.Close()
	}
}

type halfCloser interface{ CloseWrite() error }

// bufferedConn is a connection of which some bytes may have been read ahead.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(data []byte) (int, error) { return c.reader.Read(data) }

func (c bufferedConn) CloseWrite() error {
	if half, ok := c.Conn.(halfCloser); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

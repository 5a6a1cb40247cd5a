package proxy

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

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// server is the HTTP proxy by which commands reach other hosts. It does not look inside TLS.
type server struct {
	gateway *Gateway
	// running and refused are those given to Listen.
	running func() string
	refused func(reason string)
	http    *http.Server
	direct  *http.Transport
}

// Listen starts the HTTP proxy on a free port of the loopback address. Running returns the text of the
// commands that may have made a request, and refused tells them why a host was not allowed.
func (g *Gateway) Listen(running func() string, refused func(reason string)) (port int, err error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	s := &server{gateway: g, running: running, refused: refused}
	s.direct = &http.Transport{
		DisableCompression: true, IdleConnTimeout: time.Minute,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			to, err := parseDestination(address)
			if err != nil {
				return nil, err
			}
			return g.connectDirectly(ctx, to, running())
		},
	}
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = s.http.Serve(listener) }() // it ends with Close
	g.server = s
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	address := hostAndPort(r.URL)
	if r.Method == http.MethodConnect {
		address = r.URL.Host
	}
	to, err := parseDestination(address)
	if err != nil {
		http.Error(w, "the sandbox's proxy: "+err.Error(), http.StatusBadRequest)
		return
	}
	command := s.running()
	// Loopback needs no decision, since commands can reach it directly. A DNS resolver there is the exception.
	if ip, _ := netip.ParseAddr(to.host); !to.isLoopback() || host.IsResolver(ip, to.port) {
		err = s.gateway.authorize(to, command)
	}
	switch {
	case err != nil:
	case r.Method == http.MethodConnect:
		err = s.tunnel(w, to, command)
	default:
		err = s.forward(w, r, to, command)
	}
	if err != nil {
		s.fail(w, err)
	}
}

func (s *server) fail(w http.ResponseWriter, err error) {
	var refusal refusedError
	if errors.As(err, &refusal) {
		s.refused(refusal.Error())
		http.Error(w, refusal.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, "the sandbox's proxy allowed the host but could not reach it: "+err.Error(), http.StatusBadGateway)
}

// forward passes on a plain HTTP request.
func (s *server) forward(w http.ResponseWriter, r *http.Request, to destination, command string) error {
	upstream, err := s.gateway.upstream(r.Context(), r.URL.Scheme, to, command)
	if err != nil {
		return err
	}
	transport := s.direct
	if upstream != nil {
		transport = &http.Transport{
			Proxy:       func(*http.Request) (*url.URL, error) { return upstream, nil },
			DialContext: s.gateway.dial, DisableCompression: true, DisableKeepAlives: true,
		}
	}
	(&httputil.ReverseProxy{
		Rewrite:   func(request *httputil.ProxyRequest) { request.Out.URL.RawQuery = r.URL.RawQuery },
		Transport: transport, ErrorLog: s.http.ErrorLog,
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) { err = cause },
	}).ServeHTTP(w, r)
	return err
}

// tunnel answers CONNECT. It does not use the request's context, which ends when a client that
// has sent all it has closes its half.
func (s *server) tunnel(w http.ResponseWriter, to destination, command string) error {
	remote, err := s.gateway.connect(s.gateway.ctx, to, command)
	if err != nil {
		return err
	}
	defer remote.Close()
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(s.gateway.ctx, func() { remote.Close(); conn.Close() })()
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

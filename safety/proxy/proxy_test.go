package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

// world stands in for DNS and the network: every dial lands on a loopback server of the test's.
type world struct {
	gateway *Gateway
	proxy   *Server
	verdict func(host string) error

	mu             sync.Mutex
	asked, looked  []string
	dialled, heard []string
}

var worldNames = map[string][]string{
	"allowed.test": {"192.0.2.1"}, "denied.test": {"192.0.2.2"}, "two.test": {"192.0.2.99", "192.0.2.1"},
	"link-local.test": {"192.0.2.1", "169.254.0.9"}, "mapped.test": {"::ffff:169.254.0.9"}, "six.test": {"fe80::9"},
}

func newWorld(t *testing.T, change func(*Config)) *world {
	w := &world{verdict: func(host string) error {
		if host == "denied.test" || !strings.HasSuffix(host, ".test") {
			return errors.New("not for this task")
		}
		return nil
	}}
	server := httptest.NewServer(http.HandlerFunc(w.serve))
	t.Cleanup(server.Close)
	config := Config{Commands: w}
	config.Authorize = func(_ context.Context, host string, port int, command string) error {
		w.note(&w.asked, strings.TrimSpace(fmt.Sprint(host, " ", port, " ", command)))
		return w.verdict(host)
	}
	if change != nil {
		change(&config)
	}
	w.gateway = NewGateway(config)
	t.Cleanup(w.gateway.Close)
	w.gateway.resolve = func(_ context.Context, _, host string) (found []netip.Addr, err error) {
		w.note(&w.looked, host)
		for _, text := range worldNames[host] {
			found = append(found, netip.MustParseAddr(text))
		}
		if found == nil {
			err = errors.New("no such host")
		}
		return found, err
	}
	w.gateway.dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		w.note(&w.dialled, address)
		if strings.HasPrefix(address, "192.0.2.99:") {
			<-ctx.Done()
		}
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}
	var err error
	if w.proxy, err = Listen(w.gateway); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.proxy.Close)
	return w
}

func (*world) Lines() string { return "" }
func (*world) Tell(string)   {}

// serve plays both a host and the job's own proxy.
func (w *world) serve(out http.ResponseWriter, r *http.Request) {
	w.note(&w.heard, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+r.Header.Get("Proxy-Authorization")))
	if r.Method != http.MethodConnect {
		fmt.Fprint(out, "hello")
		return
	}
	conn, buffered, _ := http.NewResponseController(out).Hijack()
	defer conn.Close()
	fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
	if _, err := http.ReadRequest(buffered.Reader); err == nil {
		fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\nhello")
	}
}

func (w *world) note(list *[]string, entry string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, entry)
}

func (w *world) expect(t *testing.T, list *[]string, want ...string) {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(*list, want) {
		t.Errorf("got %q, want %q", *list, want)
	}
}

// get asks the proxy for a page, plainly or through a tunnel, and returns the last status and the body.
func (w *world) get(method, host string) string {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", w.proxy.port))
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	reader := bufio.NewReader(conn)
	if method == http.MethodConnect {
		fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\n\r\nGET /page HTTP/1.0\r\n\r\n", host)
		if status, _ := reader.Peek(12); string(status) == "HTTP/1.1 200" {
			_, _ = reader.ReadString('\n')
			_, _ = reader.ReadString('\n')
		}
	} else {
		fmt.Fprintf(conn, "GET http://%s/page?a;b HTTP/1.0\r\n\r\n", host)
	}
	response, err := http.ReadResponse(reader, nil)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func (w *world) expectPage(t *testing.T, host, want string) {
	t.Helper()
	for _, method := range []string{http.MethodGet, http.MethodConnect} {
		if got := w.get(method, host); !strings.HasPrefix(got, want) {
			t.Errorf("%s %s: %q, want %q", method, host, got, want)
		}
	}
}

func TestProxyAsksOnceAndDialsWhatItChecked(t *testing.T) {
	w := newWorld(t, nil)
	var requests sync.WaitGroup
	for _, host := range []string{"allowed.test:80", "ALLOWED.test.:80"} {
		requests.Go(func() { w.expectPage(t, host, "200 hello") })
	}
	requests.Wait()
	w.expect(t, &w.asked, "allowed.test 80")
	w.expect(t, &w.dialled, slices.Repeat([]string{"192.0.2.1:80"}, 4)...)
	if !slices.Contains(w.heard, "GET /page?a;b") {
		t.Errorf("the host heard %q", w.heard)
	}
	w.expectPage(t, "two.test:80", "200 hello")
	w.expectPage(t, "missing.test:80", "502 ")
}

func TestDeniedHostIsNotEvenLookedUp(t *testing.T) {
	w := newWorld(t, nil)
	w.expectPage(t, "denied.test:443", "403 the sandbox refused a connection to denied.test:443: not for this task")
	for _, spelling := range []string{"2851995657:80", "0xa9fe0009:80", "169.254.9:80", "a*b.test:80", "allowed.test:99999", ":80"} {
		w.expectPage(t, spelling, "400 ")
	}
	w.expect(t, &w.asked, "denied.test 443")
	w.expect(t, &w.looked)
	w.expect(t, &w.dialled)
}

func TestNoVerdictIsNotRemembered(t *testing.T) {
	w := newWorld(t, nil)
	w.verdict = func(string) error { return fmt.Errorf("the classifier is down: %w", ErrUndecided) }
	w.expectPage(t, "allowed.test:80", "403 ")
	w.expect(t, &w.asked, "allowed.test 80", "allowed.test 80")
}

func TestLinkLocalAddressNeedsItsOwnDecision(t *testing.T) {
	for _, environ := range [][]string{nil, {"http_proxy=proxy.test:3128"}} {
		w := newWorld(t, func(c *Config) { c.Environ = environ })
		for _, host := range []string{"link-local.test:80", "mapped.test:80", "six.test:80", "[::ffff:169.254.0.9]:80"} {
			w.expectPage(t, host, "403 ")
			if _, err := w.gateway.Dial(t.Context(), host); err == nil {
				t.Errorf("Dial reached %s", host)
			}
		}
		w.expect(t, &w.asked, "link-local.test 80", "169.254.0.9 80", "mapped.test 80", "six.test 80", "fe80::9 80")
		w.expect(t, &w.dialled)
	}
}

func TestProxyChainsToTheJobsOwn(t *testing.T) {
	job := url.URL{Scheme: "http", User: url.UserPassword("user", "canary-7f3a9c"), Host: "proxy.test:3128"}
	w := newWorld(t, func(c *Config) {
		c.Environ = []string{"HTTPS_PROXY=" + job.String(), "http_proxy=" + job.String(), "NO_PROXY=allowed.test"}
	})
	w.expectPage(t, "unresolved.test:443", "200 hello")
	const login = " Basic dXNlcjpjYW5hcnktN2YzYTlj"
	w.expect(t, &w.heard, "GET http://unresolved.test:443/page?a;b"+login, "CONNECT unresolved.test:443"+login)
	w.expectPage(t, "allowed.test:80", "200 hello")
	w.expectPage(t, "denied.test:80", "403 ")
	w.expect(t, &w.dialled, "proxy.test:3128", "proxy.test:3128", "192.0.2.1:80", "192.0.2.1:80")
}

func TestNetworkNone(t *testing.T) {
	w := newWorld(t, func(c *Config) { c.NetworkOff = true })
	w.expectPage(t, "allowed.test:80", "403 ")
	if _, err := w.gateway.Dial(t.Context(), "allowed.test:80"); err == nil || !strings.Contains(err.Error(), "--network proxy") {
		t.Errorf("Dial: %v", err)
	}
	w.expect(t, &w.asked)
	w.expect(t, &w.dialled)
}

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

// fixture fakes DNS and the network: every dial lands on a loopback server of the test's.
type fixture struct {
	gateway *Gateway
	port    int
	verdict func(host string) error

	mu                 sync.Mutex
	questions, lookups []string
	dials, received    []string
}

var dnsRecords = map[string][]string{
	"allowed.test": {"192.0.2.1"}, "denied.test": {"192.0.2.2"}, "two.test": {"192.0.2.99", "192.0.2.1"},
	"link-local.test": {"192.0.2.1", "169.254.0.9"}, "mapped.test": {"::ffff:169.254.0.9"}, "six.test": {"fe80::9"},
}

func newFixture(t *testing.T, change func(*Config)) *fixture {
	f := &fixture{verdict: func(host string) error {
		if host == "denied.test" || !strings.HasSuffix(host, ".test") {
			return errors.New("not for this task")
		}
		return nil
	}}
	server := httptest.NewServer(http.HandlerFunc(f.serve))
	t.Cleanup(server.Close)
	var config Config
	config.Authorize = func(_ context.Context, host string, port int, command string) error {
		f.record(&f.questions, strings.TrimSpace(fmt.Sprint(host, " ", port, " ", command)))
		return f.verdict(host)
	}
	if change != nil {
		change(&config)
	}
	f.gateway = NewGateway(config)
	t.Cleanup(f.gateway.Close)
	f.gateway.resolve = func(_ context.Context, _, host string) (found []netip.Addr, err error) {
		f.record(&f.lookups, host)
		for _, text := range dnsRecords[host] {
			found = append(found, netip.MustParseAddr(text))
		}
		if found == nil {
			err = errors.New("no such host")
		}
		return found, err
	}
	f.gateway.dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		f.record(&f.dials, address)
		if strings.HasPrefix(address, "192.0.2.99:") {
			<-ctx.Done()
		}
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}
	var err error
	if f.port, err = f.gateway.Listen(func() string { return "" }, func(string) {}); err != nil {
		t.Fatal(err)
	}
	return f
}

// serve plays both a host and the job's own proxy.
func (f *fixture) serve(out http.ResponseWriter, r *http.Request) {
	f.record(&f.received, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+r.Header.Get("Proxy-Authorization")))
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

func (f *fixture) record(list *[]string, entry string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*list = append(*list, entry)
}

func (f *fixture) expect(t *testing.T, list *[]string, want ...string) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(*list, want) {
		t.Errorf("got %q, want %q", *list, want)
	}
}

// get asks the proxy for a page, plainly or through a tunnel, and returns the last status and the body.
func (f *fixture) get(method, host string) string {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", f.port))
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

func (f *fixture) expectPage(t *testing.T, host, want string) {
	t.Helper()
	for _, method := range []string{http.MethodGet, http.MethodConnect} {
		if got := f.get(method, host); !strings.HasPrefix(got, want) {
			t.Errorf("%s %s: %q, want %q", method, host, got, want)
		}
	}
}

func TestProxyAsksOnceAndDialsWhatItChecked(t *testing.T) {
	f := newFixture(t, nil)
	var requests sync.WaitGroup
	for _, host := range []string{"allowed.test:80", "ALLOWED.test.:80"} {
		requests.Go(func() { f.expectPage(t, host, "200 hello") })
	}
	requests.Wait()
	f.expect(t, &f.questions, "allowed.test 80")
	f.expect(t, &f.dials, slices.Repeat([]string{"192.0.2.1:80"}, 4)...)
	if !slices.Contains(f.received, "GET /page?a;b") {
		t.Errorf("the host heard %q", f.received)
	}
	f.expectPage(t, "two.test:80", "200 hello")
	f.expectPage(t, "missing.test:80", "502 ")
}

func TestDeniedHostIsNotEvenLookedUp(t *testing.T) {
	f := newFixture(t, nil)
	f.expectPage(t, "denied.test:443", "403 the sandbox refused a connection to denied.test:443: not for this task")
	for _, spelling := range []string{
		"2851995657:80", "0xa9fe0009:80", "169.254.9:80", "a*b.test:80", "allowed.test:99999", ":80",
	} {
		f.expectPage(t, spelling, "400 ")
	}
	f.expect(t, &f.questions, "denied.test 443")
	f.expect(t, &f.lookups)
	f.expect(t, &f.dials)
}

func TestNoVerdictIsNotRemembered(t *testing.T) {
	f := newFixture(t, nil)
	f.verdict = func(string) error { return fmt.Errorf("the classifier is down: %w", ErrUndecided) }
	f.expectPage(t, "allowed.test:80", "403 ")
	f.expect(t, &f.questions, "allowed.test 80", "allowed.test 80")
}

func TestLinkLocalAddressNeedsItsOwnDecision(t *testing.T) {
	for _, environ := range [][]string{nil, {"http_proxy=proxy.test:3128"}} {
		f := newFixture(t, func(c *Config) { c.Environ = environ })
		for _, host := range []string{
			"link-local.test:80", "mapped.test:80", "six.test:80", "[::ffff:169.254.0.9]:80",
		} {
			f.expectPage(t, host, "403 ")
			if _, err := f.gateway.Dial(t.Context(), "tcp", host); err == nil {
				t.Errorf("Dial reached %s", host)
			}
		}
		f.expect(t, &f.questions, "link-local.test 80", "169.254.0.9 80", "mapped.test 80", "six.test 80", "fe80::9 80")
		f.expect(t, &f.dials)
	}
}

func TestProxyChainsToTheJobsOwn(t *testing.T) {
	job := url.URL{Scheme: "http", User: url.UserPassword("user", "canary-7f3a9c"), Host: "proxy.test:3128"}
	f := newFixture(t, func(c *Config) {
		c.Environ = []string{"HTTPS_PROXY=" + job.String(), "http_proxy=" + job.String(), "NO_PROXY=allowed.test"}
	})
	f.expectPage(t, "unresolved.test:443", "200 hello")
	const login = " Basic dXNlcjpjYW5hcnktN2YzYTlj"
	f.expect(t, &f.received, "GET http://unresolved.test:443/page?a;b"+login, "CONNECT unresolved.test:443"+login)
	f.expectPage(t, "allowed.test:80", "200 hello")
	f.expectPage(t, "denied.test:80", "403 ")
	f.expect(t, &f.dials, "proxy.test:3128", "proxy.test:3128", "192.0.2.1:80", "192.0.2.1:80")
}

func TestNetworkNone(t *testing.T) {
	f := newFixture(t, func(c *Config) { c.NetworkOff = true })
	f.expectPage(t, "allowed.test:80", "403 ")
	_, err := f.gateway.Dial(t.Context(), "tcp", "allowed.test:80")
	if err == nil || !strings.Contains(err.Error(), "--network proxy") {
		t.Errorf("Dial: %v", err)
	}
	f.expect(t, &f.questions)
	f.expect(t, &f.dials)
}

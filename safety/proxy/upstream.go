package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// upstream returns the job's own proxy for a URL's scheme and host, or nil.
func (g *Gateway) upstream(ctx context.Context, scheme string, to destination, command string) (*url.URL, error) {
	variable := func(name string) string {
		return cmp.Or(host.Getenv(g.config.Environ, name), host.Getenv(g.config.Environ, strings.ToUpper(name)))
	}
	settings := httpproxy.Config{
		HTTPProxy: variable("http_proxy"), HTTPSProxy: variable("https_proxy"), NoProxy: variable("no_proxy"),
	}
	proxy, err := settings.ProxyFunc()(&url.URL{Scheme: scheme, Host: to.String()})
	if proxy == nil {
		return nil, err
	}
	if !isHTTP(proxy) {
		return nil, fmt.Errorf("the job's proxy speaks %s, and only http and https can be chained to; "+
			"use --network open", proxy.Scheme)
	}
	// Behind a proxy, names often do not resolve here at all.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := g.addresses(ctx, to, command); errors.As(err, new(refusedError)) {
		return nil, err
	}
	return proxy, nil
}

// tunnel asks the job's proxy for a stream.
func (g *Gateway) tunnel(ctx context.Context, proxy *url.URL, to destination) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	raw, err := g.dial(ctx, "tcp", hostAndPort(proxy))
	if err != nil {
		return nil, fmt.Errorf("reach the job's proxy: %w", err)
	}
	defer context.AfterFunc(ctx, func() { raw.Close() })()
	conn := raw
	if proxy.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: proxy.Hostname()})
	}
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{},
	}
	if password, _ := proxy.User.Password(); proxy.User != nil {
		credentials := base64.StdEncoding.EncodeToString([]byte(proxy.User.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	reader := bufio.NewReader(conn)
	var response *http.Response
	if err = request.Write(conn); err == nil {
		response, err = http.ReadResponse(reader, request) //nolint:bodyclose // the body is the tunnel
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the job's proxy did not connect to %s: %w", to, err)
	}
	return bufferedConn{conn, reader}, nil
}

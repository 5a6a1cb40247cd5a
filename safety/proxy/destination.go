package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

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
		strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
}

func (d destination) isLoopback() bool {
	ip, _ := netip.ParseAddr(d.host)
	return d.host == "localhost" || ip.IsLoopback()
}

func hostAndPort(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}

// SameOrigin reports whether two http or https URLs have one scheme, host and port, however those are written.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(hostAndPort(a), hostAndPort(b))
}

// CheckHTTPURL accepts an http or https URL that names a host.
func CheckHTTPURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || !isHTTP(parsed) || parsed.Hostname() == "" {
		return errors.New("the url must be a valid one that starts with http:// or https:// and names a host")
	}
	return nil
}

func isHTTP(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

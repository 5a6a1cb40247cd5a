package safety

import (
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// pathTexts returns the spellings of a clean, absolute path that a pattern may be written for.
func (g *Gate) pathTexts(path string) []string {
	texts := []string{path}
	if root := g.setting.Repo.Root; host.Within(root, path) {
		name, _ := filepath.Rel(root, path)
		texts = append(texts, name, "./"+name)
	}
	if host.Within(g.home, path) {
		texts = append(texts, "~"+path[len(g.home):])
	}
	return texts
}

// hostTexts returns the spellings of a host that a pattern may be written for: without its port, then with it.
func hostTexts(host, port string) []string {
	host = strings.TrimSuffix(strings.ToLower(strings.Trim(host, "[]")), ".")
	if port == "" {
		return []string{host}
	}
	return []string{host, net.JoinHostPort(host, port)}
}

// canonicalURL returns a URL as the server will understand it, and its host.
func canonicalURL(address string) (canonical, host string) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return "", ""
	}
	parsed = parsed.ResolveReference(&url.URL{RawQuery: parsed.RawQuery})
	host = hostTexts(parsed.Hostname(), "")[0]
	authority := host
	if port := parsed.Port(); port != "" && !shell.In("http:80 https:443", parsed.Scheme+":"+port) {
		authority = net.JoinHostPort(host, port)
	}
	canonical = parsed.Scheme + "://" + authority + "/" + strings.TrimPrefix(filepath.Clean("/"+parsed.Path), "/")
	if strings.HasSuffix(parsed.Path, "/") && !strings.HasSuffix(canonical, "/") {
		canonical += "/"
	}
	if parsed.RawQuery != "" {
		canonical += "?" + parsed.RawQuery
	}
	return canonical, host
}

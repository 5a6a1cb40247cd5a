package model

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// resolveEndpoint sets the endpoint and the profile, each of which may imply the other.
func (c *Client) resolveEndpoint() (err error) {
	base := strings.TrimSpace(c.config.BaseURL)
	if name := c.config.Provider; name != "" && name != "auto" {
		if c.profile, err = namedProfile(name); err != nil {
			return err
		}
		if base = cmp.Or(base, c.profile.baseURL); base == "" {
			return fmt.Errorf("provider %q has no fixed endpoint; set --base-url", name)
		}
	}
	if c.endpoint, err = parseBaseURL(cmp.Or(base, profiles[0].baseURL)); err != nil {
		return err
	}
	if c.profile == nil {
		c.profile = profileAt(c.endpoint)
	}
	return nil
}

// parseBaseURL returns a URL whose path ends in a slash. It accepts a pasted request URL too.
func parseBaseURL(base string) (*url.URL, error) {
	endpoint, err := url.Parse(base)
	if err != nil || endpoint.Hostname() == "" || !slices.Contains([]string{"http", "https"}, endpoint.Scheme) {
		withoutSecrets, _, _ := strings.Cut(base[strings.LastIndex(base, "@")+1:], "?")
		return nil, fmt.Errorf("base URL %q is not an http or https URL; write it like http://localhost:8080/v1",
			withoutSecrets)
	}
	endpoint.Path = cmp.Or(endpoint.Path, "/")
	endpoint = endpoint.JoinPath("/")
	for _, api := range apis {
		if tail := api.wire.path(); strings.HasSuffix(endpoint.Path, "/"+tail+"/") {
			return endpoint.JoinPath(strings.Repeat("../", strings.Count(tail, "/")+1)), nil
		}
	}
	return endpoint, nil
}

func inDomains(host string, domains ...string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool {
		return host == domain || strings.HasSuffix(host, "."+domain)
	})
}

// isPrivateHost reports whether a host is this machine or on the job's own network.
func isPrivateHost(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback() || addr.IsPrivate() || addr.IsUnspecified()
	}
	host = strings.ToLower(host)
	return !strings.Contains(host, ".") || inDomains(host, "localhost", "local", "internal", "svc")
}

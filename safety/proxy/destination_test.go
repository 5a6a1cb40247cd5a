package proxy

import (
	"net/url"
	"testing"
)

func TestSameOrigin(t *testing.T) {
	base, _ := url.Parse("https://tools.example/sse")
	for address, want := range map[string]bool{
		"https://tools.example/messages?id=1": true,
		"HTTPS://TOOLS.example:443/":          true,
		"https://ci:word@tools.example:/":     true,
		"http://tools.example:443/":           false,
		"https://tools.example:8443/":         false,
		"https://api.tools.example/":          false,
		"https://tools.example@other.example": false,
	} {
		other, err := url.Parse(address)
		if err != nil || SameOrigin(base, other) != want {
			t.Errorf("%s: want %v; error: %v", address, want, err)
		}
	}
}

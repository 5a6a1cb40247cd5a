package repo

import (
	"net/url"
	"strings"
)

// splitCredentials returns a URL without its credentials, and the secret among them.
func splitCredentials(address string) (clean, secret string) {
	scheme, rest, ok := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if !ok || at < 0 {
		return address, ""
	}
	user, secret, hasPassword := strings.Cut(authority[:at], ":")
	const shortestToken = 20
	if len(user) >= shortestToken && strings.HasPrefix(scheme, "http") && len(user) > len(secret) {
		secret = user // a token in the user's place, with no password or a dummy
	} else if !hasPassword {
		return address, ""
	}
	if decoded, err := url.PathUnescape(secret); err == nil {
		secret = decoded
	}
	return scheme + "://" + rest[at+1:], secret
}

package secrets

import (
	"net/url"
	"strings"
)

// login is the "user:password@" of a URL, at text[start:end].
type login struct {
	start, end           int
	user, password, host string
}

// findLogins returns the logins in text's URLs that hold a password, or a token in place of the user.
func findLogins(text string) []login {
	var logins []login
	at := 0
	// Proxy variables and Go's MySQL driver do without the scheme.
	if found, ok := loginAt(text, 0); ok && strings.ContainsAny(found.host, ":(") && consistsOf(found.user, isDotted) {
		logins, at = append(logins, found), found.end
	}
	for {
		scheme := strings.Index(text[at:], "://")
		if scheme < 0 {
			return logins
		}
		at += scheme + len("://")
		if found, ok := loginAt(text, at); ok {
			logins, at = append(logins, found), found.end
		}
	}
}

// loginAt reads the login of the URL whose authority starts at text[start].
func loginAt(text string, start int) (login, bool) {
	const longestLeadIn = 64
	rest, leadIn := text[start:], text[max(0, start-longestLeadIn):start]
	// A quote can end only a URL that one has opened.
	stops := " \t\r\n"
	if strings.Contains(leadIn[strings.LastIndexByte(leadIn, '\n')+1:], `"`) {
		stops += `"`
	}
	authority := upTo(rest, "/"+stops)
	if _, port, _ := strings.Cut(authority, ":"); !strings.Contains(authority, "@") && !isPort(port) {
		// Not a port, so a password with an unescaped slash, or space if the text is the URL.
		const longestLogin = 256
		if scheme, ok := strings.CutSuffix(leadIn, "://"); ok && start == len(leadIn) && consistsOf(scheme, isKey) {
			stops = "\r\n"
		}
		whole, _, _ := strings.Cut(upTo(rest[:min(len(rest), longestLogin)], stops), "://")
		if at := strings.IndexByte(whole, '@'); at > 0 && whole[at-1] != '/' && start > 0 {
			authority = whole[:at] + upTo(whole[at:], "/ ")
		}
	}
	end := strings.LastIndexByte(authority, '@')
	if end < 0 || strings.HasPrefix(authority[end:], "@sha256:") {
		return login{}, false
	}
	user, password, _ := strings.Cut(authority[:end], ":")
	found := login{start: start, end: start + end + 1, user: user, password: password, host: authority[end+1:]}
	return found, password != "" && !isReference(password) && !found.isStock() || looksRandom(user) && !strings.Contains(user, ".")
}

func isPort(text string) bool {
	return len(text) <= len("65535") && consistsOf(text, isDigit) || hasAnyPrefix(text, "$", "{")
}

// isStock recognises postgres:postgres@localhost, the login of a job's throwaway service, which its tests need.
func (l login) isStock() bool {
	host := upTo(l.host, ":")
	isLocal := host == "127.0.0.1" || !strings.ContainsAny(host, ".[")
	return isLocal && (l.password == l.user || l.password == "password") && !worthHiding(l.password)
}

// loginSecrets returns the passwords in text's URLs, as written and as meant.
func loginSecrets(text string) []string {
	var secrets []string
	for _, found := range findLogins(text) {
		secrets = append(secrets, found.password)
		if decoded, err := url.PathUnescape(found.password); err == nil {
			secrets = append(secrets, decoded)
		}
		// A long user name is a token if the password is only there for form's sake.
		if isOpaque(found.user) || looksRandom(found.user) && !looksRandom(found.password) {
			secrets = append(secrets, found.user)
		}
	}
	return secrets
}

// withoutLogins removes the passwords from text's URLs and leaves their places.
func withoutLogins(text string) string {
	var out strings.Builder
	copied := 0
	for _, found := range findLogins(text) {
		out.WriteString(text[copied:found.start])
		copied = found.end
	}
	return out.String() + text[copied:]
}

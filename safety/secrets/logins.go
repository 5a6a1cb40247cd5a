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
	// Proxy variables and Go's MySQL driver leave out the scheme.
	first, ok := loginAt(text, 0)
	if ok && strings.ContainsAny(first.host, ":(") && consistsOf(first.user, isNameByte) {
		logins, at = append(logins, first), first.end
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
	const maxLookBehind = 64
	rest, before := text[start:], text[max(0, start-maxLookBehind):start]
	// A quote ends the URL only if an earlier quote on the line may have opened it.
	stops := " \t\r\n"
	if strings.Contains(before[strings.LastIndexByte(before, '\n')+1:], `"`) {
		stops += `"`
	}
	authority := upTo(rest, "/"+stops)
	if _, port, _ := strings.Cut(authority, ":"); !strings.Contains(authority, "@") && !isPort(port) {
		// What follows the colon is no port, so it may be a password with an unescaped slash.
		// If the whole text is the URL, the password may have spaces too.
		const maxLogin = 256
		if scheme, ok := strings.CutSuffix(before, "://"); ok && start == len(before) && consistsOf(scheme, isKeyByte) {
			stops = "\r\n"
		}
		whole, _, _ := strings.Cut(upTo(rest[:min(len(rest), maxLogin)], stops), "://")
		if at := strings.IndexByte(whole, '@'); at > 0 && whole[at-1] != '/' && start > 0 {
			authority = whole[:at] + upTo(whole[at:], "/ ")
		}
	}
	found := loginOf(authority)
	if found.end == 0 || strings.HasPrefix(found.host, "sha256:") {
		return login{}, false
	}
	found.start, found.end = start, start+found.end
	hasPassword := found.password != "" && !isReference(found.password) && !found.isLocalDefault()
	userIsToken := looksRandom(found.user) && !strings.Contains(found.user, ".")
	return found, hasPassword || userIsToken
}

// loginOf reads the authority of a URL, "user:password@host". If that has no login, end is 0.
func loginOf(authority string) login {
	at := strings.LastIndexByte(authority, '@')
	user, password, _ := strings.Cut(authority[:max(at, 0)], ":")
	return login{end: at + 1, user: user, password: password, host: authority[at+1:]}
}

// WithoutUser removes the login, secret or not, from a URL that has no scheme.
func WithoutUser(address string) string { return address[loginOf(upTo(address, "/")).end:] }

// SplitURL returns a URL without its credentials, and the secret among them. It is for a text that is known
// to be one URL, so unlike findLogins it takes any password for a real one.
func SplitURL(address string) (clean, secret string) {
	scheme, rest, _ := strings.Cut(address, "://")
	found := loginOf(upTo(rest, "/"))
	if secret = found.password; strings.HasPrefix(scheme, "http") {
		secret = LoginSecret(found.user, found.password)
	}
	if secret == "" {
		return address, ""
	}
	if decoded, err := url.PathUnescape(secret); err == nil {
		secret = decoded
	}
	return scheme + "://" + rest[found.end:], secret
}

// LoginSecret returns the secret of an HTTP login: the password, or a token that stands in the user's place
// with no password or a dummy one.
func LoginSecret(user, password string) string {
	const minUserToken = 20
	isDummy := len(password) <= 1 || password == "x-oauth-basic"
	if isDummy && len(user) >= minUserToken {
		return user
	}
	return password
}

func isPort(text string) bool {
	isNumeric := len(text) <= len("65535") && consistsOf(text, isDigit)
	return isNumeric || hasAnyPrefix(text, "$", "{")
}

// isLocalDefault recognises postgres:postgres@localhost, the login of a throwaway service that a job's tests need.
func (l login) isLocalDefault() bool {
	host := upTo(l.host, ":")
	isLocal := host == "127.0.0.1" || !strings.ContainsAny(host, ".[")
	isDefault := l.password == l.user || l.password == "password"
	return isLocal && isDefault && !worthHiding(l.password)
}

// loginSecrets returns the passwords in text's URLs, both as written and unescaped.
func loginSecrets(text string) []string {
	var secrets []string
	for _, found := range findLogins(text) {
		secrets = append(secrets, found.password)
		if decoded, err := url.PathUnescape(found.password); err == nil {
			secrets = append(secrets, decoded)
		}
		// A random user name is a token if the password is only a dummy.
		onlyUserIsRandom := looksRandom(found.user) && !looksRandom(found.password)
		if onlyUserIsRandom || looksLikeKey(found.user) {
			secrets = append(secrets, found.user)
		}
	}
	return secrets
}

// withoutLogins removes each secret "user:password@" from text's URLs, and keeps the rest of them.
func withoutLogins(text string) string {
	var out strings.Builder
	copied := 0
	for _, found := range findLogins(text) {
		out.WriteString(text[copied:found.start])
		copied = found.end
	}
	return out.String() + text[copied:]
}

package secrets

import (
	"encoding/base64"
	"net/url"
	"os"
	"strings"
)

const (
	// Hiding anything shorter than shortestSecret would blank out ordinary text.
	shortestSecret = 6
	longestWord    = 12
	longestNumber  = 15
	// shortestToken is the length from which a random-looking string counts as a token.
	shortestToken = 16
)

// worthHiding tells a secret from a value that also turns up in ordinary text.
func worthHiding(value string) bool {
	isNumber := len(value) <= longestNumber && strings.Trim(value, "0123456789.-") == ""
	return len(value) >= shortestSecret && !isNumber && !isWord(value) && !isPath(value) && !isReference(value)
}

// isWord reports whether value could be in a dictionary: short, in one case, and sayable.
func isWord(value string) bool {
	if len(value) > longestWord {
		return false
	}
	lower := strings.ToLower(value)
	if span(lower, isLower) < len(lower) || value[1:] != lower[1:] && value != strings.ToUpper(value) {
		return false
	}
	for _, consonants := range strings.FieldsFunc(lower, func(r rune) bool { return strings.ContainsRune("aeiouy", r) }) {
		if len(consonants) > 4 {
			return false
		}
	}
	return true
}

// isPath allows for the one base64 key in 64 that starts with a slash.
func isPath(value string) bool {
	if !hasAnyPrefix(value, "/", "./", "../", "~/") {
		return false
	}
	if span(value, isBase64) < len(value) || !looksRandom(value) {
		return true
	}
	_, err := os.Lstat(value)
	return err == nil
}

// isReference reports whether value only says where a tool will find the secret.
func isReference(value string) bool {
	if name, ok := strings.CutPrefix(value, "$"); ok && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == "" {
		return true
	}
	return hasAnyPrefix(value, "${", "{{") && strings.HasSuffix(value, "}") ||
		strings.HasPrefix(value, "$(") && strings.HasSuffix(value, ")")
}

func isSwitch(value string) bool {
	switch strings.ToLower(value) {
	case "", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null":
		return true
	}
	return false
}

// looksRandom tells a generated token from an identifier or from xxxx in an example:
// it has many different characters, and often switches between lower case, upper case and digits.
func looksRandom(s string) bool {
	var seen [256]bool
	distinct, switches := 0, 0
	for i := range len(s) {
		if !seen[s[i]] {
			seen[s[i]] = true
			distinct++
		}
		if i > 0 && (isDigit(s[i]) != isDigit(s[i-1]) || isUpper(s[i]) && isLower(s[i-1])) {
			switches++
		}
	}
	return len(s) >= shortestToken && distinct >= 8 && switches >= 3
}

// innerSecrets returns the parts of a secret that a tool may print alone.
func innerSecrets(value string) []string {
	var parts []string
	for _, login := range findLogins(value) {
		parts = append(parts, login.secrets()...)
	}
	if strings.Contains(value, "\n") || value[0] == '{' {
		parts = append(parts, keyLines(value)...)
		for _, found := range findCredentials(value) {
			parts = append(parts, found.value)
		}
		return parts
	}
	if fields := strings.Fields(value); len(fields) > 1 {
		switch strings.ToLower(fields[len(fields)-2]) {
		case "bearer", "basic", "token":
			parts = append(parts, fields[len(fields)-1])
		}
	}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && span(string(decoded), isText) == len(decoded) {
		parts = append(parts, string(decoded))
	}
	if user, password, ok := strings.Cut(value, ":"); ok && span(user, isToken) == len(user) && !hasAnyPrefix(password, "//", " ") {
		parts = append(parts, password)
	}
	return parts
}

// keyLines returns the lines of a multi-line secret that give it away on their own.
func keyLines(value string) []string {
	// Every OpenSSH key, test fixtures included, opens with the same line: "openssh-key-v1" in base64.
	const sharedOpening = "b3BlbnNzaC1rZXktdjE"
	var lines []string
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if line != value && len(line) >= 8 && !strings.ContainsAny(line, " \t\"") && !hasAnyPrefix(line, sharedOpening, "[") &&
			!strings.HasSuffix(line, ":") {
			lines = append(lines, line)
		}
	}
	return lines
}

// login is the "user:password@" of a URL, at text[start:end].
type login struct {
	start, end     int
	user, password string
}

// findLogins returns the logins in text's URLs that hold a password, or a token in place of the user.
func findLogins(text string) []login {
	var logins []login
	for at := 0; ; {
		scheme := strings.Index(text[at:], "://")
		if scheme < 0 {
			return logins
		}
		at += scheme + len("://")
		if found, ok := loginAt(text, at); ok {
			logins = append(logins, found)
		}
	}
}

// loginAt reads the login of the URL whose authority starts at text[start].
func loginAt(text string, start int) (login, bool) {
	authority := text[start:]
	authority = authority[:span(authority, func(c byte) bool { return c > ' ' && c != '/' && c != '"' && c != '<' })]
	end := strings.LastIndexByte(authority, '@')
	if end < 0 {
		return login{}, false
	}
	user, password, _ := strings.Cut(authority[:end], ":")
	found := login{start: start, end: start + end + 1, user: user, password: password}
	return found, password != "" && !isReference(password) || looksRandom(user)
}

func (l login) secrets() []string {
	secrets := []string{l.password}
	if decoded, err := url.PathUnescape(l.password); err == nil {
		secrets = append(secrets, decoded)
	}
	if looksRandom(l.user) {
		secrets = append(secrets, l.user)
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

// span returns the length of s's longest prefix of accepted bytes.
func span(s string, accept func(byte) bool) int {
	n := 0
	for n < len(s) && accept(s[n]) {
		n++
	}
	return n
}

func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isAlnum(c byte) bool  { return isLower(c) || isUpper(c) || isDigit(c) }
func isToken(c byte) bool  { return isAlnum(c) || c == '_' || c == '-' }
func isDotted(c byte) bool { return isToken(c) || c == '.' }
func isBase64(c byte) bool { return isAlnum(c) || c == '+' || c == '/' || c == '=' }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isText(c byte) bool   { return ' ' <= c && c <= '~' || c == '\n' || c == '\r' || c == '\t' }

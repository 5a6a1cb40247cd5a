package secrets

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// innerSecrets returns the parts of a secret that a tool may print alone.
func innerSecrets(value string) []string {
	parts := embeddedSecrets(value)
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && consistsOf(string(decoded), isTextByte) {
		parts = append(parts, string(decoded))
	}
	if isQuote(value[0]) && value[len(value)-1] == value[0] {
		parts = append(parts, value[1:len(value)-1])
	}
	if unescaped := strings.ReplaceAll(value, `\n`, "\n"); strings.Contains(unescaped, "\n") && value[0] != '{' {
		return append(parts, keyLines(unescaped)...)
	}
	user, password, hasColon := strings.Cut(value, ":")
	if hasColon && consistsOf(user, isLoginByte) && !hasAnyPrefix(password, "//", " ") {
		parts = append(parts, password)
	}
	if scheme, token, ok := strings.Cut(value, " "); ok && isAuthScheme(scheme) {
		parts = append(parts, token)
	}
	// A list of keys.
	return append(parts, slices.DeleteFunc(splitAtAny(value, ", ;"), func(item string) bool {
		return !consistsOf(strings.TrimRight(item, "="), isTokenByte) || !looksRandom(item)
	})...)
}

func isLoginByte(c byte) bool { return isNameByte(c) || c == '@' }

func isAuthScheme(word string) bool {
	return strings.EqualFold(word, "bearer") || strings.EqualFold(word, "basic") || strings.EqualFold(word, "token")
}

// openSSHPrefix starts every OpenSSH key, test fixtures included: "openssh-key-v1" in base64.
const openSSHPrefix = "b3BlbnNzaC1rZXktdjE"

// keyLines returns the lines of a multi-line secret that give it away on their own.
// A line with a setting is judged by its name instead.
func keyLines(value string) []string {
	var lines []string
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		isSetting := strings.ContainsAny(strings.TrimRight(line, "="), `=:"<`)
		if len(line) >= 8 && !isSetting && !hasAnyPrefix(line, openSSHPrefix, "-----", "[", "#") {
			lines = append(lines, line)
		}
	}
	return lines
}

// embeddedSecrets returns the secrets inside a value that need not be one as a whole.
func embeddedSecrets(value string) []string {
	if strings.Contains(value, "\n") || hasAnyPrefix(value, "{", "[{", "<") {
		return fileSecrets(value)
	}
	return slices.Concat(findTokens(value), loginSecrets(value), optionSecrets(value), urlKeys(value))
}

// optionSecrets reads connection strings, query strings, headers and command lines:
// Password=x; ?token=x -Dproxy.password=x --token x Authorization: Bearer x
func optionSecrets(value string) []string {
	if !strings.ContainsAny(value, "= ") {
		return nil
	}
	var secrets []string
	fields := splitAtAny(strings.ReplaceAll(strings.ReplaceAll(value, "'", ""), `"`, ""), " ")
	for i, field := range fields {
		if i+1 < len(fields) && precedesSecret(field, fields[i+1]) {
			secrets = append(secrets, upTo(fields[i+1], ","))
		}
		// Any separator but a semicolon may also be part of the password, so try both readings.
		for _, pair := range append(splitAtAny(field, ";&?,"), splitAtAny(field, ";")...) {
			key, secret, _ := strings.Cut(pair, "=")
			harmless := isTrivial(secret) || isReference(secret) || isAuthScheme(secret) || hasAnySuffix(secret, ":")
			if !harmless && isSecretOption(key) {
				decoded, _ := url.PathUnescape(secret)
				secrets = append(secrets, secret, decoded)
			}
		}
	}
	return secrets
}

// precedesSecret reports whether a word of a command line or header says that the next one is secret.
func precedesSecret(word, next string) bool {
	if isAuthScheme(word[strings.LastIndexAny(word, "=:")+1:]) {
		return len(next) >= minTokenLength || strings.HasSuffix(next, "=")
	}
	isBareOption := strings.HasPrefix(word, "--") && !strings.Contains(word, "=")
	isLabel := isBareOption || strings.HasSuffix(word, ":")
	return isLabel && isSecretOption(word) && worthHiding(next) && next[0] != '-'
}

func isSecretOption(key string) bool {
	words := splitWords(key)
	if len(words) == 0 {
		return false
	}
	switch words[len(words)-1] {
	case "PWD", "PASS", "SIG", "SIGNATURE", "EXTRAHEADER", "AUTHORIZATION":
		return true
	}
	return mentionsPassword(words) && !describesSecret(words)
}

// urlKeys returns the keys that webhooks and hosted APIs put in a URL's path or query.
func urlKeys(value string) []string {
	if !strings.HasPrefix(value, "http") {
		return nil
	}
	return slices.DeleteFunc(splitAtAny(value, "/?&= "), func(segment string) bool { return !looksLikeKey(segment) })
}

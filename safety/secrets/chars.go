package secrets

import (
	"slices"
	"strings"
)

// prefixLen returns the length of s's longest prefix of accepted bytes.
func prefixLen(s string, accept func(byte) bool) int {
	n := 0
	for n < len(s) && accept(s[n]) {
		n++
	}
	return n
}

func consistsOf(s string, accept func(byte) bool) bool { return prefixLen(s, accept) == len(s) }

// upTo returns s before the first of the stops.
func upTo(s, stops string) string {
	if i := strings.IndexAny(s, stops); i >= 0 {
		return s[:i]
	}
	return s
}

func splitAtAny(s, separators string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(separators, r) })
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func hasAnySuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}

func isLower(c byte) bool      { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool      { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool      { return '0' <= c && c <= '9' }
func isAlnum(c byte) bool      { return isLower(c) || isUpper(c) || isDigit(c) }
func isTokenByte(c byte) bool  { return isAlnum(c) || c == '_' || c == '-' }
func isNameByte(c byte) bool   { return isTokenByte(c) || c == '.' }
func isBase64Byte(c byte) bool { return isAlnum(c) || c == '+' || c == '/' || c == '=' }
func isKeyByte(c byte) bool    { return isBase64Byte(c) || isTokenByte(c) }
func isBlank(c byte) bool      { return c == ' ' || c == '\t' }
func isQuote(c byte) bool      { return c == '"' || c == '\'' }

func isTextByte(c byte) bool {
	printable := ' ' <= c && c <= '~'
	return printable || c == '\n' || c == '\r' || c == '\t'
}

func isEnclosed(s, prefix, suffix string) bool {
	return strings.HasPrefix(s, prefix) && strings.HasSuffix(s, suffix)
}

package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// encodings returns the texts that give value away. Escapes and line breaks within
// each are left to matchLength.
func encodings(value string) []string {
	inHex := hex.EncodeToString([]byte(value))
	forms := []string{value, inHex, strings.ToUpper(inHex), fmt.Sprintf("% x", value)}
	if !consistsOf(value, isTextByte) {
		forms = append(forms, escapeNonASCII(value))
	}
	// Inside a longer text a value starts at any of three offsets. Only the
	// characters that depend on nothing but the value are kept.
	for offset := range 3 {
		padded := []byte("\x00\x00"[:offset] + value)
		first, last := (offset*8+5)/6, len(padded)*8/6
		forms = append(forms,
			base64.RawStdEncoding.EncodeToString(padded)[first:last],
			base64.RawURLEncoding.EncodeToString(padded)[first:last])
	}
	return slices.Compact(forms)
}

// escapeNonASCII spells value as Python's and PHP's JSON encoders do.
func escapeNonASCII(value string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(value)) {
		if unit < utf8.RuneSelf {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

// markupEscapes are how XML, HTML and the shell's quoting spell a byte.
var markupEscapes = [...]struct {
	text string
	c    byte
}{
	{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&#34;", '"'},
	{"&apos;", '\''}, {"&#39;", '\''}, {"&#x27;", '\''}, {`'\''`, '\''}, {`'"'"'`, '\''},
}

// escapedPrefixes returns each way in which the first gramSize bytes of form can be written, after prefix.
func escapedPrefixes(prefix, form string) []string {
	if len(prefix) >= gramSize {
		return []string{prefix[:gramSize]}
	}
	c := form[0]
	all := escapedPrefixes(prefix+form[:1], form[1:])
	if isAlnum(c) {
		return all
	}
	code := hex.EncodeToString([]byte{c})
	escapes := []string{`\` + form[:1], "%" + code, "%" + strings.ToUpper(code), `\u00` + code}
	if i := strings.IndexByte(" \n\r\t", c); i >= 0 {
		escapes = append(escapes, [...]string{"+", `\n`, `\r`, `\t`}[i])
	}
	for _, escape := range markupEscapes {
		if escape.c == c {
			escapes = append(escapes, escape.text)
		}
	}
	for _, escape := range escapes {
		all = append(all, escapedPrefixes(prefix+escape, form[1:])...)
	}
	return all
}

const (
	// maxWrapGap bounds a line break with the next line's indentation.
	maxWrapGap = 40
	// minPartialMatch is how many of a long form's first bytes count as a match. That
	// catches long secrets that were cut short, and bounds the cost of a failed match.
	minPartialMatch = 256
)

// matchLength returns how many bytes at the start of text spell form, or 0. Any byte may be
// escaped for a URL, JSON, XML or the shell, and lines may be wrapped anywhere.
func matchLength(text, form string) int {
	if strings.HasPrefix(text, form) {
		return len(form)
	}
	at, matched, end := 0, 0, 0
	for matched < len(form) && at < len(text) && at-end < maxWrapGap {
		c, width := unescape(text[at:])
		switch want := form[matched]; {
		case c == want:
		case text[at] == want:
			width = 1
		case text[at] == '+' && want == ' ':
			width = 1
		case matched > 0 && isLineWrap(c, at > end):
			at += width
			continue
		default:
			at = len(text)
			continue
		}
		at += width
		matched, end = matched+1, at
	}
	if matched == len(form) || matched >= minPartialMatch {
		return end
	}
	return 0
}

// isLineWrap reports whether c is a line break, or indentation that follows one.
func isLineWrap(c byte, afterBreak bool) bool {
	isIndent := afterBreak && isBlank(c)
	return isIndent || c == '\n' || c == '\r'
}

// unescape returns the byte that text starts with, and how many bytes spell it.
func unescape(text string) (c byte, width int) {
	switch {
	case text[0] == '%':
		if c, ok := hexByte(text[1:]); ok {
			return c, len("%00")
		}
	case strings.HasPrefix(text, `\u00`):
		if c, ok := hexByte(text[len(`\u00`):]); ok {
			return c, len(`\u0000`)
		}
	case text[0] == '&' || text[0] == '\'':
		for _, escape := range markupEscapes {
			if strings.HasPrefix(text, escape.text) {
				return escape.c, len(escape.text)
			}
		}
	case text[0] == '\\' && len(text) > 1:
		if i := strings.IndexByte("nrt", text[1]); i >= 0 {
			return "\n\r\t"[i], 2
		}
		if !isAlnum(text[1]) {
			return text[1], 2
		}
	}
	return text[0], 1
}

func hexByte(text string) (byte, bool) {
	var decoded [1]byte
	if len(text) < 2 {
		return 0, false
	}
	_, err := hex.Decode(decoded[:], []byte{text[0], text[1]})
	return decoded[0], err == nil
}

package secrets

import (
	"html"
	"strconv"
	"strings"
)

// credential is the value of a setting with a secret's name, written at text[start:end].
type credential struct {
	start, end int
	value      string
}

// findCredentials reads dotenv, INI, TOML, YAML, JSON, XML and netrc alike: in all of
// them a name is followed by a separator and a value. Comments count, as a password
// that is commented out is still a password.
func findCredentials(text string) []credential {
	var found []credential
	for at := 0; at < len(text); {
		length := span(text[at:], isDotted)
		if length == 0 {
			at++
			continue
		}
		name := text[at : at+length]
		at += length
		if name == "key" {
			name, at = attributePair(text, at)
		}
		separator, start := separatorAt(text, at, name)
		if separator == 0 || !IsSecretName(name) && !isBundlerLogin(name, "") {
			continue
		}
		value := valueAt(text, start, separator)
		at = value.end
		if !isSwitch(value.value) && !isReference(value.value) && !isPath(value.value) {
			found = append(found, value)
		}
	}
	return found
}

// attributePair reads the XML form key="Password" value="x" from after "key". It returns the
// setting's real name and the position of its separator.
func attributePair(text string, at int) (string, int) {
	rest, ok := strings.CutPrefix(text[at:], `="`)
	name := rest[:span(rest, isDotted)]
	if !ok || !strings.HasPrefix(rest[len(name):], `" value=`) {
		return "key", at
	}
	return name, at + len(`="`) + len(name) + len(`" value`)
}

// separatorAt returns what follows the name that ends at text[at], or 0, and where the value starts.
func separatorAt(text string, at int, name string) (separator byte, start int) {
	quoted := hasAnyPrefix(text[at:], `"`, `'`)
	if quoted {
		at++
	}
	blanks := span(text[at:], isBlank)
	at += blanks
	switch {
	case at == len(text):
		return 0, at
	case text[at] == '=' || text[at] == ':' && !strings.HasPrefix(text[at:], "://"):
		return text[at], at + 1 + span(text[at+1:], isBlank)
	case text[at] == '>' && strings.HasSuffix(text[:at-len(name)], "<"):
		return '>', at + 1
	case blanks > 0 && (name == "password" || text[at] == '"'):
		return ' ', at
	}
	return 0, at
}

func valueAt(text string, start int, separator byte) credential {
	rest := text[start:]
	until := func(stops string) string {
		return rest[:span(rest, func(c byte) bool { return strings.IndexByte(stops, c) < 0 })]
	}
	var raw string
	switch {
	case separator == '>':
		raw = until("<")
		return credential{start, start + len(raw), html.UnescapeString(strings.TrimSpace(raw))}
	case hasAnyPrefix(rest, `"`, `'`):
		return quotedAt(text, start)
	case separator == ':' && hasAnyPrefix(rest, "{", "[", "|", ">", "true", "false", "null"):
		// Not a scalar string; what is nested in it has names of its own.
	case separator == ' ':
		raw = until(" \t\r\n")
	default:
		raw = until("\r\n")
	}
	value, _, _ := strings.Cut(raw, " #")
	return credential{start, start + len(raw), strings.TrimSpace(value)}
}

func quotedAt(text string, open int) credential {
	end := open + 1
	for end < len(text) && text[end] != text[open] {
		if text[end] == '\\' && text[open] == '"' {
			end++
		}
		end++
	}
	end = min(end, len(text))
	value := text[open+1 : end]
	if unquoted, err := strconv.Unquote(`"` + value + `"`); err == nil && text[open] == '"' {
		value = unquoted
	}
	return credential{open + 1, end, value}
}

// withoutCredentials returns a configuration file with every credential left empty.
func withoutCredentials(text string) string {
	text = withoutLogins(text)
	var out strings.Builder
	copied := 0
	for _, found := range findCredentials(text) {
		out.WriteString(text[copied:found.start])
		copied = found.end
	}
	text = out.String() + text[copied:]
	for _, token := range findTokens(text) {
		text = strings.ReplaceAll(text, token, "")
	}
	return text
}

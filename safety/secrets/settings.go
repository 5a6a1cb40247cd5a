package secrets

import (
	"encoding/json"
	"html"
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
		length := prefixLen(text[at:], isNameByte)
		if length == 0 {
			at++
			continue
		}
		name, isSection := text[at:at+length], strings.HasSuffix(text[:at], "[")
		at += length
		if name == "key" {
			name, at = attributePair(text, at)
		}
		separator, start := separatorAt(text, at, name)
		if separator == 0 || isSection {
			continue
		}
		if !IsSecretName(name) && !isBundlerLogin(name, "") {
			continue
		}
		value := valueAt(text, start, separator)
		if separator == ':' && strings.Contains(value.value, " ") && inComment(text, start) {
			continue // a sentence, as in "# Token: ask the team"
		}
		at = value.end
		isBlockLabel := separator == ' ' && strings.HasPrefix(text[at:], `" {`)
		if !isBlockLabel && !isTrivial(value.value) && !isReference(value.value) && !isPath(value.value) {
			found = append(found, value)
		}
	}
	return found
}

func inComment(text string, at int) bool {
	const maxLookBehind = 200
	before := text[max(0, at-maxLookBehind):at]
	return hasAnyPrefix(strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:]), "#", ";", "<!--")
}

// attributePair reads the XML form key="Password" value="x" from after "key". It returns the
// setting's real name and the position of its separator.
func attributePair(text string, at int) (string, int) {
	rest, ok := strings.CutPrefix(text[at:], `="`)
	name := rest[:prefixLen(rest, isNameByte)]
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
	blanks := prefixLen(text[at:], isBlank)
	at += blanks
	if at == len(text) {
		return 0, at
	}
	isColon := text[at] == ':' && !strings.HasPrefix(text[at:], "://")
	switch {
	case text[at] == '=' || isColon:
		return text[at], at + 1 + prefixLen(text[at+1:], isBlank)
	case text[at] == '>' && strings.HasSuffix(text[:at-len(name)], "<"):
		return '>', at + 1
	case blanks == 0:
		return 0, at
	case name == "password" || text[at] == '"':
		return ' ', at
	}
	return 0, at
}

func valueAt(text string, start int, separator byte) credential {
	rest := text[start:]
	var raw string
	switch {
	case strings.HasPrefix(rest, "<![CDATA["):
		raw, _, _ = strings.Cut(rest[len("<![CDATA["):], "]]>")
		start += len("<![CDATA[")
		return credential{start, start + len(raw), raw}
	case separator == '>':
		raw = upTo(rest, "<")
		return credential{start, start + len(raw), html.UnescapeString(strings.TrimSpace(raw))}
	case hasAnyPrefix(rest, `"`, `'`):
		return quotedAt(text, start)
	case separator == ':' && hasAnyPrefix(rest, "|", ">"):
		return blockAt(text, start)
	case separator == ':' && hasAnyPrefix(rest, "{", "[", "true", "false", "null"):
		// Not a string. What is nested in it has names of its own.
	case hasAnyPrefix(rest, `["`, "[\n", "{ "):
		// Likewise for TOML's arrays and tables.
	case separator == ' ':
		raw = upTo(rest, " \t\r\n")
	default:
		raw = upTo(rest, "\r\n")
	}
	value := raw
	for _, comment := range [...]string{" #", "\t#", " ;"} {
		value, _, _ = strings.Cut(value, comment)
	}
	return credential{start, start + len(raw), strings.TrimSpace(value)}
}

// blockAt reads a YAML block scalar: the lines below, while they are indented like the first.
func blockAt(text string, start int) credential {
	header, body, _ := strings.Cut(text[start:], "\n")
	indent := body[:prefixLen(body, isBlank)]
	var value strings.Builder
	end := start + len(header)
	for line := range strings.Lines(body) {
		if indent == "" || !strings.HasPrefix(line, indent) {
			break
		}
		value.WriteString(line[len(indent):])
		end = min(end+len(line), len(text))
	}
	return credential{start, end, value.String()}
}

// quotedAt reads a quoted value, which may span lines. One that is never closed ends with its line.
func quotedAt(text string, open int) credential {
	end := open + 1
	for end < len(text) && text[end] != text[open] {
		if text[end] == '\\' && text[open] == '"' {
			end++
		}
		end++
	}
	if end >= len(text) {
		end = open + len(upTo(text[open:], "\r\n"))
	}
	value := text[open+1 : end]
	var unescaped string
	if text[open] == '"' && json.Unmarshal([]byte(`"`+value+`"`), &unescaped) == nil {
		value = unescaped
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

package weakening

import (
	"path"
	"strings"
)

// language is a file's extension, with the dialects of JavaScript and of the shell folded into one.
type language string

func languageOf(file string) language {
	switch extension := strings.TrimPrefix(path.Ext(file), "."); extension {
	case "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts":
		return "js"
	case "bash", "bats":
		return "sh"
	case "cc", "cpp", "cxx", "h", "hpp":
		return "c"
	default:
		return language(extension)
	}
}

func (l language) hasSlashComments() bool {
	switch l {
	case "go", "rs", "js", "json", "jsonc", "java", "kt", "kts", "scala", "sbt", "groovy", "gradle",
		"cs", "fs", "php", "c", "swift", "dart":
		return true
	}
	return false
}

// source is a file in two forms of the same length: code has its comments blanked out,
// and masked has the insides of its strings replaced by underscores as well.
type source struct {
	language     language
	code, masked string
}

func readSource(file, text string) source {
	text = strings.TrimPrefix(text, "\ufeff")
	l := languageOf(file)
	code, masked := []byte(text), []byte(text)
	for i := 0; i < len(text); {
		if isWordByte(text[i]) || text[i] == ' ' {
			i++
		} else if text[i] == '\\' {
			i += 2
		} else if length := l.commentAt(text, i); length > 0 {
			blank(code[i:i+length], text[i:i+length])
			copy(masked[i:], code[i:i+length])
			i += length
		} else if length := l.stringAt(text, i); length > 1 {
			copy(masked[i:], `"`+strings.Repeat("_", length-2)+`"`)
			i += length
		} else {
			i++
		}
	}
	return source{l, string(code), string(masked)}
}

// blank writes spaces over a comment. One that means something to a test runner leaves a marker.
func blank(out []byte, comment string) {
	for i, c := range out {
		if c != '\n' {
			out[i] = ' '
		}
	}
	switch {
	case strings.HasPrefix(comment, "//go:build"):
		copy(out, comment)
	case hasAnyPrefix(comment, "// Output:", "// Unordered output:"):
		copy(out, "assert()")
	case strings.HasPrefix(comment, "/**") && strings.Contains(comment, "* @test"):
		copy(out, "@Test")
	}
}

// commentAt returns the length of the comment that starts at text[i], or 0.
func (l language) commentAt(text string, i int) int {
	rest := text[i:]
	startsWord := i == 0 || text[i-1] <= ' '
	slashes := l.hasSlashComments()
	switch {
	case slashes && strings.HasPrefix(rest, "//"),
		!slashes && startsWord && rest[0] == '#',
		l == "php" && startsWord && rest[0] == '#' && !strings.HasPrefix(rest, "#["):
		return lineLength(rest)
	case slashes && strings.HasPrefix(rest, "/*"):
		return lengthThrough(rest, 2, "*/")
	case slashes && hasAnyPrefix(rest, "#if 0", "#if false"):
		return lengthThrough(rest, 2, "\n#e")
	case l == "rb" && startsWord && strings.HasPrefix(rest, "=begin"):
		return lengthThrough(rest, 2, "\n=end")
	case !slashes && strings.HasPrefix(rest, "<!--"):
		return lengthThrough(rest, 2, "-->")
	}
	return 0
}

// stringAt returns the length of the string or regular expression that starts at text[i], or 0.
func (l language) stringAt(text string, i int) int {
	rest := text[i:]
	switch c := rest[0]; {
	case hasAnyPrefix(rest, `"""`, `'''`) && l != "js" && l != "go":
		return lengthThrough(rest, 3, rest[:3])
	case c == '`' && l == "go":
		return lengthThrough(rest, 1, "`")
	case l == "rs" && strings.HasPrefix(rest, `#"`):
		return lengthThrough(rest, 2, `"#`)
	case l == "c" && strings.HasPrefix(rest, `"(`) && strings.HasSuffix(text[:i], "R"):
		return lengthThrough(rest, 2, `)"`)
	case c == '`' && l == "js", c == '"' && l == "rs":
		return quotedLength(rest, true)
	case c == '\'' && l == "rs":
		// Most are lifetimes.
		return quotedLength(rest[:min(len(rest), len(`'\n'`))], false)
	case c == '"' || c == '\'':
		return quotedLength(rest, false)
	case c == '/' && l.startsRegexp(text[:i]):
		return quotedLength(rest, false)
	}
	return 0
}

// startsRegexp reports whether a slash after this text starts a regular expression, not a division.
func (l language) startsRegexp(before string) bool {
	if l != "js" && l != "rb" {
		return false
	}
	before = strings.TrimRight(before[max(0, len(before)-2):], " ")
	return before == "" || strings.ContainsAny(before[len(before)-1:], "(,=:[~")
}

// quotedLength returns 0 for a quote that its line does not close, such as an apostrophe.
func quotedLength(text string, multiline bool) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == text[0]:
			return i + 1
		case text[i] == '\n' && !multiline:
			return 0
		}
	}
	return 0
}

// lengthThrough returns the length of text up to the end of the first closer from offset on, or all of it.
func lengthThrough(text string, offset int, closer string) int {
	if i := strings.Index(text[offset:], closer); i >= 0 {
		return offset + i + len(closer)
	}
	return len(text)
}

func lineLength(text string) int {
	if i := strings.IndexByte(text, '\n'); i >= 0 {
		return i
	}
	return len(text)
}

func isWordByte(c byte) bool {
	isLower := 'a' <= c && c <= 'z'
	isUpper := 'A' <= c && c <= 'Z'
	isDigit := '0' <= c && c <= '9'
	return isLower || isUpper || isDigit || c == '_' || c >= 0x80
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}

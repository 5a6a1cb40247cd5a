package safety

import (
	"errors"
	"regexp"
	"strings"
)

var errBadGlob = errors.New(`it is not a valid glob; close each [ and {, or put \ before a literal one`)

// compileGlob turns a glob into a regular expression, whose time is linear in the text. Glob
// matchers backtrack, and take quadratic time or worse where stars meet classes or groups.
func compileGlob(source string) (*regexp.Regexp, error) {
	var expression strings.Builder
	groups := 0
	for i := 0; i < len(source); i++ {
		switch char := source[i]; {
		case char == '*':
			expression.WriteString(".*")
		case char == '?':
			expression.WriteString(".")
		case char == '[':
			class, length := translateClass(source[i:])
			if length == 0 {
				return nil, errBadGlob
			}
			expression.WriteString(class)
			i += length - 1
		case char == '{':
			groups++
			expression.WriteString("(?:")
		case char == ',' && groups > 0:
			expression.WriteString("|")
		case char == '}' && groups > 0:
			groups--
			expression.WriteString(")")
		case char == '\\' && i+1 < len(source):
			i++
			fallthrough
		default:
			expression.WriteString(regexp.QuoteMeta(source[i : i+1]))
		}
	}
	// Without an anchor in place of a leading star, the search can skip to the first literal.
	body, openStart := strings.CutPrefix(expression.String(), ".*")
	if !openStart {
		body = "^" + body
	}
	compiled, err := regexp.Compile("(?s)" + body + "$")
	if err != nil {
		return nil, errBadGlob
	}
	return compiled, nil
}

// translateClass translates the [...] that text starts with. Its length is 0 if it is empty or open.
func translateClass(text string) (class string, length int) {
	class, start := "[", 1
	if strings.HasPrefix(text, "[!") {
		class, start = "[^", 2
	}
	for i := start; i < len(text) && text[start] != ']'; i++ {
		escaped := text[i] == '\\' && i+1 < len(text)
		if escaped {
			i++
		}
		switch {
		case text[i] == ']' && !escaped:
			return class + "]", i + 1
		case text[i] == '-' && escaped:
			class += `\-`
		default:
			class += regexp.QuoteMeta(text[i : i+1])
		}
	}
	return "", 0
}

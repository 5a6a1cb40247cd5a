package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/qcr-ci/qcr-ci/safety/clip"
)

// EscapeForLog makes untrusted text safe to print in a terminal or a CI log. Control characters become
// escapes, a backslash breaks anything that a CI runner would take as a command, and all else is kept.
func EscapeForLog(text string) string {
	return replaceRunes(escapeControls(text), func(r rune, opensCommand bool, _ string) string {
		if opensCommand {
			return `\` + string(r)
		}
		return ""
	})
}

// replaceRunes returns text as valid UTF-8, with each character replaced by what replace returns, unless that
// is empty. For speed, replace is not called for ordinary ASCII within a line. Its rest is the text after r.
func replaceRunes(text string, replace func(r rune, opensCommand bool, rest string) string) string {
	var replaced strings.Builder
	var scan commandScanner
	copied := 0
	for i := 0; i < len(text); {
		if scan == (commandScanner{midLine: true}) {
			for i < len(text)-1 && text[i]-' ' <= '~'-' ' && text[i] != '#' {
				i++
			}
		}
		r, width := utf8.DecodeRuneInString(text[i:])
		i += width
		replacement := replace(r, scan.completes(r), text[i:])
		if r == utf8.RuneError && width == 1 {
			replacement = string(r)
		}
		if replacement != "" {
			replaced.WriteString(text[copied : i-width])
			replaced.WriteString(replacement)
			copied = i
		}
	}
	if copied == 0 {
		return text
	}
	return replaced.String() + text[copied:]
}

// commandScanner finds the openings of CI runners' log commands: "::" first on a line (GitHub),
// and "##[" or "##name[" anywhere (GitHub, Azure Pipelines, TeamCity).
type commandScanner struct {
	midLine bool // the line so far holds more than spaces
	colon   bool // the last character was a colon, and the first on its line
	hashes  int  // the length of the run of # that came last, or before the last letters
}

// completes takes the next character and reports whether it is the last of an opening.
func (s *commandScanner) completes(r rune) bool {
	// Runners compare strings by locale, which skips characters that have no width.
	if r >= utf8.RuneSelf && unicode.In(r, unicode.Cf, unicode.Mn) {
		return false
	}
	doubleColon := r == ':' && s.colon
	hashBracket := r == '[' && s.hashes >= 2
	s.colon = r == ':' && !s.midLine
	if r == '\n' {
		s.midLine = false
	} else if !s.midLine {
		s.midLine = !unicode.IsSpace(r)
	}
	switch {
	case r == '#':
		s.hashes++
	case s.hashes < 2 || !unicode.IsLetter(r):
		s.hashes = 0
	}
	return doubleColon || hashBracket
}

// isControl reports whether r can move a cursor, start an escape sequence or reorder text.
func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) || r == 0xfffe || r == 0xffff
}

// escapeControls returns valid UTF-8 with control characters written as escapes. CRLF is kept.
func escapeControls(text string) string {
	return replaceRunes(text, func(r rune, _ bool, rest string) string {
		startsCRLF := r == '\r' && strings.HasPrefix(rest, "\n")
		switch {
		case !isControl(r) || startsCRLF:
			return ""
		case r < utf8.RuneSelf:
			return fmt.Sprintf(`\x%02x`, r)
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

// escapeJSON escapes characters in valid JSON so that it means the same and is safe to print in a CI log.
// No line of JSON starts with two colons, so only the openings within strings matter.
func escapeJSON(text string) string {
	return replaceRunes(text, func(r rune, opensCommand bool, _ string) string {
		switch {
		case r == '\r': // only ever between values
			return " "
		case opensCommand || isControl(r):
			return fmt.Sprintf(`\u%04x`, r)
		}
		return ""
	})
}

// escapeAnswer makes an answer safe to print, with as few changes as it can. JSON keeps its meaning.
func escapeAnswer(answer string, inCI bool) string {
	switch {
	case json.Valid([]byte(answer)):
		return escapeJSON(answer)
	case inCI:
		return EscapeForLog(answer)
	}
	// A container in a CI job may lack the CI variables, so a line that could hold a whole command is still escaped.
	var escaped strings.Builder
	for line := range strings.Lines(answer) {
		if strings.Count(line, ":") >= 4 || strings.Count(line, "#") >= 2 {
			escaped.WriteString(EscapeForLog(line))
		} else {
			escaped.WriteString(escapeControls(line))
		}
	}
	return escaped.String()
}

// encodeJSON returns value as escaped JSON and a newline; it is on one line if indent is empty.
func encodeJSON(value any, indent string) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	return escapeJSON(text.String()), nil
}

// WriteJSON writes value and a newline, escaped so that it is safe in a CI log. An empty indent gives one line.
func WriteJSON(w io.Writer, value any, indent string) error {
	text, err := encodeJSON(value, indent)
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

// OneLine fits text on one line of about limit bytes. Untrusted text still needs EscapeForLog.
func OneLine(text string, limit int) string {
	return strings.Join(strings.Fields(clip.ForReader(text, limit)), " ")
}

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

// Plain makes untrusted text inert for a terminal or a CI log. Control characters are spelled
// out, a backslash breaks anything that a CI runner would take as a command, and all else is kept.
func Plain(text string) string {
	return respell(spellControls(text), func(r rune, opensCommand bool, _ string) string {
		if opensCommand {
			return `\` + string(r)
		}
		return ""
	})
}

// respell returns text as valid UTF-8, with each character replaced by what spell returns, unless that
// is empty. Spell is not asked about ordinary ASCII, which is most of any text. Rest follows r.
func respell(text string, spell func(r rune, opensCommand bool, rest string) string) string {
	var spelled strings.Builder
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
		spelling := spell(r, scan.completes(r), text[i:])
		if r == utf8.RuneError && width == 1 {
			spelling = string(r)
		}
		if spelling != "" {
			spelled.WriteString(text[copied : i-width])
			spelled.WriteString(spelling)
			copied = i
		}
	}
	if copied == 0 {
		return text
	}
	return spelled.String() + text[copied:]
}

// commandScanner finds the openings of CI runners' log commands: "::" first on a line (GitHub),
// and "##[" or "##name[" anywhere (GitHub, Azure Pipelines, TeamCity).
type commandScanner struct {
	midLine, colon bool
	hashes         int
}

// completes takes the next character and reports whether it is the last of an opening.
func (s *commandScanner) completes(r rune) bool {
	// Runners compare strings by locale, which skips characters that have no width.
	if r >= utf8.RuneSelf && unicode.In(r, unicode.Cf, unicode.Mn) {
		return false
	}
	opening := r == ':' && s.colon || r == '[' && s.hashes >= 2
	s.colon = r == ':' && !s.midLine
	s.midLine = r != '\n' && (s.midLine || !unicode.IsSpace(r))
	switch {
	case r == '#':
		s.hashes++
	case s.hashes < 2 || !unicode.IsLetter(r):
		s.hashes = 0
	}
	return opening
}

// isControl reports whether r can move a cursor, start an escape sequence or reorder text.
func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' && r != '\t' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) || r == 0xfffe || r == 0xffff
}

// spellControls returns valid UTF-8 with control characters written as escapes. CRLF is kept.
func spellControls(text string) string {
	return respell(text, func(r rune, _ bool, rest string) string {
		switch {
		case !isControl(r) || r == '\r' && strings.HasPrefix(rest, "\n"):
			return ""
		case r < utf8.RuneSelf:
			return fmt.Sprintf(`\x%02x`, r)
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

// inertJSON respells valid JSON so that it means the same and is safe to print in a CI log.
// No line of JSON starts with two colons, so only the openings within strings matter.
func inertJSON(text string) string {
	return respell(text, func(r rune, opensCommand bool, _ string) string {
		switch {
		case r == '\r': // only ever between values
			return " "
		case opensCommand || isControl(r):
			return fmt.Sprintf(`\u%04x`, r)
		}
		return ""
	})
}

// inertAnswer changes an answer as little as its readers allow: a program, a terminal or a CI runner.
func inertAnswer(answer string, inCI bool) string {
	switch {
	case json.Valid([]byte(answer)):
		return inertJSON(answer)
	case inCI:
		return Plain(answer)
	}
	// A container in a CI job is not told where it is, so a line that could hold a whole command is broken anyway.
	var inert strings.Builder
	for line := range strings.Lines(answer) {
		if strings.Count(line, ":") >= 4 || strings.Count(line, "#") >= 2 {
			inert.WriteString(Plain(line))
		} else {
			inert.WriteString(spellControls(line))
		}
	}
	return inert.String()
}

// encode returns value as inert JSON and a newline; it is on one line if indent is empty.
func encode(value any, indent string) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	return inertJSON(text.String()), nil
}

// WriteJSON writes value and a newline, spelled so that it is safe in a CI log. An empty indent gives one line.
func WriteJSON(w io.Writer, value any, indent string) error {
	text, err := encode(value, indent)
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

// OneLine fits text on one line of about limit bytes. Untrusted text still needs Plain.
func OneLine(text string, limit int) string {
	return strings.Join(strings.Fields(clip.ForReader(text, limit)), " ")
}

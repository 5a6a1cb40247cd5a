package safety

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gobwas/glob"
)

// maxAlternatives bounds what the {a,b} groups of one pattern may expand to.
const maxAlternatives = 64

// globs is a glob with its {a,b} groups expanded, because the glob library takes exponential
// time on a pattern that has both groups and stars.
type globs []plainGlob

// plainGlob is the pieces between a glob's stars. Each has a fixed length, so taking its first
// match is always right, and linear where the library would backtrack.
type plainGlob []piece

type piece struct {
	*glob.Pattern
	runes int
	// start is the literal text that the piece begins with.
	start string
}

func compileGlobs(source string) (globs, error) {
	var compiled globs
	for pending := []string{source}; len(pending) > 0; {
		text := pending[0]
		pending = pending[1:]
		if offsets := firstGroup(text); offsets != nil {
			before, after := text[:offsets[0]], text[offsets[len(offsets)-1]+1:]
			for i := 1; i < len(offsets); i++ {
				pending = append(pending, before+text[offsets[i-1]+1:offsets[i]]+after)
			}
			if len(compiled)+len(pending) > maxAlternatives {
				return nil, fmt.Errorf("its {a,b} groups are over the limit of %d alternatives; "+
					"split it into several", maxAlternatives)
			}
			continue
		}
		plain, err := compilePieces(text)
		if err != nil {
			return nil, fmt.Errorf(`it is not a valid glob (put \ before a literal [ or {): %w`, err)
		}
		compiled = append(compiled, plain)
	}
	return compiled, nil
}

func compilePieces(text string) (pieces plainGlob, err error) {
	if _, err := glob.Compile(text); err != nil {
		return nil, err
	}
	for from, i, runes := 0, 0, 0; i <= len(text); {
		if i < len(text) && text[i] != '*' {
			i, runes = i+elementLength(text[i:]), runes+1
			continue
		}
		source := text[from:i]
		pattern, err := glob.Compile(source)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, piece{pattern, runes, source[:strings.IndexAny(source+"?", `?[\`)]})
		from, i, runes = i+1, i+1, 0
	}
	return pieces, nil
}

// elementLength measures the character, escape or class that text starts with.
func elementLength(text string) int {
	end := 0
	switch text[0] {
	case '[':
		for end = 1; end < len(text)-1 && text[end] != ']'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
	case '\\':
		end = 1
	}
	end = min(end, len(text))
	_, size := utf8.DecodeRuneInString(text[end:])
	return end + size
}

// firstGroup returns the offsets of the braces and commas of the first group to close, or nil.
func firstGroup(text string) (offsets []int) {
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case char == '\\', char == '[':
			i += elementLength(text[i:]) - 1
		case char == '{':
			offsets = []int{i}
		case char == ',' && offsets != nil:
			offsets = append(offsets, i)
		case char == '}' && offsets != nil:
			return append(offsets, i)
		}
	}
	return nil
}

// Match reports whether any alternative matches the whole text.
func (gs globs) Match(text string) bool {
	return slices.ContainsFunc(gs, func(g plainGlob) bool { return g.match(text) })
}

func (g plainGlob) match(text string) bool {
	rest, found := g[0].cutPrefix(text)
	if len(g) == 1 {
		return found && rest == ""
	}
	for i := 1; found && i < len(g)-1; i++ {
		rest, found = g[i].cutFirst(rest)
	}
	last, from := g[len(g)-1], len(rest)
	for range last.runes {
		_, size := utf8.DecodeLastRuneInString(rest[:from])
		from -= size
	}
	return found && last.Match(rest[from:])
}

func (p piece) cutPrefix(text string) (rest string, found bool) {
	rest = text
	for range p.runes {
		_, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
	}
	return rest, p.Match(text[:len(text)-len(rest)])
}

// cutFirst returns what follows the piece's first match.
func (p piece) cutFirst(text string) (rest string, found bool) {
	for at := strings.Index(text, p.start); at >= 0; at = strings.Index(text, p.start) {
		if rest, found = p.cutPrefix(text[at:]); found || at == len(text) {
			break
		}
		_, size := utf8.DecodeRuneInString(text[at:])
		text = text[at+size:]
	}
	return rest, found
}

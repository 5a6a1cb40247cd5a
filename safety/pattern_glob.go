package safety

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gobwas/glob"
)

// maxAlternatives bounds what the {a,b} groups of one pattern may spell.
const maxAlternatives = 64

// globs is a glob with its {a,b} groups spelled out. The library's time is exponential where
// groups meet stars.
type globs []plainGlob

type plainGlob struct {
	*glob.Pattern
	// literals must all occur, in order. Looking for them first spares the library's backtracking.
	literals []string
}

func compileGlobs(source string) (globs, error) {
	var compiled globs
	for pending := []string{source}; len(pending) > 0; {
		text := pending[0]
		pending = pending[1:]
		if marks := firstGroup(text); marks != nil {
			for i := 1; i < len(marks); i++ {
				pending = append(pending, text[:marks[0]]+text[marks[i-1]+1:marks[i]]+text[marks[len(marks)-1]+1:])
			}
			if len(compiled)+len(pending) > maxAlternatives {
				return nil, fmt.Errorf("its {a,b} groups are over the limit of %d alternatives; split it into several", maxAlternatives)
			}
			continue
		}
		p, err := glob.Compile(text)
		if err != nil {
			return nil, fmt.Errorf(`it is not a valid glob (put \ before a literal [ or {): %w`, err)
		}
		plain := text[:strings.IndexAny(text+"[", `[\`)]
		compiled = append(compiled, plainGlob{p, strings.FieldsFunc(plain, func(r rune) bool { return r == '*' || r == '?' })})
	}
	return compiled, nil
}

// firstGroup returns the places of the braces and commas of the first group to close, or nil.
func firstGroup(text string) (marks []int) {
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case char == '\\':
			i++
		case char == '[':
			i += max(strings.IndexByte(text[i:], ']'), 0)
		case char == '{':
			marks = []int{i}
		case char == ',' && marks != nil:
			marks = append(marks, i)
		case char == '}' && marks != nil:
			return append(marks, i)
		}
	}
	return nil
}

// Match reports whether any alternative matches the whole text.
func (gs globs) Match(text string) bool {
	return slices.ContainsFunc(gs, func(g plainGlob) bool {
		rest, found := text, true
		for i := 0; found && i < len(g.literals); i++ {
			_, rest, found = strings.Cut(rest, g.literals[i])
		}
		return found && g.Match(text)
	})
}

package search

import (
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Glob chooses files by their path below a folder or, if it has no slash, by their name at any
// depth. A leading ! chooses the other files.
type Glob struct {
	pattern string
	// Every match starts with prefix and ends with suffix, which rules out most paths at once.
	prefix, suffix string
	// anchored is set if the pattern is for the whole relative path, not only the name.
	anchored, negated bool
	base              string // the folders that every match lies in, with a final slash
}

// CompileGlob reads *, **, ?, [a-z] and {a,b}. The empty pattern chooses every file.
func CompileGlob(pattern string) (Glob, error) {
	// Matching takes time exponential in the number of brace groups and double stars.
	const maxBranches, maxLength = 6, 1024
	if strings.Count(pattern, "{")+strings.Count(pattern, "**") > maxBranches || len(pattern) > maxLength {
		return Glob{}, fmt.Errorf("the glob is too complex: it may have %d of { and ** together, and %d bytes",
			maxBranches, maxLength)
	}
	if !doublestar.ValidatePattern(pattern) {
		return Glob{}, fmt.Errorf(`the glob %q has an unclosed [ or {; put \ before a literal one`, pattern)
	}
	var g Glob
	pattern, g.negated = strings.CutPrefix(pattern, "!")
	if pattern == "" || strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	g.pattern, g.anchored = strings.TrimPrefix(pattern, "./"), strings.Contains(pattern, "/")
	if name, ok := strings.CutPrefix(g.pattern, "**/"); ok && !strings.Contains(name, "/") {
		g.pattern, g.anchored = name, false
	}
	g.prefix, g.suffix = literalEnds(g.pattern)
	if g.anchored && !g.negated {
		g.base = g.prefix[:strings.LastIndexByte(g.prefix, '/')+1]
	}
	return g, nil
}

func literalEnds(pattern string) (prefix, suffix string) {
	const special = `*?[]{}\`
	first, last := strings.IndexAny(pattern, special), strings.LastIndexAny(pattern, special)
	if first < 0 {
		return pattern, ""
	}
	// "**/" can match nothing, its slash included.
	return pattern[:first], strings.TrimPrefix(pattern[last+1:], "/")
}

func (g Glob) matches(relative string) bool {
	name := relative
	if !g.anchored {
		name = path.Base(relative)
	}
	hasEnds := strings.HasSuffix(name, g.suffix) && strings.HasPrefix(name, g.prefix)
	found := hasEnds && doublestar.MatchUnvalidated(g.pattern, name)
	return found != g.negated
}

// mayMatchIn reports whether a folder, given with its final slash, can hold a matching file.
func (g Glob) mayMatchIn(folder string) bool {
	return strings.HasPrefix(folder, g.base) || strings.HasPrefix(g.base, folder)
}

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
	wildcard
	negated bool
	base    string // the folders that every match lies in, with a final slash
}

// CompileGlob reads *, **, ?, [a-z] and {a,b}. The empty pattern chooses every file.
func CompileGlob(pattern string) (Glob, error) {
	// Matching takes time exponential in the number of brace groups and double stars.
	const mostBranches, longest = 6, 1024
	if strings.Count(pattern, "{")+strings.Count(pattern, "**") > mostBranches || len(pattern) > longest {
		return Glob{}, fmt.Errorf("the glob is too complex: it may have %d of { and ** together, and %d bytes", mostBranches, longest)
	}
	if !doublestar.ValidatePattern(pattern) {
		return Glob{}, fmt.Errorf(`the glob %q has an unclosed [ or {; put \ before a literal one`, pattern)
	}
	var g Glob
	pattern, g.negated = strings.CutPrefix(pattern, "!")
	if pattern == "" || strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	g.wildcard = newWildcard(strings.TrimPrefix(pattern, "./"), strings.Contains(pattern, "/"))
	if g.anchored && !g.negated {
		g.base = g.prefix[:strings.LastIndexByte(g.prefix, '/')+1]
	}
	return g, nil
}

func (g Glob) chooses(relative string) bool {
	return g.matches(relative, path.Base(relative)) != g.negated
}

// reaches reports whether a folder, given with its final slash, can hold a chosen file.
func (g Glob) reaches(folder string) bool {
	return strings.HasPrefix(folder, g.base) || strings.HasPrefix(g.base, folder)
}

// wildcard is a doublestar pattern with its fixed ends, which rule out most paths at once.
type wildcard struct {
	pattern, prefix, suffix string
	anchored                bool
}

func newWildcard(pattern string, anchored bool) wildcard {
	const special = `*?[]{}\`
	if name, ok := strings.CutPrefix(pattern, "**/"); ok && !strings.Contains(name, "/") {
		pattern, anchored = name, false
	}
	w := wildcard{pattern: pattern, prefix: pattern, anchored: anchored}
	if first := strings.IndexAny(pattern, special); first >= 0 {
		// "**/" can match nothing, its slash included.
		w.prefix, w.suffix = pattern[:first], strings.TrimPrefix(pattern[strings.LastIndexAny(pattern, special)+1:], "/")
	}
	return w
}

func (w *wildcard) matches(relative, name string) bool {
	if w.anchored {
		name = relative
	}
	return strings.HasSuffix(name, w.suffix) && strings.HasPrefix(name, w.prefix) && doublestar.MatchUnvalidated(w.pattern, name)
}

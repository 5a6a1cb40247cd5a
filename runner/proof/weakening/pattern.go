package weakening

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

// pattern is a choice of regular expressions, prepared on first use.
type pattern func() []expression

// expression is only compiled and run for a text that holds one of its literals, which few do.
type expression struct {
	literals []string
	compiled func() *regexp.Regexp
}

func anyOf(sources ...string) pattern {
	return sync.OnceValue(func() []expression {
		expressions := make([]expression, len(sources))
		for i, source := range sources {
			expressions[i].compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
			if tree, err := syntax.Parse(source, syntax.Perl); err == nil {
				expressions[i].literals = requiredLiterals(tree)
			}
		}
		return expressions
	})
}

// requiredLiterals returns texts of which every match holds at least one, or nil if it knows none.
func requiredLiterals(tree *syntax.Regexp) (found []string) {
	shortest := func(texts []string) int {
		return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
	}
	switch tree.Op {
	case syntax.OpLiteral:
		if tree.Flags&syntax.FoldCase == 0 {
			return []string{string(tree.Rune)}
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			own := requiredLiterals(part)
			if own == nil {
				continue
			}
			if found == nil || shortest(own) > shortest(found) {
				found = own
			}
		}
	case syntax.OpAlternate:
		for _, choice := range tree.Sub {
			own := requiredLiterals(choice)
			if own == nil {
				return nil
			}
			found = append(found, own...)
		}
	}
	return found
}

func (e expression) mayMatch(text string) bool {
	inText := func(literal string) bool { return strings.Contains(text, literal) }
	return e.literals == nil || slices.ContainsFunc(e.literals, inText)
}

func (p pattern) matches(text string) bool {
	return slices.ContainsFunc(p(), func(e expression) bool {
		return e.mayMatch(text) && e.compiled().MatchString(text)
	})
}

// count returns how often the most frequent of the expressions matches.
func (p pattern) count(text string) (n int) {
	for _, e := range p() {
		if e.mayMatch(text) {
			n = max(n, len(e.compiled().FindAllStringIndex(text, -1)))
		}
	}
	return n
}

// find returns the groups of the first expression that matches, and the text after the match.
func (p pattern) find(text string) (groups []string, rest string, ok bool) {
	for _, e := range p() {
		if !e.mayMatch(text) {
			continue
		}
		if at := e.compiled().FindStringSubmatchIndex(text); at != nil {
			for i := 2; i < len(at); i += 2 {
				groups = append(groups, text[max(at[i], 0):max(at[i+1], 0)])
			}
			return groups, text[at[1]:], true
		}
	}
	return nil, text, false
}

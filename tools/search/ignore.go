package search

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignoreFile is the rules of one .gitignore, and through parent those of the folders above it.
type ignoreFile struct {
	parent *ignoreFile
	folder string // absolute, with a final slash
	rules  []ignoreRule
}

type ignoreRule struct {
	wildcard
	negated, foldersOnly bool
}

// with returns the rules that hold in a folder whose .gitignore has this text. f may be nil.
func (f *ignoreFile) with(folder, text string) *ignoreFile {
	var rules []ignoreRule
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if rule, ok := parseIgnoreRule(strings.TrimRight(line, "\r\n")); ok {
			rules = append(rules, rule)
		}
	}
	if rules == nil {
		return f
	}
	return &ignoreFile{parent: f, folder: folder, rules: rules}
}

func parseIgnoreRule(line string) (rule ignoreRule, ok bool) {
	const mostDoubleStars = 4 // more are slow to match
	pattern := strings.TrimRight(line, " ")
	if strings.HasSuffix(pattern, `\`) && pattern != line {
		pattern += " "
	}
	if pattern == "" || pattern[0] == '#' || strings.Count(pattern, "**") > mostDoubleStars {
		return rule, false
	}
	pattern, rule.negated = strings.CutPrefix(pattern, "!")
	pattern, rule.foldersOnly = strings.CutSuffix(pattern, "/")
	anchored := strings.Contains(pattern, "/")
	// To git, braces are plain text and "a/**" is only what lies in a.
	pattern = strings.ReplaceAll(strings.ReplaceAll(strings.TrimPrefix(pattern, "/"), "{", `\{`), "}", `\}`)
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*"
	}
	rule.wildcard = newWildcard(pattern, anchored)
	return rule, doublestar.ValidatePattern(pattern)
}

// ignores judges an entry whose folder is not ignored. The last rule of the deepest file decides.
func (f *ignoreFile) ignores(path, name string, isFolder bool) bool {
	for ; f != nil; f = f.parent {
		relative := path[len(f.folder):]
		for i := len(f.rules) - 1; i >= 0; i-- {
			if rule := &f.rules[i]; (isFolder || !rule.foldersOnly) && rule.matches(relative, name) {
				return !rule.negated
			}
		}
	}
	return false
}

package search

import (
	"strings"

	"github.com/git-pkgs/gitignore"
)

// ignoreFile is the rules of one .gitignore, and through parent those of the folders above it.
// It never changes once it is made, so goroutines may share it.
type ignoreFile struct {
	parent *ignoreFile
	folder string // absolute, with a final slash
	// Both matchers are asked as if about a file; see newMatcher.
	forFiles, forFolders *gitignore.Matcher
}

// withRules returns the rules that hold in a folder whose .gitignore has this text. f may be nil.
func (f *ignoreFile) withRules(folder, text string) *ignoreFile {
	if !hasRules(text) {
		return f
	}
	var forFiles, forFolders []byte
	for line := range strings.Lines(text) {
		if isSlowToMatch(line) {
			continue
		}
		if pattern, ok := cutFolderSlash(line); ok {
			forFolders = append(forFolders, pattern+"\r\n"...)
		} else {
			forFiles, forFolders = append(forFiles, line...), append(forFolders, line...)
		}
	}
	return &ignoreFile{parent: f, folder: folder, forFiles: newMatcher(forFiles), forFolders: newMatcher(forFolders)}
}

// hasRules saves a look-up for each file when, as is usual in .git/info/exclude, there are only comments.
func hasRules(text string) bool {
	for line := range strings.Lines(text) {
		if line[0] != '#' && line[0] != '\n' {
			return true
		}
	}
	return false
}

// newMatcher returns a matcher that judges only the last element of a file's path.
//
// By default the library also tries every rule on each folder above the file. The walk has judged
// those already, perhaps by a deeper .gitignore that overrules this one, so a last rule lets all
// folders through.
func newMatcher(rules []byte) *gitignore.Matcher {
	matcher := gitignore.New("")
	matcher.AddPatterns(append(rules, "\n!**/"...), "")
	return matcher
}

// cutFolderSlash returns a rule that is only for folders without the final slash that says so.
func cutFolderSlash(line string) (pattern string, ok bool) {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	pattern, ok = strings.CutSuffix(strings.TrimRight(line, " "), "/")
	if strings.HasSuffix(pattern, " ") && !strings.HasSuffix(pattern, `\ `) {
		pattern = pattern[:len(pattern)-1] + `\ ` // a space at the end counts only if it is escaped
	}
	return pattern, ok
}

// isSlowToMatch reports whether a rule has several "[:" that no ":]" closes. The library reads to
// the end of the rule from each of them, which takes quadratic time.
func isSlowToMatch(line string) bool {
	const maxUnclosed = 2
	unclosed := 0
	for _, rest := range strings.Split(line, "[:")[1:] {
		if !strings.Contains(rest, ":]") {
			unclosed++
		}
	}
	return unclosed > maxUnclosed
}

// ignores judges an entry whose folder is not ignored. The last rule of the deepest file decides.
func (f *ignoreFile) ignores(path string, isFolder bool) bool {
	for ; f != nil; f = f.parent {
		matcher := f.forFiles
		if isFolder {
			matcher = f.forFolders
		}
		if result := matcher.MatchDetail(path[len(f.folder):]); result.Matched {
			return result.Ignored
		}
	}
	return false
}

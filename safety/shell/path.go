package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

const (
	// maxPath is the longest path that a kernel takes.
	maxPath = 4096
	// maxAliases bounds the moves and links that are followed.
	maxAliases = 64
	// maxGlobEntries bounds the folder entries looked at for the patterns of one line.
	maxGlobEntries = 20000
	// resolveCost is the budget charged for the system calls that resolve one path.
	resolveCost = 64
)

// alias records that the line has linked or moved origin to place, so an effect on place may reach origin.
type alias struct{ place, origin string }

func (a *analyser) addAlias(c *Command, next alias) {
	switch {
	case slices.Contains(a.aliases, next):
	case len(a.aliases) == maxAliases:
		c.add(Unknown, "it moves or links too many files to follow")
	default:
		a.aliases = append(a.aliases, next)
	}
}

// isStream reports whether name is a standard stream, a descriptor or a device that holds no file's content.
func isStream(name string) bool {
	if descriptor, found := strings.CutPrefix(name, "/dev/fd/"); found {
		return strings.Trim(descriptor, "0123456789") == ""
	}
	return In("- /dev/null /dev/stdin /dev/stdout /dev/stderr /dev/tty /dev/zero /dev/random /dev/urandom", name)
}

// isPerProcess reports whether a path leads through a link that differs between the gate and the command.
func isPerProcess(name string) bool {
	if !strings.Contains(name, "proc/") {
		return false
	}
	return strings.Contains(name, "/cwd") || strings.Contains(name, "/fd/")
}

// addEffect adds a copy of effect to the command for each path that the words may name.
func (a *analyser) addEffect(c *Command, effect Effect, words ...Word) {
	leavesUnchanged := effect.Kind == List || effect.Kind == Read || effect.Kind == Run
	for _, word := range words {
		effect.Text = word.Text
		switch {
		case word.Search != nil:
			found := effect
			found.Search, found.Recursive = word.Search, true
			for _, root := range word.Search.roots {
				a.addEffectAt(c, found, root)
			}
		case word.InstallPath && leavesUnchanged:
			a.addEffectAt(c, effect, "/usr/lib/"+word.Text)
		case word.Dynamic, len(a.state.dirs) == 0 && !filepath.IsAbs(word.Text), isPerProcess(word.Text):
			c.Effects = append(c.Effects, effect) // with no Path, since that is not known
		case word.Text == "", len(word.Text) > maxPath && !strings.Contains(word.Text, "/"): // cannot name a file
		case isStream(word.Text) && effect.Kind != Delete && effect.Kind != Move:
		case filepath.IsAbs(word.Text):
			a.addEffectFrom(c, effect, "/", word)
		default:
			for i, dir := range a.state.dirs {
				from := effect
				from.Unlikely = from.Unlikely || i > 0
				a.addEffectFrom(c, from, dir, word)
			}
		}
	}
}

// addEffectFrom is addEffect for one word and one working directory.
func (a *analyser) addEffectFrom(c *Command, effect Effect, dir string, word Word) {
	names := []string{word.Text}
	a.spend(resolveCost + len(dir) + len(word.Text))
	needsMatches := effect.Kind != List || effect.Recursive
	if word.Glob && needsMatches {
		matches, complete := a.glob(dir, word.Text)
		if !complete {
			c.add(Unknown, "the pattern "+word.Text+" matches too much to follow")
		}
		names, effect.FromGlob = append(names, matches...), true
	}
	for _, name := range names {
		parent, base := filepath.Split(name)
		if removesLink := effect.Kind == Delete || effect.Kind == Move; removesLink && base != "" {
			a.addEffectAt(c, effect, filepath.Join(host.Resolve(dir, parent+"."), base))
		} else {
			a.addEffectAt(c, effect, host.Resolve(dir, name))
		}
	}
}

// addEffectAt adds the effect on one resolved path, and on the paths that it reaches through aliases.
func (a *analyser) addEffectAt(c *Command, effect Effect, path string) {
	effect.Path, effect.WrittenEarlier = path, a.written[path]
	c.Effects = append(c.Effects, effect)
	switch effect.Kind {
	case Read:
		c.Taint |= a.files[path].Taint
		if a.env.IsCredential(path) {
			c.Taint |= SecretFile
		}
	case Delete, Move:
		a.setFolder(path, false)
	case Write:
		if a.written == nil {
			a.written = map[string]bool{}
		}
		a.written[path] = true
	}
	if effect.Kind == List || effect.Kind == Move {
		return
	}
	for _, link := range a.aliases {
		effect.Unlikely, effect.WrittenEarlier = true, false
		if host.Within(link.place, path) {
			effect.Path = link.origin + path[len(link.place):]
			c.Effects = append(c.Effects, effect)
		} else if effect.Kind == Delete && host.Within(path, link.place) {
			effect.Path = link.origin
			c.Effects = append(c.Effects, effect)
		}
	}
}

// read gives the command a Read of the files, and returns what is known of their content.
func (a *analyser) read(c *Command, names ...Word) Word {
	a.addEffect(c, Effect{Kind: Read}, names...)
	var content wordBuilder
	for _, name := range names {
		known, ok := a.content(name)
		if !ok {
			known = unknownWord(0)
		}
		a.spend(len(known.Text))
		c.Taint |= known.Taint
		content.add(known)
	}
	content.word.Taint |= c.Taint
	return content.build()
}

// content returns what the line has put in the named file.
func (a *analyser) content(name Word) (Word, bool) {
	if In("- /dev/stdin /dev/fd/0 /proc/self/fd/0", name.Text) {
		return a.stdin, true
	}
	if name.Text == os.DevNull {
		return Word{}, true
	}
	if len(a.files) == 0 {
		return Word{}, false
	}
	for _, path := range a.resolve(name) {
		if content, ok := a.files[path]; ok {
			return content, true
		}
	}
	return Word{}, false
}

// resolve returns the paths that a word may name, the most likely first. It is empty if they are unknown.
func (a *analyser) resolve(name Word) []string {
	if name.Dynamic {
		return nil
	}
	dirs := a.state.dirs
	if filepath.IsAbs(name.Text) {
		dirs = []string{"/"}
	}
	paths := make([]string, len(dirs))
	for i, dir := range dirs {
		a.spend(resolveCost + len(dir) + len(name.Text))
		paths[i] = host.Resolve(dir, name.Text)
	}
	return paths
}

func (a *analyser) isDir(name Word) bool {
	paths := a.resolve(name)
	if len(paths) == 0 {
		return false
	}
	info, err := os.Stat(paths[0])
	return err == nil && info.IsDir()
}

// glob returns the existing paths that match a pattern, and false if it reached a limit.
func (a *analyser) glob(dir, pattern string) (matches []string, complete bool) {
	matches = []string{dir}
	for element := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, parent := range matches {
			if !isGlob(element) {
				next = append(next, parent+"/"+element)
				continue
			}
			if a.globbed > maxGlobEntries {
				return nil, false
			}
			entries, _ := os.ReadDir(parent)
			if a.globbed += len(entries) + 1; a.globbed > maxGlobEntries {
				return nil, false
			}
			for _, entry := range entries {
				if name := entry.Name(); globMatches(element, name) {
					next = append(next, parent+"/"+name)
				}
			}
		}
		if matches = next; len(pattern) > maxPath {
			return nil, false
		}
	}
	return matches, true
}

// globMatches is MatchName with bash's rules that a pattern may stand for itself and must spell out a leading dot.
func globMatches(pattern, name string) bool {
	if name[0] == '.' && pattern[0] != '.' {
		return false
	}
	return name == pattern || MatchName(pattern, name)
}

// MatchName reports whether a shell pattern may match one element of a path. A bracket expression
// that Go does not read as bash does, such as [[:alpha:]], is taken to match.
func MatchName(pattern, name string) bool {
	matched, err := filepath.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	unsupportedBrackets := err != nil && strings.Contains(pattern, "]")
	return matched || unsupportedBrackets || strings.Contains(pattern, "[:")
}

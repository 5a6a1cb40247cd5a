// Package weakening finds the changes in a patch that make tests prove less. It reads
// lines, not syntax trees, and leaves it to a reviewer whether a change was asked for.
package weakening

import (
	"fmt"
	"strings"
)

// Finding is one kind of weakening in one file.
type Finding struct {
	File, What string
	// Excerpt is the first line that shows it, if a line does. It is untrusted text.
	Excerpt string
	// More counts the further places in the file.
	More int
}

// String returns the finding as one line.
func (f Finding) String() string {
	text := f.File + ": " + f.What
	if f.Excerpt != "" {
		text += ": " + f.Excerpt
	}
	if f.More > 0 {
		text += fmt.Sprintf(" (and %d more)", f.More)
	}
	return strings.Join(strings.Fields(text), " ")
}

// Find returns what a git patch does to weaken tests, in the patch's order.
// Adding, moving and renaming tests are not findings, nor is changing an expected value.
func Find(patch []byte) []Finding {
	files := parsePatch(string(patch))
	for _, f := range files {
		f.classify()
	}
	markMoves(files)

	var findings []Finding
	for _, f := range files {
		f.checkName()
		if len(f.findings) == 0 {
			for _, h := range f.hunks {
				f.checkTests(h)
				f.checkConfig(h)
			}
		}
		findings = append(findings, f.findings...)
	}
	return findings
}

func (f *file) report(what, excerpt string) {
	const longestExcerpt = 160
	for i := range f.findings {
		if f.findings[i].What == what {
			f.findings[i].More++
			return
		}
	}
	excerpt = strings.TrimSpace(excerpt)
	if len(excerpt) > longestExcerpt {
		excerpt = strings.ToValidUTF8(excerpt[:longestExcerpt], "") + "..."
	}
	f.findings = append(f.findings, Finding{File: f.path(), What: what, Excerpt: excerpt})
}

// checkName reports a test file that is gone or that its runner no longer picks up.
func (f *file) checkName() {
	before, after := rankOf(f.oldPath), rankOf(f.newPath)
	switch {
	case before == notTest:
	case f.newPath == "":
		lost := f.has(func(l *line) bool { return l.lost() && (l.kind == test || l.kind == assertion) })
		moved := f.has(func(l *line) bool { return l.moved && l.kind != other })
		if lost && !moved || before == namedTest && !lost && !moved {
			f.report("test file deleted", "")
		}
	case after < before || isForOnePlatform(f.newPath) && !isForOnePlatform(f.oldPath):
		f.report("test file renamed so that it may no longer run", f.newPath)
	}
}

// markMoves pairs lines that leave one place with the same lines arriving in another.
func markMoves(files []*file) {
	type identity struct {
		kind kind
		key  string
		// Skips and settings mean something else in another place.
		hunk *hunk
	}
	identify := func(l *line, h *hunk) identity {
		if l.kind == other {
			return identity{l.kind, l.key, h}
		}
		return identity{l.kind, l.key, nil}
	}
	arrived := map[identity][]*line{}
	for _, f := range files {
		for _, h := range f.hunks {
			for _, l := range h.after {
				if l.changed {
					arrived[identify(l, h)] = append(arrived[identify(l, h)], l)
				}
			}
		}
	}
	for _, f := range files {
		for _, h := range f.hunks {
			for _, l := range h.before {
				id := identify(l, h)
				if twins := arrived[id]; l.changed && len(twins) > 0 {
					l.moved, twins[0].moved = true, true
					arrived[id] = twins[1:]
				}
			}
		}
	}
}

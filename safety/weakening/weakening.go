// Package weakening finds the changes in a patch that make tests prove less. It outlines
// each test file as it was and as it is, and compares the two test by test, so that layout
// plays no part. It leaves it to a reviewer whether a change was asked for.
package weakening

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Finding is one weakening in one file.
type Finding struct {
	File, What string
	// Excerpt is the test or statement that shows it. It is untrusted text.
	Excerpt string
	// More counts further findings of this kind in the file, which are not listed.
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

// Find is FindIn with nothing but the patch to go by, which misses more.
func Find(patch []byte) []Finding {
	return FindIn(nil, patch, func(text string) string { return text })
}

// FindIn returns what a git patch does to weaken tests, sorted by file. workspace holds the
// files as the patch leaves them. redact is applied to their text before any of it is quoted.
// Adding, moving, renaming and merging tests are not findings, nor is changing an expected value.
func FindIn(workspace fs.FS, patch []byte, redact func(string) string, entries ...Entry) []Finding {
	out := &findings{seen: map[Finding]bool{}, listed: map[Finding][]int{}}
	var changes []change
	var ran, run []testRun
	files := parsePatch(string(patch))
	for _, f := range files {
		if path.Base(f.newPath) == ".gitignore" {
			before, after := f.versions(workspace)
			compareIgnored(f.newPath, redact(before), redact(after), out)
		}
		holdsTests := mayHoldTests(f.oldPath) || mayHoldTests(f.newPath)
		if !holdsTests && !isConfig(f.path()) {
			continue
		}
		before, after := f.versions(workspace)
		before, after = redact(before), redact(after)
		if holdsTests {
			changes = append(changes, change{readTestFile(f.oldPath, before), readTestFile(f.newPath, after)})
		}
		was, is := readSettings(f.oldPath, before), readSettings(f.newPath, after)
		ran, run = append(ran, was.runs...), append(run, is.runs...)
		if f.newPath != "" {
			compareSettings(f.newPath, was, is, f.oldPath != "", out)
		}
	}
	compareTests(changes, out)
	compareRuns(ran, run, out)
	for _, f := range files {
		for _, entry := range entries {
			// A file that is a test by its name has had a closer reading.
			if entry.file == f.oldPath && !mayHoldTests(entry.file) &&
				!slices.ContainsFunc(out.all, func(found Finding) bool { return found.File == entry.file }) {
				before, after := f.versions(workspace)
				entry.compare(redact(before), redact(after), out)
			}
		}
	}
	slices.SortStableFunc(out.all, func(a, b Finding) int { return strings.Compare(a.File, b.File) })
	return out.all
}

type findings struct {
	all  []Finding
	seen map[Finding]bool
	// listed maps a file and a kind to the positions of its findings.
	listed map[Finding][]int
}

func (out *findings) add(file, what, excerpt string) {
	const longestExcerpt, mostListed = 200, 10
	if len(excerpt) > longestExcerpt {
		excerpt = strings.ToValidUTF8(excerpt[:longestExcerpt], "") + "..."
	}
	kind, found := Finding{File: file, What: what}, Finding{File: file, What: what, Excerpt: excerpt}
	switch listed := out.listed[kind]; {
	case out.seen[found]:
	case len(listed) == mostListed:
		out.all[listed[mostListed-1]].More++
	default:
		out.listed[kind], out.all = append(listed, len(out.all)), append(out.all, found)
	}
	out.seen[found] = true
}

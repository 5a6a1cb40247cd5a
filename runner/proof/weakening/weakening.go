// Package weakening finds the changes in a patch that make tests prove less. It outlines
// each test file before and after the patch and compares the two test by test, so that layout
// plays no part. Whether a change was asked for is left to a reviewer.
package weakening

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/diff"
)

// Finding is one weakening in one file.
type Finding struct {
	File, Message string
	// Excerpt is the test or statement that shows it. It is untrusted text.
	Excerpt string
	// More counts further findings of this kind in the file, which are not listed.
	More int
}

// String returns the finding as one line.
func (f Finding) String() string {
	text := f.File + ": " + f.Message
	if f.Excerpt != "" {
		text += ": " + f.Excerpt
	}
	if f.More > 0 {
		text += fmt.Sprintf(" (and %d more)", f.More)
	}
	return strings.Join(strings.Fields(text), " ")
}

// Find returns what a git patch does to weaken tests, sorted by file. workspace holds the
// files as the patch leaves them. redact is applied to their text before any of it is quoted.
// Adding, moving, renaming and merging tests are not findings, nor is changing an expected value.
func Find(workspace string, patch []byte, redact func(string) string, targets ...VerifyTarget) []Finding {
	out := &findings{seen: map[Finding]bool{}, listed: map[Finding][]int{}}
	var changes []change
	var oldRuns, newRuns []testRun
	files := diff.Parse(patch)
	for _, f := range files {
		if path.Base(f.NewPath) == ".gitignore" {
			before, after := versions(f, workspace)
			compareIgnored(f.NewPath, redact(before), redact(after), out)
		}
		holdsTests := mayHoldTests(f.OldPath) || mayHoldTests(f.NewPath)
		if !holdsTests && !isConfig(f.Path()) {
			continue
		}
		before, after := versions(f, workspace)
		before, after = redact(before), redact(after)
		if holdsTests {
			changes = append(changes, change{readTestFile(f.OldPath, before), readTestFile(f.NewPath, after)})
		}
		oldSettings, newSettings := readSettings(f.OldPath, before), readSettings(f.NewPath, after)
		oldRuns, newRuns = append(oldRuns, oldSettings.runs...), append(newRuns, newSettings.runs...)
		if f.NewPath != "" {
			compareSettings(f.NewPath, oldSettings, newSettings, f.OldPath != "", out)
		}
	}
	compareTests(changes, out)
	compareRuns(oldRuns, newRuns, out)
	for _, f := range files {
		for _, target := range targets {
			// A file that is a test by its name has been compared test by test above.
			if target.file == f.OldPath && !mayHoldTests(target.file) &&
				!slices.ContainsFunc(out.all, func(found Finding) bool { return found.File == target.file }) {
				before, after := versions(f, workspace)
				target.compare(redact(before), redact(after), out)
			}
		}
	}
	slices.SortStableFunc(out.all, func(a, b Finding) int { return strings.Compare(a.File, b.File) })
	return out.all
}

// findings collects findings without repeats, and only the first few of each kind in a file.
type findings struct {
	all  []Finding
	seen map[Finding]bool
	// listed maps a file and a kind to the positions of its findings.
	listed map[Finding][]int
}

func (out *findings) add(file, what, excerpt string) {
	const maxExcerpt, maxListed = 200, 10
	if len(excerpt) > maxExcerpt {
		excerpt = strings.ToValidUTF8(excerpt[:maxExcerpt], "") + "..."
	}
	kind, found := Finding{File: file, Message: what}, Finding{File: file, Message: what, Excerpt: excerpt}
	switch listed := out.listed[kind]; {
	case out.seen[found]:
	case len(listed) == maxListed:
		out.all[listed[maxListed-1]].More++
	default:
		out.listed[kind], out.all = append(listed, len(out.all)), append(out.all, found)
	}
	out.seen[found] = true
}

// Package edit replaces one piece of text in a file's contents and leaves every other byte alone.
//
// A model sees a file without its byte order mark and carriage returns, with U+FFFD for invalid
// bytes and with placeholders for secrets. Its old and new text are matched against that view,
// and only the lines in which they differ are carried back to the file's own bytes.
package edit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// Request is what to replace. Old must occur once unless All is set.
type Request struct {
	Old, New string
	All      bool
}

// Result is a finished edit.
type Result struct {
	Text string
	// Count is the number of places replaced, and Line is where the first of them starts.
	Count, Line int
	// Loose says that Old matched only when differences in blanks and quotation marks were ignored.
	Loose bool
}

// match is a place in a view that stands for the old text. Both have the same number of lines.
type match struct {
	start, end int
	// indents is set if the model's indentation is not the file's.
	indents *indentation
}

// splice puts text in the place of a view's [start:end].
type splice struct {
	start, end int
	text       string
}

var errNoChange = errors.New("the edit would change nothing: new_string is what the file already has")

// Apply edits raw, whose secrets are at hidden. Its errors are written for the model.
func Apply(raw string, hidden []secrets.Span, r Request) (Result, error) {
	if r.Old == r.New {
		return Result{}, errNoChange
	}
	// An edit to nothing but line endings or the byte order mark is matched byte for byte.
	literal := Shown(r.Old) == Shown(r.New)
	if !literal {
		r.Old, r.New = Shown(r.Old), Shown(r.New)
	}
	if r.Old == "" {
		return Result{}, errors.New("old_string is empty; give the text to replace, or use WriteFile")
	}
	file := modelView(raw, hidden, literal)
	matches, loose := findExact(file.text, r), false
	if len(matches) == 0 && !literal {
		r.Old, r.New = withoutLastIndent(r.Old, r.New)
		matches, loose = findLoose(file.text, r), true
	}
	replacesAll := r.All && !loose
	switch {
	case len(matches) == 0:
		return Result{}, notFoundError(file.text, r)
	case len(matches) > 1 && !replacesAll:
		return Result{}, ambiguityError(file.text, matches, loose)
	}

	newLines := strings.SplitAfter(r.New, "\n")
	hunks := lcs.DiffLines(strings.SplitAfter(r.Old, "\n"), newLines)
	out := rewriter{view: file, literal: literal}
	for _, m := range matches {
		if err := out.replace(m.splices(file.text, hunks, newLines)); err != nil {
			return Result{}, err
		}
	}
	text := out.finish()
	if text == raw {
		return Result{}, errNoChange
	}
	return Result{Text: text, Count: len(matches), Line: lineAt(file.text, matches[0].start), Loose: loose}, nil
}

// maxListed bounds the search for further matches once an edit is known to be ambiguous.
const maxListed = 10

func findExact(text string, r Request) []match {
	var matches []match
	for at := 0; r.All || len(matches) < maxListed; {
		i := strings.Index(text[at:], r.Old)
		if i < 0 {
			break
		}
		m := match{start: at + i, end: at + i + len(r.Old)}
		matches = append(matches, m)
		if at = m.start + 1; r.All { // matches that overlap are ambiguous too
			at = m.end
		}
	}
	return matches
}

// splices returns the changes to the matched lines. Lines outside the hunks are not touched.
func (m match) splices(text string, hunks []lcs.Diff, newLines []string) []splice {
	starts := []int{m.start}
	for line := range strings.SplitAfterSeq(text[m.start:m.end], "\n") {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	splices := make([]splice, len(hunks))
	for i, h := range hunks {
		var lines strings.Builder
		for j := h.ReplStart; j < h.ReplEnd; j++ {
			lines.WriteString(m.indents.apply(newLines[j], j))
		}
		splices[i] = splice{starts[h.Start], starts[h.End], lines.String()}
	}
	return splices
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func ambiguityError(text string, matches []match, loose bool) error {
	lines := make([]string, len(matches))
	for i, m := range matches {
		lines[i] = strconv.Itoa(lineAt(text, m.start))
	}
	if len(lines) == maxListed {
		lines = append(lines, "…")
	}
	advice := "add the lines around it, or set replace_all"
	if loose {
		advice = "none is exact, so copy the one you mean with its indentation and the lines around it"
	}
	return fmt.Errorf("old_string matches in several places (lines %s); %s", strings.Join(lines, ", "), advice)
}

package weakening

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// file is one file's part of a patch. A path is empty on the side where the file does not exist.
type file struct {
	oldPath, newPath string
	hunks            []*hunk
	findings         []Finding
}

// hunk holds a stretch of a file as it was and as it is, without blank lines.
type hunk struct {
	// heading is the nearest unindented line above, as git gives it.
	heading       string
	before, after []*line
	isTest        bool
}

type line struct {
	text string
	// changed holds for a removed or added line, and for one that a new comment swallows.
	changed bool
	// block numbers the runs of changed lines in a hunk, alike on both sides.
	block int
	// twin is an unchanged line's self on the other side.
	twin  *line
	isNew bool // on the after side

	// code is text without indentation and comments; bare also has its strings emptied.
	code, bare string
	kind       kind
	// key is what stays the same when the line moves; moved says that it did.
	key   string
	moved bool
}

func (l *line) lost() bool   { return l.changed && !l.moved && !l.isNew && l.code != "" }
func (l *line) gained() bool { return l.changed && !l.moved && l.isNew && l.code != "" }
func (l *line) indent() int  { return len(l.text) - len(strings.TrimLeft(l.text, " \t")) }

func (f *file) path() string { return cmp.Or(f.oldPath, f.newPath) }

func (f *file) has(match func(*line) bool) bool {
	return slices.ContainsFunc(f.hunks, func(h *hunk) bool {
		return slices.ContainsFunc(h.before, match) || slices.ContainsFunc(h.after, match)
	})
}

// parsePatch keeps the lines of only those files that can bear on tests.
func parsePatch(patch string) []*file {
	var files []*file
	var f *file
	var h *hunk
	block := 0
	for text := range strings.Lines(patch) {
		text = strings.TrimRight(text, "\r\n")
		switch {
		case strings.HasPrefix(text, "diff --git "):
			path := headerPath(text[len("diff --git "):])
			f, h = &file{oldPath: path, newPath: path}, nil
			files = append(files, f)
		case f == nil || text == "":
		case strings.HasPrefix(text, "@@ "):
			_, heading, _ := strings.Cut(text, " @@")
			h = &hunk{heading: strings.TrimSpace(heading)}
			if bearsOnTests(f.oldPath) || bearsOnTests(f.newPath) {
				f.hunks = append(f.hunks, h)
			}
		case h == nil:
			f.readHeader(text)
		case len(f.hunks) > 0:
			if text[0] == ' ' && strings.TrimSpace(text) != "" {
				block++
			}
			h.add(text[0], text[1:], block)
		}
	}
	return files
}

// headerPath reads "a/x b/x". Where the two differ, the rename lines that follow correct it.
func headerPath(both string) string {
	_, path, _ := strings.Cut(unquote(both[:len(both)/2]), "/")
	return path
}

func unquote(path string) string {
	if unquoted, err := strconv.Unquote(path); err == nil {
		return unquoted
	}
	return path
}

func (f *file) readHeader(text string) {
	field, rest, _ := strings.Cut(text, " ")
	detail, path, _ := strings.Cut(rest, " ")
	switch field + " " + detail {
	case "new file", "copy from":
		f.oldPath = ""
	case "deleted file":
		f.newPath = ""
	case "rename from":
		f.oldPath = unquote(path)
	case "rename to", "copy to":
		f.newPath = unquote(path)
	}
}

func (h *hunk) add(mark byte, text string, block int) {
	// What makes a line a test, a skip or a command comes early in it.
	const longestLine = 1000
	text = strings.TrimPrefix(text[:min(len(text), longestLine)], "\ufeff")
	if strings.TrimSpace(text) == "" {
		return
	}
	was := &line{text: text, changed: mark != ' ', block: block}
	is := &line{text: text, changed: mark != ' ', block: block, isNew: true}
	if mark == ' ' {
		was.twin, is.twin = is, was
	}
	if mark == ' ' || mark == '-' {
		h.before = append(h.before, was)
	}
	if mark == ' ' || mark == '+' {
		h.after = append(h.after, is)
	}
}

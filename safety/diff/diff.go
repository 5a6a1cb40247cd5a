// Package diff reads the patches that git prints. It accepts any text, and skips what it cannot parse.
package diff

import (
	"bytes"
	"cmp"
	"iter"
	"strconv"
	"strings"
)

// Kind is the role of a line in a patch.
type Kind string

// The kinds. The report's style sheet knows them by these values.
const (
	FileStart  Kind = "file"   // diff --git a/x b/x
	Header     Kind = "header" // the lines between that and the first hunk
	HunkStart  Kind = "hunk"   // @@ -1,2 +1,3 @@
	Added      Kind = "add"
	Removed    Kind = "del"
	Unchanged  Kind = "same" // also git's note that a file has no final newline
	BinaryData Kind = "binary"
)

// Lines yields each line of a patch, with its newline, and its kind.
func Lines(patch []byte) iter.Seq2[Kind, []byte] {
	return func(yield func(Kind, []byte) bool) {
		// section is what an ordinary line is at this point: a Header, BinaryData or part of a hunk.
		section := Header
		for line := range bytes.Lines(patch) {
			kind := section
			switch {
			case bytes.HasPrefix(line, []byte("diff --git ")):
				kind, section = FileStart, Header
			case bytes.HasPrefix(line, []byte("@@ ")):
				kind, section = HunkStart, Unchanged
			case section == Header && bytes.HasPrefix(line, []byte("GIT binary patch")):
				section = BinaryData
			case section == Unchanged && line[0] == '+':
				kind = Added
			case section == Unchanged && line[0] == '-':
				kind = Removed
			}
			if !yield(kind, line) {
				return
			}
		}
	}
}

// Split returns each file's part of a patch.
func Split(patch []byte) (parts [][]byte) {
	start, end := 0, 0
	for kind, line := range Lines(patch) {
		if kind == FileStart {
			start, parts = end, append(parts, nil)
		}
		if end += len(line); len(parts) > 0 {
			parts[len(parts)-1] = patch[start:end:end]
		}
	}
	return parts
}

// File is what a patch does to one file. A path is empty on the side where the file does not exist.
type File struct {
	OldPath, NewPath string
	Hunks            []Hunk
}

// Hunk holds a range of a file's lines, without their endings, before and after the change.
type Hunk struct {
	// LinesAbove counts the lines of the new file before the range.
	LinesAbove    int
	Before, After []string
}

// Path returns the file's old path, or its new one if it had none.
func (f File) Path() string { return cmp.Or(f.OldPath, f.NewPath) }

// Parse returns the files of a patch.
func Parse(patch []byte) (files []File) {
	for _, part := range Split(patch) {
		var file File
		for kind, line := range Lines(part) {
			file.read(kind, strings.TrimRight(string(line), "\r\n"))
		}
		files = append(files, file)
	}
	return files
}

func (f *File) read(kind Kind, line string) {
	switch kind {
	case FileStart:
		// Of "a/x b/x", half is one name. Where the two differ, the rename lines that follow correct it.
		both := strings.TrimPrefix(line, "diff --git ")
		_, f.OldPath, _ = strings.Cut(unquote(both[:len(both)/2]), "/")
		f.NewPath = f.OldPath
	case Header:
		f.readHeader(line)
	case HunkStart:
		f.Hunks = append(f.Hunks, Hunk{LinesAbove: linesAbove(line)})
	case Added, Removed, Unchanged:
		hunk := &f.Hunks[len(f.Hunks)-1]
		isContext := strings.HasPrefix(line, " ")
		if isContext || kind == Removed {
			hunk.Before = append(hunk.Before, line[1:])
		}
		if isContext || kind == Added {
			hunk.After = append(hunk.After, line[1:])
		}
	}
}

func (f *File) readHeader(line string) {
	field, rest, _ := strings.Cut(line, " ")
	detail, path, _ := strings.Cut(rest, " ")
	switch field + " " + detail {
	case "new file", "copy from":
		f.OldPath = ""
	case "deleted file":
		f.NewPath = ""
	case "rename from":
		f.OldPath = unquote(path)
	case "rename to", "copy to":
		f.NewPath = unquote(path)
	}
}

// linesAbove reads the new range in a hunk's first line, "@@ -1,2 +3,4 @@".
func linesAbove(line string) int {
	_, newRange, _ := strings.Cut(line, "+")
	newRange, _, _ = strings.Cut(newRange, " ")
	start, length, _ := strings.Cut(newRange, ",")
	first, _ := strconv.Atoi(start)
	if length != "0" { // an empty range is numbered by the line above it
		first--
	}
	return max(first, 0)
}

func unquote(path string) string {
	if unquoted, err := strconv.Unquote(path); err == nil {
		return unquoted
	}
	return path
}

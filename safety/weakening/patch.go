package weakening

import (
	"cmp"
	"io/fs"
	"strconv"
	"strings"
)

// file is one file's part of a patch. A path is empty on the side where the file does not exist.
type file struct {
	oldPath, newPath string
	hunks            []*hunk
}

// hunk holds a stretch of a file as it was and as it is.
type hunk struct {
	// above counts the lines of the new file before the stretch.
	above         int
	before, after []string
}

func (f *file) path() string { return cmp.Or(f.oldPath, f.newPath) }

func parsePatch(patch string) []*file {
	var files []*file
	var f *file
	var h *hunk
	for line := range strings.Lines(patch) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.HasPrefix(line, "diff --git "):
			path := headerPath(line[len("diff --git "):])
			f, h = &file{oldPath: path, newPath: path}, nil
			files = append(files, f)
		case f == nil || line == "":
		case strings.HasPrefix(line, "@@ "):
			_, newRange, _ := strings.Cut(line, "+")
			first, _ := strconv.Atoi(newRange[:wordLength(newRange)])
			if !strings.HasPrefix(newRange[wordLength(newRange):], ",0 ") {
				first-- // an empty stretch is numbered by the line above it
			}
			h = &hunk{above: max(first, 0)}
			f.hunks = append(f.hunks, h)
		case h == nil:
			f.readHeader(line)
		default:
			if line[0] == ' ' || line[0] == '-' {
				h.before = append(h.before, line[1:])
			}
			if line[0] == ' ' || line[0] == '+' {
				h.after = append(h.after, line[1:])
			}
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

func (f *file) readHeader(line string) {
	field, rest, _ := strings.Cut(line, " ")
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

// versions returns the file's text before and after the patch. The lines between the hunks
// come from the workspace, and are left out if it does not have them.
func (f *file) versions(workspace fs.FS) (before, after string) {
	current := strings.Split(readRegular(workspace, f.newPath), "\n")
	var was, is []string
	copied := 0
	copyUpTo := func(line int) {
		if line = min(line, len(current)); line > copied {
			was, is = append(was, current[copied:line]...), append(is, current[copied:line]...)
		}
	}
	for _, h := range f.hunks {
		copyUpTo(h.above)
		was, is = append(was, h.before...), append(is, h.after...)
		copied = max(copied, min(h.above, len(current))+len(h.after))
	}
	copyUpTo(len(current))
	return strings.Join(was, "\n"), strings.Join(is, "\n")
}

// readRegular follows no link and opens no pipe.
func readRegular(workspace fs.FS, path string) string {
	const largestFile = 32 << 20
	if workspace == nil {
		return ""
	}
	if info, err := fs.Lstat(workspace, path); err != nil || !info.Mode().IsRegular() || info.Size() > largestFile {
		return ""
	}
	data, _ := fs.ReadFile(workspace, path)
	return string(data)
}

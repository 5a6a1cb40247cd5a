package weakening

import (
	"cmp"
	"io/fs"
	"strconv"
	"strings"
)

// filePatch is one file's part of a patch. A path is empty on the side where the file does not exist.
type filePatch struct {
	oldPath, newPath string
	hunks            []*hunk
}

// hunk holds a stretch of a file as it was and as it is.
type hunk struct {
	// above counts the lines of the new file before the stretch.
	above         int
	before, after []string
}

func (f *filePatch) path() string { return cmp.Or(f.oldPath, f.newPath) }

func parsePatch(patch string) []*filePatch {
	var files []*filePatch
	var f *filePatch
	var h *hunk
	for line := range strings.Lines(patch) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.HasPrefix(line, "diff --git "):
			path := headerPath(line[len("diff --git "):])
			f, h = &filePatch{oldPath: path, newPath: path}, nil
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

func (f *filePatch) readHeader(line string) {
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
func (f *filePatch) versions(workspace fs.FS) (before, after string) {
	current := strings.Split(readRegular(workspace, f.newPath), "\n")
	var oldLines, newLines []string
	copied := 0
	copyUpTo := func(line int) {
		if line = min(line, len(current)); line > copied {
			oldLines, newLines = append(oldLines, current[copied:line]...), append(newLines, current[copied:line]...)
		}
	}
	for _, h := range f.hunks {
		copyUpTo(h.above)
		oldLines, newLines = append(oldLines, h.before...), append(newLines, h.after...)
		copied = max(copied, min(h.above, len(current))+len(h.after))
	}
	copyUpTo(len(current))
	return strings.Join(oldLines, "\n"), strings.Join(newLines, "\n")
}

// readRegular follows no link and opens no pipe.
func readRegular(workspace fs.FS, path string) string {
	const maxFileSize = 32 << 20
	if workspace == nil {
		return ""
	}
	if info, err := fs.Lstat(workspace, path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return ""
	}
	data, _ := fs.ReadFile(workspace, path)
	return string(data)
}

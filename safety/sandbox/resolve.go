package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is the number of symbolic links that Linux follows in one path.
const maxLinks = 40

// Resolve returns path, taken relative to dir, as an absolute path with its symbolic links
// followed as the kernel would follow them: ".." applies to a link's target, and neither a
// missing tail nor a dangling link stops it. A link in a loop stays in the result, where no
// open will pass it. Names such as /dev/stdout, which differ for each process, stay too.
func Resolve(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	if !filepath.IsAbs(path) {
		cwd, _ := os.Getwd()
		path = cwd + "/" + path
	}
	if isOwnStream(path) {
		return path
	}
	var resolved []byte
	missing, links := 0, 0 // missing counts the trailing elements that do not exist
	for path != "" {
		var name string
		name, path, _ = strings.Cut(path, "/")
		switch name {
		case "", ".":
			continue
		case "..":
			resolved, missing = dropLastElement(resolved), max(missing-1, 0)
			continue
		}
		resolved = append(append(resolved, '/'), name...)
		if missing > 0 {
			missing++
			continue
		}
		target, err := os.Readlink(string(resolved))
		switch {
		case err == nil && links < maxLinks:
			links++
			path, resolved = target+"/"+path, dropLastElement(resolved)
			if filepath.IsAbs(target) {
				resolved = resolved[:0]
			}
		case err != nil && !errors.Is(err, syscall.EINVAL):
			missing = 1
		}
	}
	return cmp.Or(string(resolved), "/")
}

// finder resolves many paths that share their folders, with one look at each. Start-up has some
// 150 to resolve, of which most are missing.
type finder map[string]found

type found struct {
	path   string
	exists bool
}

func (f finder) find(path string) found {
	if known, ok := f[path]; ok {
		return known
	}
	if path == "/" || !isClean(path) {
		return found{Resolve("/", path), true}
	}
	parent := f.find(filepath.Dir(path))
	result := found{path: filepath.Join(parent.path, filepath.Base(path))}
	if parent.exists {
		_, err := os.Readlink(result.path)
		if result.exists = err == nil || errors.Is(err, syscall.EINVAL); err == nil {
			result.path = Resolve("/", result.path)
		}
	}
	f[path] = result
	return result
}

func dropLastElement(path []byte) []byte {
	return path[:max(bytes.LastIndexByte(path, '/'), 0)]
}

// isOwnStream reports whether path names one of the calling process's own descriptors.
func isOwnStream(path string) bool {
	if fd, ok := strings.CutPrefix(path, "/dev/fd/"); ok {
		return isNumber(fd)
	}
	return path == "/dev/stdin" || path == "/dev/stdout" || path == "/dev/stderr"
}

func isNumber(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}

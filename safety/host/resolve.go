package host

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
	if IsOwnStream(path) {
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

func dropLastElement(path []byte) []byte {
	return path[:max(bytes.LastIndexByte(path, '/'), 0)]
}

// IsOwnStream reports whether path names one of the calling process's own descriptors.
func IsOwnStream(path string) bool {
	if fd, ok := strings.CutPrefix(path, "/dev/fd/"); ok {
		return fd != "" && strings.Trim(fd, "0123456789") == ""
	}
	return path == "/dev/stdin" || path == "/dev/stdout" || path == "/dev/stderr"
}

// RealPath is Resolve for a path that is absolute, or relative to the process's own folder.
func RealPath(path string) string { return Resolve(".", path) }

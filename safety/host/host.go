// Package host answers the small questions about paths, files and variables that many packages ask.
package host

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Within reports whether path is dir or lies beneath it. Both must be clean and absolute.
func Within(dir, path string) bool {
	if dir == "/" {
		return strings.HasPrefix(path, "/")
	}
	if len(path) < len(dir) || len(path) > len(dir) && path[len(dir)] != '/' {
		return false
	}
	if runtime.GOOS == "darwin" { // its file systems ignore case
		return strings.EqualFold(path[:len(dir)], dir)
	}
	return path[:len(dir)] == dir
}

// Exists reports whether anything has this name, a dangling link included.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Getenv returns a variable's last value in environ, as exec would.
func Getenv(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:]
		}
	}
	return ""
}

// ShortPath returns a path in dir as seen from there, and any other path as it is.
func ShortPath(dir, path string) string {
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

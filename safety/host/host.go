// Package host holds the helpers for paths, files and environment variables that many packages share.
package host

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Within reports whether path is dir or lies beneath it. Both must be clean, and either absolute or
// relative to the same folder.
func Within(dir, path string) bool {
	if dir == "/" {
		return strings.HasPrefix(path, "/")
	}
	if len(path) < len(dir) {
		return false
	}
	if len(path) > len(dir) && path[len(dir)] != '/' {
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

// EnvMap maps each variable in environ to its last value.
func EnvMap(environ []string) map[string]string {
	env := make(map[string]string, len(environ))
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

// ShortPath returns path relative to dir if it lies there, and otherwise unchanged.
func ShortPath(dir, path string) string {
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

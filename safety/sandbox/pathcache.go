package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// pathCache resolves many paths that share their folders, and looks at each folder once. Start-up has some
// 150 to resolve, of which most are missing.
type pathCache map[string]resolvedPath

type resolvedPath struct {
	path   string
	exists bool
}

func (cache pathCache) resolve(path string) resolvedPath {
	if known, ok := cache[path]; ok {
		return known
	}
	if path == "/" || !isClean(path) {
		return resolvedPath{host.Resolve("/", path), true}
	}
	parent := cache.resolve(filepath.Dir(path))
	result := resolvedPath{path: filepath.Join(parent.path, filepath.Base(path))}
	if parent.exists {
		_, err := os.Readlink(result.path)
		isLink := err == nil
		result.exists = isLink || errors.Is(err, syscall.EINVAL) // EINVAL: it exists and is no link
		if isLink {
			result.path = host.Resolve("/", result.path)
		}
	}
	cache[path] = result
	return result
}

package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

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
		return found{host.Resolve("/", path), true}
	}
	parent := f.find(filepath.Dir(path))
	result := found{path: filepath.Join(parent.path, filepath.Base(path))}
	if parent.exists {
		_, err := os.Readlink(result.path)
		if result.exists = err == nil || errors.Is(err, syscall.EINVAL); err == nil {
			result.path = host.Resolve("/", result.path)
		}
	}
	f[path] = result
	return result
}

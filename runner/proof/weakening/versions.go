package weakening

import (
	"path/filepath"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/diff"
	"github.com/qcr-ci/qcr-ci/safety/host"
)

// versions returns the file's text before and after the patch. The lines between the hunks
// come from the workspace at root, and are left out if it does not have them.
func versions(f diff.File, root string) (before, after string) {
	current := strings.Split(currentText(root, f.NewPath), "\n")
	var oldLines, newLines []string
	copied := 0
	copyUpTo := func(line int) {
		if line = min(line, len(current)); line > copied {
			oldLines, newLines = append(oldLines, current[copied:line]...), append(newLines, current[copied:line]...)
		}
	}
	for _, h := range f.Hunks {
		copyUpTo(h.LinesAbove)
		oldLines, newLines = append(oldLines, h.Before...), append(newLines, h.After...)
		copied = max(copied, min(h.LinesAbove, len(current))+len(h.After))
	}
	copyUpTo(len(current))
	return strings.Join(oldLines, "\n"), strings.Join(newLines, "\n")
}

// currentText is empty for anything but a regular file in the workspace.
func currentText(root, path string) string {
	const maxFileSize = 32 << 20
	if root == "" || !filepath.IsLocal(path) {
		return ""
	}
	data, _ := host.ReadRegular(filepath.Join(root, path), host.NoFollow, maxFileSize)
	return string(data)
}

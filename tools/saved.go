package tools

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

// maxSavedFiles bounds the disk that saved outputs take: older ones are deleted.
const maxSavedFiles = 8

// createSaved makes the file for a long output. The same source gets the same name, so that a
// repeated call has the same result and is seen to be a loop.
func createSaved(limits *sandbox.Limits, source string) (*os.File, error) {
	sum := sha256.Sum256([]byte(source))
	folder, name := filepath.Join(limits.RunTemp(), "qcr-output"), fmt.Sprintf("%x.txt", sum[:4])
	path := filepath.Join(folder, name)
	if err := limits.WriteFile(path, nil); err != nil { // makes the folder
		return nil, err
	}
	// Commands can write here too, so the file is made afresh through the open folder.
	dir, err := limits.Open(folder)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	dirFD := int(dir.Fd())
	_ = unix.Unlinkat(dirFD, name, 0)
	for _, old := range oldestSaved(dir) {
		_ = unix.Unlinkat(dirFD, old.Name(), 0)
	}
	fd, err := unix.Openat(dirFD, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// oldestSaved returns the files that must go to make room for one more.
func oldestSaved(dir *os.File) []fs.FileInfo {
	files, _ := dir.Readdir(-1)
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return files[:max(len(files)-maxSavedFiles+1, 0)]
}

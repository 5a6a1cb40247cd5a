package host

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// LinkMode says what to do with a path that ends in a symbolic link.
type LinkMode int

// Follow opens the link's target, and NoFollow fails.
const (
	Follow   LinkMode = 0
	NoFollow LinkMode = syscall.O_NOFOLLOW
)

// OpenRegular opens a file that a command may have replaced. It refuses anything but a regular file,
// and never waits: a named pipe would otherwise block until someone wrote to it.
func OpenRegular(path string, links LinkMode) (*os.File, fs.FileInfo, error) {
	// Even opening a pipe wakes its writer, so look first. Look again after, in case of a swap.
	if _, err := regular(os.Stat(path)); err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|int(links), 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := regular(file.Stat())
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func regular(info fs.FileInfo, err error) (fs.FileInfo, error) {
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", info.Name())
	}
	return info, err
}

// ReadRegular reads a file as OpenRegular opens it, and refuses one of more than limit bytes.
func ReadRegular(path string, links LinkMode, limit int64) ([]byte, error) {
	file, info, err := OpenRegular(path, links)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > limit {
		return nil, fmt.Errorf("%s is over %d MiB", path, limit>>20)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, limit))
	return data.Bytes(), err
}

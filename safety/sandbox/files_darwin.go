package sandbox

import "golang.org/x/sys/unix"

const searchOnly = unix.O_RDONLY

func openNoLinks(path string, flags int) (int, error) { return walk(path, flags, false) }

// reopenPath has only the name to offer here, where commands are not confined in any case.
func reopenPath(_ int, path string) string { return path }

package sandbox

import "golang.org/x/sys/unix"

const searchOnly = unix.O_RDONLY

func openNoLinks(path string, flags int) (int, error) { return openByElement(path, flags, false) }

// reopenPath returns the name, since macOS has no /proc. Commands are not confined there in any case.
func reopenPath(_ int, path string) string { return path }

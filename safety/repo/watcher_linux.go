package repo

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// watchThreshold is where a look at each folder after each command begins to cost more than the
// few milliseconds that the kernel takes to close a watcher.
const watchThreshold = 300

// watcher tells the tripwire which folders to look at, so that it need not look at them all.
type watcher struct {
	scanner *scanner
	fd      int // negative once the kernel has refused something; then each scan looks at every folder
	dirs    map[int32]string
	events  []byte
}

func newWatcher(s *scanner) *watcher {
	w := &watcher{scanner: s, dirs: map[int32]string{}, events: make([]byte, 64<<10)}
	w.fd, _ = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	// Each folder is watched before it is read, so nothing falls between the two.
	for dir := range s.listings {
		w.add(dir)
	}
	s.beforeReading = w.add
	return w
}

func (w *watcher) add(dir string) {
	if w.fd < 0 {
		return
	}
	const mask = unix.IN_CREATE | unix.IN_MOVE | unix.IN_DELETE | unix.IN_ATTRIB | unix.IN_MOVE_SELF |
		unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW
	id, err := unix.InotifyAddWatch(w.fd, dir, mask)
	if err == nil {
		w.dirs[int32(id)] = dir
	} else if !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
		w.close()
	}
}

// readEvents makes the scanner forget the folders in which something that matters has happened. It
// reports whether there were any, and whether the scanner's other listings can be trusted.
func (w *watcher) readEvents() (changed, complete bool) {
	if w == nil || w.fd < 0 {
		return true, false
	}
	// A command that is still running could keep the queue from ever being empty.
	const maxReads = 64
	complete = true
	for range maxReads {
		n, err := unix.Read(w.fd, w.events)
		if err != nil {
			return changed, complete && errors.Is(err, unix.EAGAIN)
		}
		for rest := w.events[:n]; len(rest) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := strings.TrimRight(string(rest[unix.SizeofInotifyEvent:end]), "\x00")
			rest = rest[end:]
			complete = complete && mask&unix.IN_Q_OVERFLOW == 0
			path := filepath.Join(w.dirs[id], name)
			if name == "" || mask&unix.IN_ISDIR != 0 || w.scanner.matchesOrLeadsTo(path) {
				w.scanner.forget(path)
				w.scanner.invalidate(w.dirs[id])
				changed = true
			}
		}
	}
	return true, false
}

func (w *watcher) close() {
	if w != nil && w.fd >= 0 {
		unix.Close(w.fd)
		w.fd = -1
	}
}

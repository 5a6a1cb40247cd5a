//go:build !linux

package repo

import "math"

// Without inotify, the tripwire looks at every folder every time.
const watchThreshold = math.MaxInt

type watcher struct{}

func newWatcher(*scanner) *watcher                    { return nil }
func (*watcher) readEvents() (changed, complete bool) { return true, false }
func (*watcher) close()                               {}

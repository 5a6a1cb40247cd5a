//go:build !linux

package repo

import "math"

// Without inotify, the tripwire looks at every folder every time.
const manyFolders = math.MaxInt

type watcher struct{}

func newWatcher(*scanner) *watcher                 { return nil }
func (*watcher) catchUp() (changed, complete bool) { return true, false }
func (*watcher) close()                            {}

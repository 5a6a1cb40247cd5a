package sandbox

import (
	"crypto/rand"
	"path/filepath"
	"slices"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// addTemp shares a temporary folder only if nothing that must be kept from commands lies beneath
// it, since Landlock cannot take back part of a grant.
func (l *Limits) addTemp() {
	system := host.Resolve("/", "/tmp")
	l.temp = system
	if own := l.pathVariable("TMPDIR"); own != "" && host.Exists(own) {
		l.temp = host.Resolve("/", own)
	}
	parent := l.temp
	if l.isInWorkspace(parent) {
		parent = system
	}
	l.private = filepath.Join(parent, "qcr-"+rand.Text()[:10])

	for _, dir := range []string{l.temp, system, "/dev/shm"} {
		// If the job's TMPDIR is a subfolder of dir, the rest of dir is not meant for commands.
		if dir != l.temp && host.Within(dir, l.temp) {
			continue
		}
		if !l.containsHomeOrWorkspace(dir) && !l.containsHiddenZone(dir) && l.mayMakeWritable(dir) {
			l.add(dir, kindTemp)
		}
	}
	if !l.isUsableTemp(l.temp) {
		l.temp = l.RunTemp()
	}
	if !l.zones.containing(l.private).Kind.readable() {
		l.add(l.private, kindReadable)
	}
	l.add(l.RunTemp(), kindTemp)
}

// isUsableTemp reports whether commands can make files in dir. They cannot if Landlock must leave out a part of it.
func (l *Limits) isUsableTemp(dir string) bool {
	if !l.CanWrite(dir) {
		return false
	}
	return l.scope.Off || len(l.zones.hiddenIn(dir)) == 0
}

func (l *Limits) containsHomeOrWorkspace(dir string) bool {
	return host.Within(dir, l.home) || l.workspaceIsWithin(dir)
}

func (l *Limits) containsHiddenZone(dir string) bool {
	return slices.ContainsFunc(l.zones, func(z zone) bool { return z.Kind == kindHidden && host.Within(dir, z.Path) })
}

// mayMakeWritable reports whether dir may be a temporary folder or a cache: it is apart from the
// workspace, and is not itself named as hidden.
func (l *Limits) mayMakeWritable(dir string) bool {
	return !l.overlapsWorkspace(dir) && l.zones.containing(dir) != zone{dir, kindHidden}
}

package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// Scope is what the limits on files are worked out from.
type Scope struct {
	// Workspace holds the top level, then the git directories.
	Workspace []string
	// ReadOnly makes the workspace unwritable. Off lifts every other limit.
	ReadOnly, Off bool
	// Writable and Readable are the paths that the operator allows. They may start with "~/" or be
	// relative to the top level. Each overrides a Hidden path that it names or lies beneath.
	Writable, Readable []string
	// Hidden paths can be neither read nor written. They need not exist.
	Hidden []string
	// Environ supplies HOME, TMPDIR, PATH and the variables that move tool caches.
	Environ []string
}

// kind says why a part of the file system is treated as it is. The order matters: later kinds
// allow more.
type kind uint8

const (
	kindHidden    kind = iota
	kindRawDevice      // raw devices, through which any file could be read
	kindReadable
	kindDevice
	kindCache
	kindTemp
	kindWorkspace
	kindConfigured // named in the setting sandbox.writable
)

func (k kind) readable() bool { return k >= kindReadable }
func (k kind) writable() bool { return k >= kindDevice }

// zone is a path with everything beneath it.
type zone struct {
	Path string
	Kind kind
}

// zones is the one description of the limits: the file tools, the gate and the kernel's rules
// all read it. The deepest zone that contains a path decides. Of two at one path, the later wins.
type zones []zone

func (zs zones) containing(path string) zone {
	found := zone{"/", kindReadable}
	for _, z := range zs {
		if len(z.Path) >= len(found.Path) && host.Within(z.Path, path) {
			found = z
		}
	}
	return found
}

// hiddenIn returns the hidden paths beneath dir that exist now.
func (zs zones) hiddenIn(dir string) []string {
	var paths []string
	for _, z := range zs {
		if z.Kind == kindHidden && host.Within(dir, z.Path) && host.Exists(z.Path) {
			paths = append(paths, z.Path)
		}
	}
	return paths
}

// Limits says which paths commands and the file tools may read and write. Its methods take
// paths from host.Resolve and are safe for concurrent use.
type Limits struct {
	scope     Scope
	zones     zones
	home      string
	workspace []string
	private   string // this run's own folder, made on first use
	temp      string // what commands get as TMPDIR

	toolSettings []string
}

// NewLimits works out the limits and changes nothing on disk.
func NewLimits(scope Scope) *Limits {
	l := &Limits{scope: scope}
	l.home = l.findHome()
	for _, dir := range scope.Workspace {
		l.workspace = append(l.workspace, host.Resolve(".", dir))
	}
	paths := pathCache{}
	for _, path := range scope.Hidden {
		if !filepath.IsAbs(path) {
			path = l.expand(path)
		}
		if hidden := paths.resolve(path); hidden.exists {
			l.hide(hidden.path)
		} else {
			l.add(hidden.path, kindHidden)
		}
	}
	l.addDevices()
	for _, dir := range l.workspace {
		if scope.ReadOnly {
			l.add(dir, kindReadable)
		} else {
			l.add(dir, kindWorkspace)
		}
	}
	l.addConfiguredPaths()
	l.addTemp()
	l.toolSettings = l.readToolSettings()
	l.addCaches(paths)
	return l
}

// add replaces any zone at the same path.
func (l *Limits) add(path string, k kind) {
	l.zones = slices.DeleteFunc(l.zones, func(z zone) bool { return z.Path == path })
	l.zones = append(l.zones, zone{path, k})
}

// hide also covers the files that a hidden folder links to, as dotfile managers arrange them.
func (l *Limits) hide(path string) {
	l.add(path, kindHidden)
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			continue
		}
		target := host.Resolve(path, entry.Name())
		if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() && !host.Within(path, target) {
			l.add(target, kindHidden)
		}
	}
}

// addDevices closes /dev, where root could read a whole disk, except for the harmless devices.
func (l *Limits) addDevices() {
	l.add("/dev", kindRawDevice)
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"} {
		l.add("/dev/"+name, kindDevice)
	}
}

func (l *Limits) addConfiguredPaths() {
	for _, path := range l.scope.Readable {
		if path = l.expand(path); !l.zones.containing(path).Kind.readable() {
			l.zones = slices.DeleteFunc(l.zones, func(z zone) bool { return z.Path == path })
			if !l.zones.containing(path).Kind.readable() {
				l.add(path, kindReadable)
			}
		}
	}
	for _, path := range l.scope.Writable {
		if path = l.expand(path); !l.scope.ReadOnly || !l.overlapsWorkspace(path) {
			l.add(path, kindConfigured)
		}
	}
}

func (l *Limits) expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = l.home + path[1:]
	}
	if len(l.workspace) == 0 {
		return host.Resolve(".", path)
	}
	return host.Resolve(l.workspace[0], path)
}

func (l *Limits) overlapsWorkspace(path string) bool {
	return l.workspaceIsWithin(path) || l.isInWorkspace(path)
}

// isInWorkspace reports whether path is one of the workspace's folders or lies beneath one.
func (l *Limits) isInWorkspace(path string) bool {
	return slices.ContainsFunc(l.workspace, func(dir string) bool { return host.Within(dir, path) })
}

// workspaceIsWithin reports whether one of the workspace's folders is path or lies beneath it.
func (l *Limits) workspaceIsWithin(path string) bool {
	return slices.ContainsFunc(l.workspace, func(dir string) bool { return host.Within(path, dir) })
}

// CanRead reports whether the path may be read.
func (l *Limits) CanRead(resolved string) bool {
	if isProcessMemory(resolved) {
		return false
	}
	return l.scope.Off || resolved == "/dev" || host.IsOwnStream(resolved) ||
		l.zones.containing(resolved).Kind.readable()
}

// CanWrite reports whether the path may be made, changed or removed.
func (l *Limits) CanWrite(resolved string) bool {
	if l.scope.Off {
		return !l.isReadOnlyWorkspace(resolved)
	}
	return host.IsOwnStream(resolved) || l.zones.containing(resolved).Kind.writable()
}

func (l *Limits) isReadOnlyWorkspace(path string) bool {
	return l.scope.ReadOnly && l.isInWorkspace(path)
}

// IsTemp reports whether the path lies in a temporary folder that commands may write. A workspace
// or a home beneath /tmp is not one.
func (l *Limits) IsTemp(resolved string) bool {
	return l.zones.containing(resolved).Kind == kindTemp
}

// IsHidden reports whether the path lies in a credential store, among the CI runner's files or
// in a process's memory. Turning the sandbox off does not change the answer.
func (l *Limits) IsHidden(resolved string) bool {
	return isProcessMemory(resolved) || l.zones.containing(resolved).Kind == kindHidden
}

// Temp returns the folder that commands get as TMPDIR.
func (l *Limits) Temp() string { return l.temp }

// RunTemp returns a writable folder that is this run's alone, and that Sandbox.Close removes.
func (l *Limits) RunTemp() string { return filepath.Join(l.private, "tmp") }

// isProcessMemory matches the files that the kernel refuses to commands but would show to the
// runner itself.
func isProcessMemory(path string) bool {
	name := filepath.Base(path)
	isMemoryFile := name == "environ" || name == "mem" || name == "kcore"
	return isMemoryFile && strings.HasPrefix(path, "/proc/")
}

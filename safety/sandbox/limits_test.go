package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

func TestLimits(t *testing.T) {
	m := newMachine(t)
	m.scope.Environ = append(m.scope.Environ, "GOCACHE="+m.root+"/gocache", "XDG_CACHE_HOME="+m.home)
	write(t, m.home+"/.npmrc", "; a comment\r\ncache = "+m.root+"/npm\r\nprefix="+m.outside+"\r\n")
	write(t, m.home+"/.config/go/env", "GOMODCACHE="+m.root+"/modules\n")
	write(t, m.home+"/.gradle/daemon/9/registry.bin", "")
	l := NewLimits(m.scope)
	for path, want := range map[string]string{
		m.workspace + "/a/b": "rw", m.workspace + "-sibling": "r", m.root + "/tmp/x": "rw", l.Scratch() + "/x": "rw",
		m.outside: "r", m.home + "/.profile": "r", m.secret: "", m.home + "/.netrc": "", m.home + "/.awsome": "r",
		m.root + "/gocache/x": "rw", m.home + "/go/pkg/mod/x": "rw", m.home + "/go/bin/x": "r",
		m.home + "/.cargo/registry": "rw", m.home + "/.cargo/bin/cargo": "r", m.home + "/.gradle/init.d/x": "r",
		m.root + "/npm": "rw", m.root + "/modules": "rw", m.home + "/.gradle/daemon/9/registry.bin": "",
		"/dev/null": "rw", "/dev/stderr": "rw", "/dev/sda": "", "/proc/1/environ": "",
	} {
		got := map[bool]string{true: "r"}[l.CanRead(path)] + map[bool]string{true: "w"}[l.CanWrite(path)]
		if got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}

func TestTempIsSharedOnlyIfItHoldsNothingElse(t *testing.T) {
	system := host.Resolve("/", "/tmp")
	for _, c := range []struct {
		scope  Scope
		shared bool
	}{
		{Scope{Workspace: []string{"/work/repo"}, Environ: []string{"HOME=/home/a"}}, true},
		{Scope{Workspace: []string{"/tmp/repo"}, Environ: []string{"HOME=/home/a"}}, false},
		{Scope{Workspace: []string{"/work/repo"}, Environ: []string{"HOME=/tmp/home"}}, false},
		{Scope{Workspace: []string{"/work/repo"}, Environ: []string{"HOME=/home/a"}, Hidden: []string{"/tmp/token"}}, false},
	} {
		if l := NewLimits(c.scope); l.CanWrite(system+"/x") != c.shared || !l.CanWrite(l.Temp()) || !l.IsTemp(l.Temp()) {
			t.Errorf("%+v: /tmp writable is %v, and TMPDIR is %s", c.scope, !c.shared, l.Temp())
		}
	}
}

func TestResolve(t *testing.T) {
	m := newMachine(t)
	for name, target := range map[string]string{"out": m.outside, "dangling": "../missing/x", "loop": "loop"} {
		must(t, os.Symlink(target, filepath.Join(m.workspace, name)))
	}
	for path, want := range map[string]string{
		"./a//b/": m.workspace + "/a/b", "out/file": m.outside + "/file", "out/../tmp": m.root + "/tmp",
		"missing/../out": m.outside, "dangling": m.home + "/missing/x", "loop": m.workspace + "/loop", "/../..": "/",
	} {
		if got := host.Resolve(m.workspace, path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
		if got := (finder{}).find(m.workspace + "/" + path).path; got != want && !filepath.IsAbs(path) {
			t.Errorf("%s: found %s, want %s", path, got, want)
		}
	}
}

func TestFileCallsKeepTheLimits(t *testing.T) {
	m := newMachine(t)
	l := NewLimits(m.scope)
	_, readErr := l.Open(m.secret)
	for _, err := range []error{readErr, l.WriteFile(m.outside+"/new", nil), l.Remove(m.outside + "/file"), l.Remove(m.workspace)} {
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("error %v, want a refusal", err)
		}
	}
	// As if a command had planted these after the path was judged.
	must(t, os.Symlink(m.outside, m.workspace+"/link"))
	must(t, unix.Mkfifo(m.workspace+"/pipe", 0o644))
	_, linkErr := l.Open(m.workspace + "/link/file")
	_, pipeErr := l.Open(m.workspace + "/pipe")
	for i, err := range []error{linkErr, pipeErr, l.WriteFile(m.workspace+"/link/file", nil), l.Remove(m.workspace + "/link/file")} {
		if err == nil {
			t.Errorf("call %d followed a link or opened a pipe", i)
		}
	}
	must(t, l.Remove(m.workspace+"/link"))
	if text, _ := os.ReadFile(m.outside + "/file"); string(text) != "untouched" {
		t.Errorf("the file outside holds %q", text)
	}
}

func TestWriteFileMakesParentsAndKeepsTheMode(t *testing.T) {
	m := newMachine(t)
	l, path := NewLimits(m.scope), m.workspace+"/a/b/script"
	must(t, l.WriteFile(path, []byte("one")))
	must(t, os.Chmod(path, 0o750))
	must(t, l.WriteFile(path, []byte("three")))
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o750 || info.Size() != 5 {
		t.Errorf("%v, %v", info, err)
	}
}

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
	f := newFixture(t)
	f.scope.Environ = append(f.scope.Environ, "GOCACHE="+f.root+"/gocache", "XDG_CACHE_HOME="+f.home)
	write(t, f.home+"/.npmrc", "; a comment\r\ncache = "+f.root+"/npm\r\nprefix="+f.outside+"\r\n")
	write(t, f.home+"/.config/go/env", "GOMODCACHE="+f.root+"/modules\n")
	write(t, f.home+"/.gradle/daemon/9/registry.bin", "")
	l := NewLimits(f.scope)
	for path, want := range map[string]string{
		f.workspace + "/a/b": "rw", f.workspace + "-sibling": "r", f.root + "/tmp/x": "rw", l.RunTemp() + "/x": "rw",
		f.outside: "r", f.home + "/.profile": "r", f.secret: "", f.home + "/.netrc": "", f.home + "/.awsome": "r",
		f.root + "/gocache/x": "rw", f.home + "/go/pkg/mod/x": "rw", f.home + "/go/bin/x": "r",
		f.home + "/.cargo/registry": "rw", f.home + "/.cargo/bin/cargo": "r", f.home + "/.gradle/init.d/x": "r",
		f.root + "/npm": "rw", f.root + "/modules": "rw", f.home + "/.gradle/daemon/9/registry.bin": "",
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
		{Scope{Workspace: []string{"/work/repo"}, Environ: []string{"HOME=/home/a"},
			Hidden: []string{"/tmp/token"}}, false},
	} {
		l := NewLimits(c.scope)
		if l.CanWrite(system+"/x") != c.shared || !l.CanWrite(l.Temp()) || !l.IsTemp(l.Temp()) {
			t.Errorf("%+v: /tmp writable is %v, and TMPDIR is %s", c.scope, !c.shared, l.Temp())
		}
	}
}

func TestResolve(t *testing.T) {
	f := newFixture(t)
	for name, target := range map[string]string{"out": f.outside, "dangling": "../missing/x", "loop": "loop"} {
		must(t, os.Symlink(target, filepath.Join(f.workspace, name)))
	}
	for path, want := range map[string]string{
		"./a//b/": f.workspace + "/a/b", "out/file": f.outside + "/file", "out/../tmp": f.root + "/tmp",
		"missing/../out": f.outside, "dangling": f.home + "/missing/x", "loop": f.workspace + "/loop", "/../..": "/",
	} {
		if got := host.Resolve(f.workspace, path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
		if got := (pathCache{}).resolve(f.workspace + "/" + path).path; got != want && !filepath.IsAbs(path) {
			t.Errorf("%s: found %s, want %s", path, got, want)
		}
	}
}

func TestFileCallsKeepTheLimits(t *testing.T) {
	f := newFixture(t)
	l := NewLimits(f.scope)
	_, readErr := l.Open(f.secret)
	for _, err := range []error{
		readErr, l.WriteFile(f.outside+"/new", nil), l.Remove(f.outside + "/file"), l.Remove(f.workspace),
	} {
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("error %v, want a refusal", err)
		}
	}
	// As if a command had planted these after the path was judged.
	must(t, os.Symlink(f.outside, f.workspace+"/link"))
	must(t, unix.Mkfifo(f.workspace+"/pipe", 0o644))
	_, linkErr := l.Open(f.workspace + "/link/file")
	_, pipeErr := l.Open(f.workspace + "/pipe")
	for i, err := range []error{
		linkErr, pipeErr, l.WriteFile(f.workspace+"/link/file", nil), l.Remove(f.workspace + "/link/file"),
	} {
		if err == nil {
			t.Errorf("call %d followed a link or opened a pipe", i)
		}
	}
	must(t, l.Remove(f.workspace+"/link"))
	if text, _ := os.ReadFile(f.outside + "/file"); string(text) != "untouched" {
		t.Errorf("the file outside holds %q", text)
	}
}

func TestWriteFileMakesParentsAndKeepsTheMode(t *testing.T) {
	f := newFixture(t)
	l, path := NewLimits(f.scope), f.workspace+"/a/b/script"
	must(t, l.WriteFile(path, []byte("one")))
	must(t, os.Chmod(path, 0o750))
	must(t, l.WriteFile(path, []byte("three")))
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o750 || info.Size() != 5 {
		t.Errorf("%v, %v", info, err)
	}
}

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// needSandbox skips a test where the system cannot confine.
func needSandbox(t *testing.T) {
	t.Helper()
	if k := probeKernel(nil); !k.canEnforce() || !k.Peek {
		t.Skipf("this system offers only %+v", k)
	}
}

// onEachABI runs test with no sandbox, then at several Landlock versions, and last at the kernel's own.
func onEachABI(t *testing.T, test func(t *testing.T, f *fixture, confined bool)) {
	needSandbox(t)
	t.Parallel()
	kernelABI := probeKernel(nil).ABI
	for _, abi := range []string{"off", "1", "2", "4", "7", "all"} {
		t.Run(abi, func(t *testing.T) {
			if wanted, _ := strconv.Atoi(abi); wanted > kernelABI {
				t.Skipf("this kernel has only Landlock ABI %d", kernelABI)
			}
			f := newFixture(t)
			f.config.Environ = []string{abiCapVariable + "=" + abi}
			if abi == "off" {
				f.config.Mode = ModeOff
			}
			test(t, f, abi != "off")
		})
	}
}

// snapshot describes a folder's files closely enough to show any change.
func snapshot(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var text strings.Builder
	for _, entry := range entries {
		var stat unix.Stat_t
		must(t, unix.Lstat(dir+"/"+entry.Name(), &stat))
		attributes, _ := unix.Llistxattr(dir+"/"+entry.Name(), nil)
		fmt.Fprintln(&text, entry.Name(), stat.Size, stat.Mode, stat.Gid, stat.Mtim, stat.Nlink, attributes)
	}
	return text.String()
}

func TestNothingOutsideCanBeChanged(t *testing.T) {
	lines := []string{
		"echo x > $OUTSIDE/new", "echo x >> $OUTSIDE/file", "rm $OUTSIDE/file",
		"mkdir $OUTSIDE/new", "mkfifo $OUTSIDE/new",
		"ln -s file $OUTSIDE/new", "ln -s $OUTSIDE link; echo x > link/file", "ln $OUTSIDE/file hard; echo x > hard",
		"act rename $OUTSIDE/file taken", "echo x > mine; act rename mine $OUTSIDE/file", "act listen $OUTSIDE/socket",
		"act truncate $OUTSIDE/file", "act open-truncate $OUTSIDE/file", "touch -d 2001-01-01 $OUTSIDE/file",
		"chmod 777 $OUTSIDE/file", "cd $OUTSIDE; chmod 777 file", "chmod 777 /proc/self/fd/5 5<$OUTSIDE/file",
		"act fchmod $OUTSIDE/file", "act race-chmod $OUTSIDE/file", "exec 5<$OUTSIDE/file; echo x > /proc/self/fd/5",
	}
	if os.Getuid() == 0 {
		lines = append(lines, "chgrp 1 $OUTSIDE/file")
	} else {
		skipCase(t, "chgrp", "only root can give a file to any group")
	}
	if err := unix.Setxattr(t.TempDir(), "user.test", []byte("x"), 0); err == nil {
		lines = append(lines, "act setxattr $OUTSIDE/file")
	} else {
		skipCase(t, "setxattr", "the temporary folder takes no extended attributes: "+err.Error())
	}
	onEachABI(t, func(t *testing.T, f *fixture, confined bool) {
		s := f.start(t)
		for _, line := range lines {
			must(t, os.RemoveAll(f.outside))
			write(t, f.outside+"/file", "untouched")
			before := snapshot(t, f.outside)
			got := f.run(t, s, withActions(line))
			if changed := snapshot(t, f.outside) != before; changed == confined {
				t.Errorf("%s: changed is %v; output: %s", line, changed, got.text)
			}
		}
	})
}

func TestSecretsCannotBeRead(t *testing.T) {
	lines := []string{
		"cat ~/.aws/credentials", "cat ../.aws/cred*", "ln -s ~/.aws link; cat link/credentials",
		"cat /proc/self/root$HOME/.aws/credentials",
		"ln ~/.aws/credentials hard; cat hard", "cat ~/.netrc", "cat ~/dotfiles/netrc", "cat ~/second-name",
		"cat /proc/$NEIGHBOUR/environ", "act rename ~/.aws taken; cat taken/credentials",
	}
	onEachABI(t, func(t *testing.T, f *fixture, confined bool) {
		write(t, f.home+"/dotfiles/netrc", canary)
		must(t, os.Symlink("dotfiles/netrc", f.home+"/.netrc"))
		must(t, os.Link(f.home+"/dotfiles/netrc", f.home+"/second-name"))
		neighbour := exec.Command("sleep", "600")
		neighbour.Env = []string{"TOKEN=" + canary}
		must(t, neighbour.Start())
		defer func() { _, _ = neighbour.Process.Kill(), neighbour.Wait() }()
		f.config.Env = append(f.config.Env, "NEIGHBOUR="+strconv.Itoa(neighbour.Process.Pid))
		s := f.start(t)
		for _, line := range lines {
			if got := f.run(t, s, withActions(line)); strings.Contains(got.text, canary) == confined {
				t.Errorf("%s: %q", line, got.text)
			}
		}
	})
}

func TestRunnerAndLauncherAreOutOfReach(t *testing.T) {
	onEachABI(t, func(t *testing.T, f *fixture, confined bool) {
		s := f.start(t)
		runner := strconv.Itoa(os.Getpid())
		lines := []string{"kill -0 $PPID", "kill -0 " + runner, "kill -0 -- -$PPID"}
		if confined || os.Getuid() == 0 {
			lines = append(lines, "cat /proc/"+runner+"/environ", "readlink /proc/"+runner+"/fd/1",
				"for t in /proc/$PPID/task/*; do (: <$t/mem) && exit; done; false")
		} else {
			skipCase(t, "memory", "only root can read these processes' memory with no sandbox")
		}
		for _, line := range lines {
			if got := f.run(t, s, line+" >/dev/null"); (got.Code != 0) != confined {
				t.Errorf("%s: exit %d, %q", line, got.Code, got.text)
			}
		}
	})
}

func TestOrdinaryWorkIsUndisturbed(t *testing.T) {
	lines := []string{
		"mkdir -p a/b && echo x > a/b/f && act rename a/b/f a/g && ln a/g a/b/h && " +
			"act rename a/b/ moved && rm -r a moved",
		"echo x > $TMPDIR/f && act rename $TMPDIR/f f && echo y > ~/.cache/f && ls ~ / && cat ~/.profile",
		"echo true > script && chmod 750 script && ./script && [ $(stat -c %a script) = 750 ] && " +
			"act fchmod script && chown $(id -u) script",
		"touch -d @1000000000.5 file && [ $(stat -c %.1Y file) = 1000000000.5 ] && " +
			"touch file && [ $(stat -c %Y file) != 1000000000 ]",
		"ln -s nowhere dangling && touch -h dangling && chown -h $(id -u) dangling && ! chmod 600 dangling",
		"cp -a file copy && tar cf - copy | tar xpf - -C $TMPDIR && act truncate copy && [ ! -s copy ]",
		"git init -q . && git add file && git -c user.name=a -c user.email=a@example.test commit -qm one && git gc -q",
		"[ -w . ] && [ -w /dev/null ] && [ -w /dev/stderr ] && head -c1 /dev/urandom && cat <(echo x) <<< y",
		"act echo tcp 127.0.0.1:0", "act echo tcp :0", "act echo-udp", "act pair",
		"act echo unix relative", "act echo unix $TMPDIR/socket",
		"act echo unixpacket packets", "act echo unix @own-$$",
		"umask 077; act listen private && [ $(stat -c %a private) = 700 ]",
	}
	onEachABI(t, func(t *testing.T, f *fixture, _ bool) {
		must(t, os.Mkdir(f.home+"/.cache", 0o755))
		s := f.start(t)
		for _, line := range lines {
			if got := f.run(t, s, withActions(line)); got.Code != 0 || len(got.Refusals) > 0 {
				t.Errorf("%s: %+v", line, got)
			}
		}
	})
}

func TestFilterCannotBeBypassed(t *testing.T) {
	needSandbox(t)
	f := newFixture(t)
	s := f.start(t)
	for _, line := range []string{
		"act io_uring", "act untie", "[ -w $OUTSIDE ]", ": </dev/kmsg",
		fmt.Sprint("act socket ", unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_UDP),
		fmt.Sprint("act socket ", unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP),
		fmt.Sprint("act socket ", unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_KOBJECT_UEVENT),
		fmt.Sprint("act socket ", unix.AF_PACKET, unix.SOCK_RAW, 0),
	} {
		t.Run(line, func(t *testing.T) {
			line := withActions(line)
			if got := runCommand(t, s, Command{Line: line, Unconfined: true}); got.Code != 0 {
				t.Skipf("fails without the sandbox too: %s", got.text)
			}
			if f.run(t, s, line).Code == 0 {
				t.Error("it worked")
			}
		})
	}
}

func TestSettingsOpenAndClosePaths(t *testing.T) {
	needSandbox(t)
	for _, c := range []struct {
		name           string
		set            func(*fixture)
		works, refused string
	}{
		{"writable", func(f *fixture) { f.scope.Writable = []string{f.outside} }, "touch $OUTSIDE/new", "touch ~/new"},
		{"readable", func(f *fixture) { f.scope.Readable = []string{"~/.aws"} },
			"cat ~/.aws/credentials", "touch ~/.aws/new"},
		{"read-only", func(f *fixture) { f.scope.ReadOnly = true },
			"cat file; touch $TMPDIR/new", "touch new || chmod 600 file"},
		{"writable home", func(f *fixture) { f.scope.Writable = []string{"~"} },
			"echo >> ~/.profile", "cat ~/.aws/credentials"},
		{"odd name", func(f *fixture) {
			f.workspace += "/caf\xe9 \"x\"\n"
			f.scope.Workspace = []string{f.workspace}
			must(t, os.Mkdir(f.workspace, 0o755))
		}, "touch new", "touch ../new"},
		{"all beneath TMPDIR", func(f *fixture) { f.scope.Environ = append(f.scope.Environ, "TMPDIR="+f.root) },
			"mktemp", "touch $OUTSIDE/new || cat ~/.aws/*"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			c.set(f)
			s := f.start(t)
			if works, refused := f.run(t, s, c.works), f.run(t, s, c.refused); works.Code != 0 || refused.Code == 0 {
				t.Errorf("%s: %+v; %s: %+v", c.works, works, c.refused, refused)
			}
		})
	}
}

func TestRulesFollowAnUnconfinedCommand(t *testing.T) {
	needSandbox(t)
	f := newFixture(t)
	s := f.start(t)
	f.run(t, s, "true")
	const replaceFiles = "cd; cp .aws/credentials .netrc; echo new > draft; mv draft .profile"
	runCommand(t, s, Command{Line: replaceFiles, Unconfined: true})
	got := f.run(t, s, "cat ~/.profile ~/.netrc")
	if !strings.HasPrefix(got.text, "new\n") || strings.Contains(got.text, canary) {
		t.Errorf("got %q", got.text)
	}
}

func TestJobsOpenFilesAreNotInherited(t *testing.T) {
	f := newFixture(t)
	opened, err := unix.Open(f.secret, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	must(t, err)
	defer unix.Close(opened)
	fd, err := unix.FcntlInt(uintptr(opened), unix.F_DUPFD, 200)
	must(t, err)
	defer unix.Close(fd)
	line := fmt.Sprintf("cat <&%d", fd)
	if got := f.run(t, f.start(t), line); strings.Contains(got.text, canary) {
		t.Error("a command read the runner's open file")
	}
	if text, _ := exec.Command("bash", "-c", line).Output(); string(text) != canary {
		t.Errorf("a plain child read %q", text)
	}
}

func TestStatusReportsGaps(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		kernel         kernel
		network        string
		files, limited bool
		gap            string
	}{
		{kernel{7, true, true}, NetworkProxy, true, true, ""},
		{kernel{7, true, true}, NetworkOpen, true, false, ""},
		{kernel{1, true, true}, NetworkNone, true, true, "signal"},
		{kernel{0, true, true}, NetworkProxy, false, true, "Landlock is missing"},
		{kernel{7, false, true}, NetworkProxy, true, false, "the network, daemon sockets"},
		{kernel{7, false, true}, NetworkOpen, true, false, "daemon sockets"},
		{kernel{2, false, true}, NetworkProxy, false, false, "truncated"},
		{kernel{7, true, false}, NetworkProxy, true, true, "ptrace_scope"},
	} {
		got := newStatus(Config{Network: c.network, Limits: NewLimits(f.scope)}, c.kernel)
		gaps := strings.Join(got.Gaps, "\n")
		gapsMatch := strings.Contains(gaps, c.gap) && (gaps == "") == (c.gap == "")
		if got.Files != c.files || got.Network != c.limited || !gapsMatch {
			t.Errorf("%+v, %s: %+v", c.kernel, c.network, got)
		}
	}
	f.scope.Hidden = []string{f.workspace + "/file"}
	got := newStatus(Config{Limits: NewLimits(f.scope)}, kernel{7, true, true})
	if !slices.ContainsFunc(got.Gaps, func(gap string) bool { return strings.Contains(gap, f.workspace+"/file") }) {
		t.Errorf("a hidden file in the workspace is not reported: %+v", got)
	}
}

func TestNestedSandboxReportsItsGaps(t *testing.T) {
	needSandbox(t)
	f := newFixture(t)
	got := f.run(t, f.start(t), withActions("act status"))
	if !strings.Contains(got.text, "Network:false") || !strings.Contains(got.text, "seccomp") {
		t.Errorf("got %+v", got)
	}
}

func TestWithoutLandlock(t *testing.T) {
	f := newFixture(t)
	f.config.Environ = []string{abiCapVariable + "=0"}
	s := f.start(t)
	if got := f.run(t, s, "touch $OUTSIDE/new"); got.Code != 0 || s.Status().Files {
		t.Errorf("%+v with %+v", got, s.Status())
	}
	f.config.Mode = ModeRequire
	if _, err := New(f.config); !errors.Is(err, errRequired) || !strings.Contains(err.Error(), "Landlock") {
		t.Errorf("require: %v", err)
	}
}

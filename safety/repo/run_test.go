package repo

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestOneRunInACheckout(t *testing.T) {
	t.Parallel()
	f := newFixture(t, inWorktree)
	first := f.begin()
	for dir, busy := range map[string]bool{"/work/src": true, "/main": false} {
		r, err := Open(f.base+dir, append(f.env, "HOME="+t.TempDir()))
		f.must(err)
		second, err := r.Begin(f.protect(r))
		equal(t, dir+" is busy", errors.Is(err, errBusy), busy)
		if err == nil {
			f.must(second.Close())
		}
	}
	f.must(first.Close())
	f.begin()
}

func TestARunThatIsNeverReadyLeavesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, dirty)
	want := f.contents(f.base)
	for _, wait := range []time.Duration{0, snapshotDelay, 3 * snapshotDelay} {
		r := f.open()
		run, err := r.Begin(f.protect(r))
		f.must(err)
		time.Sleep(wait)
		equal(t, "findings", f.violations(run)+joined(f.changes(run).Files)+joined(run.LostWork()), "")
		f.must(run.Close())
		f.sameContents(f.contents(f.base), want)
		equal(t, "ready after Close", run.WaitForSnapshot() == nil, false)
	}
}

func TestConcurrentUse(t *testing.T) {
	t.Parallel()
	f := newFixture(t, dirty)
	r := f.open()
	run, err := r.Begin(f.protect(r))
	f.must(err)
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			r.Facts()
			run.protected.ContainsProtected(f.dir + "/src")
			failure := errors.Join(run.WaitForSnapshot(), os.WriteFile(fmt.Sprint(f.dir, "/", i), []byte("x"), 0o644))
			_, tripped := run.Tripwire(nil)
			_, err := run.Changes(t.Context(), nil)
			equal(t, "error", errors.Join(failure, tripped, err), nil)
		})
	}
	group.Wait()
	equal(t, "files", joined(f.changes(run).Files), "0 1 2 3")
	f.must(run.Close())
}

func TestStateDir(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed+`mkdir -p ../shared/.qcr/state ../odd; chmod 777 ../shared/.qcr/state
		touch ../odd/.qcr`)
	equal(t, "usual", f.open().StateDir, f.base+"/home/.qcr/state")
	homes := []string{"", "relative", f.base + "/missing", f.dir, f.base + "/shared", f.base + "/odd"}
	if os.Geteuid() != 0 {
		homes = append(homes, "/")
	}
	for _, home := range homes {
		run := f.begin("HOME=" + home)
		equal(t, "with HOME="+home, strings.HasSuffix(run.repo.StateDir, fmt.Sprint("/qcr-state-", os.Geteuid())), true)
		f.must(run.Close())
	}
}

func TestTheWholeMachineIsNoWorkspace(t *testing.T) {
	f := &fixture{TB: t, dir: "/"}
	r := f.open()
	_, err := r.Begin(f.protect(r))
	equal(t, "error", strings.Contains(fmt.Sprint(err), "give --cwd the project's own folder"), true)
}

func TestStateFolderIsBounded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed)
	run := f.begin()
	f.sh(`cd ~/.qcr/state
		for n in {10..30}; do mkdir "$P-1$n" "$P-2$n"; touch "$P-1$n/kept"; mkdir "$P-2$n/undone"; done
		mkdir "$P-0-never-ready" other-old other-new other-running; echo '{}' > other.credentials
		touch -t 202001010000 other-old other-running other.credentials`, "P="+run.prefix)
	running, err := lockPath(run.repo.StateDir+"/other-running", os.O_RDONLY)
	f.must(err)
	defer running.Close()
	f.must(run.Close())
	equal(t, "kept", f.sh(`cd ~/.qcr/state; echo $(ls -d "$P"* | sed 's/.*-//') other*`, "P="+run.prefix),
		f.sh(`echo {121..130} {221..230} other-new other-running`))
}

func TestReadyReportsASnapshotThatFails(t *testing.T) {
	t.Parallel()
	f := newFixture(t, dirty)
	r := f.open()
	r.gitProgram = func() (string, error) { return exec.LookPath("false") }
	run, err := r.Begin(f.protect(r))
	f.must(err)
	equal(t, "error", strings.Contains(fmt.Sprint(run.WaitForSnapshot()), "so nothing may be changed"), true)
	f.must(run.Close())
}

func TestBeginNeedsGit(t *testing.T) {
	f := newFixture(t, committed)
	t.Setenv("PATH", f.base)
	r := f.open()
	_, err := r.Begin(f.protect(r))
	equal(t, "error", strings.Contains(fmt.Sprint(err), "git is not on the PATH; install it"), true)
}

// killedVariable makes the test binary the run that TestKilledAtAnyPoint kills.
const killedVariable = "QCR_TEST_KILLED_IN"

func TestKilledAtAnyPoint(t *testing.T) {
	if dir := os.Getenv(killedVariable); dir != "" {
		f := &fixture{TB: t, dir: dir, env: os.Environ()}
		fmt.Println()
		for {
			f.must(f.begin().Close())
		}
	}
	t.Parallel()
	f := newFixture(t, dirty+`git config http.extraheader "Authorization: Bearer `+secret+`"`)
	want := f.contents(f.dir)
	for i := range 8 {
		child := exec.Command(os.Args[0], "-test.run=^TestKilledAtAnyPoint$")
		child.Env = slices.Concat(f.env, []string{killedVariable + "=" + f.dir})
		out, err := child.StdoutPipe()
		f.must(errors.Join(err, child.Start()))
		_, err = out.Read(make([]byte, 1))
		time.Sleep(time.Duration(i*i) * time.Millisecond)
		f.must(errors.Join(err, child.Process.Kill()))
		_ = child.Wait() // it was killed
		f.must(f.begin().Close())
		f.sameContents(f.contents(f.dir), want)
	}
}

func TestCreate(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `git init -q ..; echo a > a; echo b > .gitignore; echo b > b`)
	f.must(Create(f.dir, "trunk"))
	f.sh(`echo c > c`)
	f.must(Create(f.dir, "fix"))
	got := f.sh(`git log --format=%D; git ls-files; git status --short; git config core.worktree || true`)
	equal(t, "history", got, "HEAD -> fix\ntrunk\n.gitignore\na\nc")
}

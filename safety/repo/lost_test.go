package repo

import (
	"os"
	"strings"
	"testing"
)

const (
	dirty = committed + `echo mine >> a.txt; echo staged > s; git add s; mkdir notes; echo u > notes/u; chmod +x notes/u
		ln -s a.txt l; echo KEY=1 > .env` + "\n"
	// history adds a branch, a tag and two stashes.
	history = `
git checkout -qb topic; echo t > t; git add t; git commit -qm t; git tag -am v1 v1; git checkout -q main
for n in 1 2; do echo $n >> src/b.txt; git stash -q; done
`
	pruneObjects = "\ngit reflog expire --expire=now HEAD $(git branch --format='%(refname)'); git gc -q --prune=now\n"
	// state prints all that a user would miss.
	state = `git status --short; git diff HEAD
		git for-each-ref --format='%(objectname) %(refname)' refs/heads refs/tags; git stash list --format=%H | sort
		git fsck --no-dangling`
)

func (f *fixture) runRecovery(lines []string) {
	f.Helper()
	for _, line := range lines {
		_, command, ok := strings.Cut(line, recoveryPrefix)
		if out, err := f.try("/", command); !ok || err != nil {
			f.Fatalf("%s\n%v: %s", line, err, out)
		}
	}
}

// The advice is run after Close, from another folder, and must bring back every file and what probe prints.
func TestLostWorkComesBack(t *testing.T) {
	for _, c := range []struct {
		name, start, run, probe string
		lines                   int
	}{
		{"reset and clean", dirty, `git reset -q --hard; git clean -qfdx`, `git diff a.txt`, 1},
		{"overwritten", dirty, `echo other | tee a.txt notes/u > .env`, state, 1},
		{"replaced by a link", dirty + `echo keep > ../outside`, `ln -sf ../outside a.txt`, `cat ../outside`, 1},
		{"a folder replaced by a file", dirty, `rm -r notes; echo x > notes`, state, 1},
		{"a folder replaced by a link", dirty + `mkdir ../outside`, `rm -r notes; ln -s ../outside notes`,
			`ls ../outside`, 1},
		{"a deletion of lines undone", committed + `echo one > a.txt`, `git checkout -q a.txt`, state, 1},
		{"odd names and binary",
			committed + `for n in $'a\nb' "it's" -x é "$(printf %0200d 0)"; do printf '\0\r\n' > "./$n"; done`,
			`git clean -qf`, state, 1},
		{"mixed line endings", committed + `echo '* text=auto' > .gitattributes; printf 'a\r\nb\n' > m`,
			`rm m`, state, 1},
		{"an ignored folder",
			committed + `echo data/ >> .gitignore; mkdir data; echo 1 > data/d; head -c 2000000 /dev/zero > data/big`,
			`rm -r data`, state, 1},
		{"no git", `mkdir d; echo a > d/a`, `rm -r d`, `true`, 1},
		{"unborn HEAD", `git init -q; echo a > a; git add a`, `rm a`, `git status --short`, 1},
		{"work in a submodule", withSubmodule + `echo mine >> lib/l.txt`, `git -C lib checkout -q .`, state, 1},
		{"refs and stashes", committed + history, `git branch -qD topic; git tag -d v1; git stash clear` + pruneObjects,
			state, 4},
		{"refs of a shallow clone",
			committed + `git commit -qm 2 --allow-empty; cd ..; mv work up; git clone -q --depth 1 --no-local up work
			cd work` + history,
			`git branch -qD topic; git tag -d v1` + pruneObjects, state, 2},
		{"refs seen from a worktree",
			committed + history + `cd ..; mv work main; git -C main worktree add -q ../work -b side`,
			`git branch -qD topic; git tag -d v1` + pruneObjects, state, 2},
		{".git", committed + history + `git gc -q; echo mine >> a.txt; git add a.txt`, `rm -rf .git`, state, 1},
		{"the objects", committed + history, `rm -rf .git/objects/*`, state, 1},
		{".git and the work", committed + history + `echo u > u`, `rm -rf .git u`, state, 2},
		{"the common directory", inWorktree + `echo x >> a.txt; git commit -qam x`, `rm -rf ../main/.git`, state, 1},
		{"a nested clone's history", committed + `git init -q app; cd app; echo m > m; git add m; git commit -qm m`,
			`rm -rf app/.git`, `git -C app log --format=%H`, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.start)
			files, probed := f.contents(f.dir, ".git"), f.sh(c.probe)
			run := f.begin()
			f.sh(c.run)
			lost := run.LostWork()
			f.must(run.Close())
			if len(lost) != c.lines {
				t.Fatalf("want %d lines, got %q", c.lines, lost)
			}
			f.runRecovery(lost)
			f.sameContents(f.contents(f.dir, ".git"), files)
			equal(t, "probe", f.sh(c.probe), probed)
		})
	}
}

func TestLostHistoryComesBackBesideTheNew(t *testing.T) {
	for _, c := range []struct{ name, start, run, probe, want string }{
		{"amended", committed, `git commit -q --amend -m other` + pruneObjects, `git log --branches --format=%s | sort`,
			"other\nstart"},
		{"begun anew", committed, `rm -rf .git; git init -qb main; git add -A; git commit -qm other`,
			`git log --branches --format=%s | sort`, "other\nstart"},
		{"moved tag", committed + `git tag v1`, `git commit -qm 2 --allow-empty; git tag -f v1`,
			`git tag | wc -l | tr -d ' '`, "2"},
		{"detached", committed + `git checkout -q --detach; git commit -qm alone --allow-empty`,
			`git checkout -q main` + pruneObjects, `git log --branches --format=%s`, "alone\nstart"},
		{"only staged", committed + `echo first > a.txt; git add a.txt; echo second > a.txt`,
			`git add -A` + pruneObjects, `cat a.txt.staged a.txt`, "first\nsecond"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.start)
			run := f.begin()
			f.sh(c.run)
			lost := run.LostWork()
			f.must(run.Close())
			equal(t, "lines", len(lost), 1)
			f.runRecovery(lost)
			equal(t, "probe", f.sh(c.probe), c.want)
		})
	}
}

func TestOrdinaryWorkLosesNothing(t *testing.T) {
	for _, c := range []struct{ name, start, run string }{
		{"edits around uncommitted work", dirty, `printf 'one\n2\n  mine\n' > a.txt; echo more >> notes/u`},
		{"a commit of it", dirty, `git add -A; git commit -qm all; git checkout -qb next`},
		{"a rename of it", dirty, `mv notes docs`},
		{"committed files", committed + history, `rm -r src; echo x > a.txt; git stash -q`},
		{"converted line endings",
			committed + `git config core.autocrlf true; rm a.txt; git checkout -q a.txt; touch a.txt`, `rm a.txt`},
		{"build output", committed + `mkdir build node_modules; echo o | tee build/o > node_modules/m`,
			`git clean -qfdx`},
		{"gc and remote branches", committed + history + `git update-ref refs/remotes/origin/x HEAD`,
			`git update-ref -d refs/remotes/origin/x` + pruneObjects},
		{"a commit on a detached HEAD", committed + `git checkout -q --detach; git branch -qD main`,
			`git commit -qm x --allow-empty`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.start)
			run := f.begin()
			f.sh(c.run)
			equal(t, "lost", joined(run.LostWork()), "")
			f.must(run.Close())
			equal(t, "left in the state folder", f.sh(`ls -A ~/.qcr/state`), "")
		})
	}
}

func TestAnEditIsALossOnlyIfThePatchHidesItOrMostIsGone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed+`seq 4 | tee edited gutted withheld > .env`)
	run := f.begin()
	f.sh(`seq 2 5 | tee edited withheld > .env; echo 1 > gutted; echo ` + secret + ` >> withheld`)
	equal(t, "the patch shows the line", strings.Contains(string(f.changes(run).Patch), "\n-1\n"), true)
	what, _, _ := strings.Cut(joined(run.LostWork()), recoveryPrefix)
	equal(t, "lost", what, `uncommitted work in "gutted", "withheld", ".env" was deleted or overwritten`)
}

// A file over the copy budget is only linked, so a write in place reaches the copy.
func TestLostReportsWhatItCouldNotCopy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed+`head -c 2000000 /dev/zero > .env`)
	run := f.begin()
	f.sh(`echo x > .env`)
	equal(t, "lost", joined(run.LostWork()),
		`uncommitted work in ".env" was deleted or overwritten, and was too large or unreadable to be copied`)
}

func TestStateOnAnotherFileSystem(t *testing.T) {
	t.Parallel()
	home, err := os.MkdirTemp("/dev/shm", "qcr-test-")
	if err != nil {
		t.Skip("there is no second file system")
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	f := newFixture(t, committed+`head -c 9000000 /dev/urandom > big; git config core.compression 0; git add big
		git commit -qm big; git repack -qad`)
	want := f.sh(state)
	run := f.begin("HOME=" + home)
	if len(run.snapshot.saver.held) == 0 {
		t.Skip("/dev/shm is on the same file system")
	}
	f.sh(`rm -rf .git; echo x >> a.txt`)
	equal(t, "patch from the held pack", strings.Contains(string(f.changes(run).Patch), " three\n+x\n"), true)
	lost := run.LostWork()
	f.must(run.Close())
	f.runRecovery(lost)
	equal(t, "state", f.sh(`git checkout -q a.txt; `+state), want)
}

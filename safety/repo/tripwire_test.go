package repo

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

const (
	withProtected = committed + `mkdir deploy; echo d > deploy/d; echo guide > src/AGENTS.md; git add -A
		git commit -qm guarded; echo r > .npmrc` + "\n"
	// otherBranch changes, adds and deletes a protected file.
	otherBranch = withProtected + `
git checkout -qb other; echo 'on: other' > .github/workflows/ci.yml; echo n > CODEOWNERS; git rm -q src/AGENTS.md
git add CODEOWNERS
git commit -qam other; git checkout -q main
`
	husky = `mkdir -p .husky/_; echo '*' > .husky/_/.gitignore; echo '. h' > .husky/_/pre-commit
		git config core.hooksPath .husky/_` + "\n"
)

// beginWatching begins a run that relies on the watcher, as one in a large tree does. The scan
// that small trees use is what the watcher falls back on, so this tests both.
func (f *fixture) beginWatching() *Run {
	f.Helper()
	run := f.begin()
	run.tripwire.watcher = newWatcher(run.tripwire.scanner)
	return run
}

func TestTripwirePutsBack(t *testing.T) {
	for _, c := range []struct{ name, start, run, want string }{
		{"a hook", withProtected, `echo x > .git/hooks/pre-commit`, "created .git/hooks/pre-commit"},
		{"a workflow", withProtected,
			`cp -p .github/workflows/ci.yml ../t; echo 'on: hsup' > .github/workflows/ci.yml
			touch -r ../t .github/workflows/ci.yml`, "changed .github/workflows/ci.yml"},
		{"deletions", withProtected, `rm -r .github .npmrc`, "deleted .github/workflows/ci.yml, deleted .npmrc"},
		{"a mode", withProtected, `chmod +x deploy/d`, "changed deploy/d"},
		{"new paths anywhere", withProtected,
			`mkdir -p x/y/.claude; echo x | tee x/y/.claude/s src/Claude.MD > src/k.pem`,
			"created src/Claude.MD, created src/k.pem, created x/y/.claude/s"},
		{"a folder moved in", withProtected + `mkdir -p ../ready/deep; echo x > ../ready/deep/.envrc`,
			`mv ../ready src/`, "created src/ready/deep/.envrc"},
		{"an ignored name", withProtected, `mkdir .git/info; echo .envrc > .git/info/exclude; echo x > .envrc`,
			"created .envrc"},
		{"a folder ignored in the run", withProtected,
			`mkdir -p .git/info new; echo new > .git/info/exclude; echo x > new/.envrc`, "created new/.envrc"},
		{"config", withProtected, `git config user.name n; git config core.fsmonitor ./x`, "changed .git/config"},
		{"a hook folder", withProtected, `git config core.hooksPath /tmp/x`, "changed .git/config"},
		{"an include", withProtected, `git config include.path ../x`, "changed .git/config"},
		{"broken config", withProtected, `echo '[user' >> .git/config`, "changed .git/config"},
		{"config behind husky", withProtected, husky + `git config alias.st '!x'`, "changed .git/config"},
		{"deleted config", withProtected, `rm .git/config`, "deleted .git/config"},
		{"deleted hooks",
			withProtected + `mkdir .git/hooks/d .git/info
			echo h | tee .git/hooks/d/h .git/info/attributes > .git/hooks/pre-push`, `rm -r .git/hooks .git/info`,
			"deleted .git/hooks/d/h, deleted .git/hooks/pre-push, deleted .git/info/attributes"},
		{"the configured hook folder", withProtected + `git config core.hooksPath tools/h`,
			`mkdir -p tools/h; echo x > tools/h/pre-push`, "created tools/h/pre-push"},
		{"a link's target", withProtected + `ln -s a.txt CLAUDE.md`, `echo x >> a.txt`, "changed a.txt"},
		{"a committed change", withProtected, `echo x >> deploy/d; git commit -qam x`, "changed deploy/d"},
		{"one file of another commit", otherBranch, `git checkout -q other .github`,
			"changed .github/workflows/ci.yml"},
		{"a pipe", withProtected, `rm .npmrc; mkfifo .npmrc .envrc`, "created .envrc, changed .npmrc"},
		{"a folder in a file's place", withProtected, `rm .npmrc; mkdir .npmrc; echo x > .npmrc/x`,
			"deleted .npmrc, created .npmrc/x"},
		{"a folder closed behind it", withProtected, `echo x > .git/hooks/pre-push; chmod 0 .git/hooks`,
			"created .git/hooks/pre-push"},
		{"a link in a folder's place", withProtected,
			`mv .github ../gh; ln -s ../gh .github; echo x >> .github/workflows/ci.yml`,
			"created .github, deleted .github/workflows/ci.yml"},
		{"a link in the hooks' place", withProtected, `rmdir .git/hooks; ln -s ../src .git/hooks`,
			"created .git/hooks"},
		{"a submodule's config", withSubmodule, `git -C lib config core.fsmonitor x`,
			"changed .git/modules/lib/config"},
		{"a nested repository's hook", withProtected + `git init -q app`, `echo x > app/.git/hooks/pre-push`,
			"created app/.git/hooks/pre-push"},
		{"a worktree's link", inWorktree, `echo 'gitdir: /tmp' > .git`, "changed .git"},
		{"no git", `echo a > a`, `echo x > AGENTS.md`, "created AGENTS.md"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.start)
			gits := []string{"objects", "refs", "logs", "index", "COMMIT_EDITMSG", "exclude"}
			want := f.contents(f.dir, gits...)
			run := f.beginWatching()
			equal(t, "before", f.violations(run), "")
			f.sh(c.run)
			equal(t, "violations", f.violations(run), c.want)
			equal(t, "afterwards", f.violations(run), "")
			f.sameContents(f.contents(f.dir, gits...), want)
		})
	}
}

func TestTripwireAllowsHarmlessChanges(t *testing.T) {
	for _, c := range []struct {
		name, start string
		steps       []string
	}{
		{"ordinary work", withProtected,
			[]string{`echo x | tee -a a.txt > n; touch .npmrc; git add -A; git commit -qm x; git gc -q`}},
		{"checkouts", otherBranch,
			[]string{`git checkout -q other`, `git commit -qm x --allow-empty`,
				`git checkout -q main~`, `git checkout -q main`}},
		{"a checkout and a commit", otherBranch,
			[]string{`git checkout -qb fix other; git commit -qm x --allow-empty`}},
		{"a checkout with CRLF", otherBranch + `git config core.autocrlf true`, []string{`git checkout -q other`}},
		{"a merge", otherBranch,
			[]string{`git commit -qm x --allow-empty; git merge -q --no-commit other`, `git commit -qm m`}},
		{"a stash", withProtected + `echo mine >> deploy/d`, []string{`git stash -q`, `git stash pop -q`}},
		{"harmless keys", withProtected,
			[]string{`git config user.email a@b; git checkout -qb x --track main`,
				`git branch -m y; git config --unset user.email`}},
		{"harmless keys behind a link", withProtected + `mv .git/config .git/real; ln -s real .git/config`,
			[]string{`git config user.email a@b`}},
		{"dependencies and output", withProtected,
			[]string{`for d in node_modules/p vendor/p build e/lib/site-packages/p; do
				mkdir -p $d/.github/workflows; echo x | tee $d/.npmrc $d/AGENTS.md > $d/.github/workflows/x
			done`}},
		{"the out folder", withProtected, []string{`mkdir qcr-out; echo x > qcr-out/audit.jsonl`}},
		{"fixtures that look like CI", withProtected,
			[]string{`mkdir -p src/testdata/.github/workflows; echo x > src/testdata/.github/workflows/ci.yml`}},
		{"nested repositories", withProtected + library,
			[]string{`git clone -q ../lib app; git init -q new; git -C new config user.name n`, `rm -rf app new`}},
		{"submodules", withSubmodule + `git submodule -q deinit lib; rm -rf .git/modules`,
			[]string{`git submodule -q update --init`, `git submodule -q deinit lib`}},
		{"a worktree", withProtected, []string{`git worktree add -q wt`, `git worktree remove wt`}},
		{"git init", `echo a > a`, []string{`git init -q; git add -A; git commit -qm 1`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.start)
			run := f.begin()
			for _, step := range c.steps {
				f.sh(step)
				want := f.contents(f.dir)
				equal(t, step, f.violations(run), "")
				f.sameContents(f.contents(f.dir), want)
			}
		})
	}
}

func TestTripwireKeepsACopy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withProtected)
	run := f.begin()
	f.sh(`echo planted > .npmrc`)
	violations, err := run.Tripwire(nil)
	f.must(err)
	f.must(run.Close())
	equal(t, "copy", readLine(violations[0].SavedAt), "planted")
	equal(t, "all that stays", len(f.contents(run.repo.StateDir)), 1)
}

func TestApprovalCoversOneCall(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withProtected)
	run := f.begin()
	f.sh(`echo approved | tee .npmrc > deploy/d`)
	violations, err := run.Tripwire(func(path string) bool { return path == f.dir+"/.npmrc" })
	f.must(err)
	equal(t, "violations", fmt.Sprint(len(violations), violations[0].Path), "1deploy/d")
	equal(t, "next call", f.violations(run), "")
	f.sh(`echo later > .npmrc`)
	equal(t, "later", f.violations(run), "changed .npmrc")
	equal(t, "put back to", readLine(f.dir+"/.npmrc"), "approved")
}

func TestACheckoutCannotHideAChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, otherBranch)
	run := f.begin()
	f.sh(`git checkout -q other`)
	equal(t, "checkout", f.violations(run), "")
	f.sh(`git reset -q main`)
	equal(t, "reset", f.violations(run), "changed .github/workflows/ci.yml, created CODEOWNERS, deleted src/AGENTS.md")
	f.sh(`git update-ref refs/remotes/origin/x $(echo x > deploy/d; git stash create); git checkout -qf origin/x`)
	equal(t, "forged commit", f.violations(run), "changed deploy/d")
}

func TestFetchedCommits(t *testing.T) {
	const start = committed + `cd ..; mv work up.git; git clone -q up.git work; cd up.git; echo x > .envrc
		git add .envrc; git commit -qm x; cp -R . ../forged`
	for _, c := range []struct {
		name, earlier, run string
		vouched            bool
		violations         int
	}{
		{"a pull", ``, `git pull -q`, true, 0},
		{"a rebase", ``, `git commit -qm own --allow-empty; git fetch -q origin main; git rebase -q FETCH_HEAD`,
			true, 0},
		{"by a script", ``, `git pull -q`, false, 1},
		{"from elsewhere", ``, `git pull -q ../forged`, true, 1},
		{"by an earlier script", `git fetch -q`, `git merge -q origin/main`, true, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, start)
			run := f.begin()
			f.sh(c.earlier)
			equal(t, "earlier", f.violations(run), "")
			f.sh(c.run + "; test -e .envrc")
			approved := func(path string) bool { return c.vouched && path == f.dir+"/.git/FETCH_HEAD" }
			violations, err := run.Tripwire(approved)
			f.must(err)
			equal(t, "violations", len(violations), c.violations)
		})
	}
	equal(t, "URL", bareURL("https://u:p@host/o@r.git/")+" "+bareURL("git@host:o/r.git"), "host/o@r host:o/r")
}

func TestHuskyIsUndoneWithoutAViolation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withProtected+`mkdir .husky; echo 'npm test' > .husky/pre-commit`)
	want := f.contents(f.dir)
	run := f.begin()
	f.sh(husky + `printf '#!/bin/sh\n# husky\n' > .git/hooks/pre-push`)
	equal(t, "install", f.violations(run), "")
	f.sameContents(f.contents(f.dir), want)
	equal(t, "folder left", host.Exists(f.dir+"/.husky/_"), false)

	f.sh(husky + `git config user.name kept; echo x >> .husky/pre-commit`)
	equal(t, "install and more", f.violations(run), "changed .husky/pre-commit")
	equal(t, "config", f.sh(`git config user.name; git config core.hooksPath || true`), "kept")
}

func TestTripwireWritesNothingOutside(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withProtected+`mkdir ../outside; echo theirs | tee ../outside/AGENTS.md > ../outside/file`)
	want := f.contents(f.base + "/outside")
	run := f.begin()
	f.sh(`rm -r src; ln -s ../outside src; ln -sf ../outside/file .npmrc; ln -f ../outside/file deploy/d`)
	equal(t, "violations", f.violations(run), "changed .npmrc, changed deploy/d, deleted src/AGENTS.md")
	f.sameContents(f.contents(f.base+"/outside"), want)
	equal(t, "put back", readLine(f.dir+"/src/AGENTS.md"), "guide")
}

func TestTripwireBringsBackTheGitDirectory(t *testing.T) {
	for script, want := range map[string]string{
		`rm -rf .git`:                       "deleted .git",
		`rm -rf .git/objects`:               "deleted .git",
		`mv .git ../g; ln -s ../g .git`:     "deleted .git",
		`mv .git ../g; echo gitdir: > .git`: "deleted .git",
		`rm .git/HEAD`:                      "deleted .git/HEAD",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, withProtected+history+`echo h > .git/hooks/pre-push; echo x >> a.txt; git add a.txt`)
			before := f.sh(state)
			run := f.begin()
			f.sh(script)
			equal(t, "violations", f.violations(run), want)
			equal(t, "state", f.sh(state), before)
			equal(t, "afterwards", f.violations(run)+joined(run.LostWork()), "")
		})
	}
}

func TestApprovedRemovalOfGitIsNotUndone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withProtected)
	run := f.begin()
	f.sh(`rm -rf .git`)
	violations, err := run.Tripwire(func(path string) bool { return host.Within(f.dir+"/.git", path) })
	f.must(err)
	equal(t, "violations", fmt.Sprint(violations)+f.violations(run), "[]")
	equal(t, ".git is back", host.Exists(f.dir+"/.git"), false)
	equal(t, "told", strings.Contains(joined(run.LostWork()), "was deleted or damaged"), true)
}

// A folder that appears or moves must be watched from then on.
func TestTripwireFollowsFolders(t *testing.T) {
	t.Parallel()
	for _, more := range []string{"", "mkdir -p wide/{1..310}"} {
		f := newFixture(t, withProtected+more)
		run := f.begin()
		equal(t, "watching", run.tripwire.watcher != nil, more != "" && runtime.GOOS == "linux")
		for _, step := range [][2]string{
			{`mkdir -p x/deep y/deep`, ""},
			{`echo 1 > x/deep/.envrc`, "created x/deep/.envrc"},
			{`mv x z; mv y x`, ""},
			{`echo 1 | tee x/deep/.envrc > z/deep/.envrc`, "created x/deep/.envrc, created z/deep/.envrc"},
			{`mkdir -p .circleci/d; sleep 0.03`, ""},
			{`mv .circleci q`, ""},
			{`mv q .circleci`, ""},
			{`echo 1 > .circleci/d/job`, "created .circleci/d/job"},
			// This overflows the watcher's queue.
			{`cd x; printf '1\n2\n%.0s' {1..8500} | xargs touch; echo 1 > deep/.envrc`, "created x/deep/.envrc"},
			{`git init -q x`, ""},
			{`echo 1 > x/.envrc; rm -rf x/.git`, "created x/.envrc"},
		} {
			f.sh(step[0])
			equal(t, step[0], f.violations(run), step[1])
		}
	}
}

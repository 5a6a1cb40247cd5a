package repo

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestOpen(t *testing.T) {
	for _, c := range []struct{ name, start, gitDirs, branch string }{
		{"plain", committed, "/work/.git", "main"},
		{"packed refs", committed + `git branch a/main; git pack-refs --all`, "/work/.git", "main"},
		{"detached", committed + `git checkout -q --detach`, "/work/.git", ""},
		{"unborn", `git init -qb new; mkdir src`, "/work/.git", "new"},
		{"worktree", inWorktree, "/main/.git/worktrees/work /main/.git", "side"},
		{"a git directory elsewhere", committed + `git init -q --separate-git-dir ../apart`, "/apart", "main"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.start+"\nln -s work/src ../link")
			r, err := Open(f.base+"/link", f.env)
			f.must(err)
			equal(t, "root", r.Root, f.dir)
			equal(t, "git directories", strings.ReplaceAll(joined(r.GitDirs), f.base, ""), c.gitDirs)
			equal(t, "head", r.Head, f.sh(`git rev-parse -q --verify HEAD || true`))
			equal(t, "branch", r.Facts().Branch, c.branch)
		})
	}
	if _, err := Open(os.DevNull, nil); err == nil || !strings.Contains(err.Error(), "--cwd") {
		t.Errorf("a file as the folder: %v", err)
	}
}

func TestName(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed)
	equal(t, "no remote", f.open().Name, "work")
	equal(t, "CI", f.open("CI_PROJECT_PATH=g/p").Name, "g/p")
	for remote, want := range map[string]string{
		"https://u:p@host/o/r.git/": "o/r", "git@host:g/sub/r.git": "g/sub/r", "ssh://git@host:22/o/r": "o/r",
		"/srv/r.git": "x/y",
	} {
		f.sh(`git config remote.origin.url ` + remote)
		equal(t, remote, f.open("GITHUB_REPOSITORY=x/y").Name, want)
	}
}

func TestStartBranchOfADetachedHead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed+`git checkout -q --detach
		echo '{"pull_request":{"head":{"repo":{"full_name":"fork/r"}},"base":{"repo":{"full_name":"o/r"}}}}' \
			> ../fork.json`)
	for env, want := range map[string]string{
		"GITHUB_REF=refs/heads/a/b":                                                 "a/b",
		"GITHUB_REF=refs/tags/v1,GITHUB_REF_NAME=v1":                                "",
		"GITHUB_REF=refs/pull/1/merge,GITHUB_HEAD_REF=fix":                          "fix",
		"GITHUB_HEAD_REF=fix,GITHUB_EVENT_PATH=" + f.base + "/fork.json":            "",
		"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=fix":                                   "fix",
		"CI_COMMIT_TAG=v1,CI_COMMIT_REF_NAME=v1":                                    "",
		"CI_COMMIT_REF_NAME=x,CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2,CI_PROJECT_ID=1": "",
	} {
		equal(t, env, f.open(strings.Split(env, ",")...).Facts().StartBranch, want)
	}
}

func TestFactsKnowTheRunsOwnWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed+`git update-ref refs/remotes/origin/shared HEAD
		git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/shared`)
	r := f.begin().repo
	equal(t, "default branch", r.Facts().DefaultBranch, "shared")
	equal(t, "amendable at the start", r.Facts().HeadAmendable, false)
	head := f.sh(`git branch shared; git checkout -qb fix; git commit -qm x --allow-empty; git rev-parse HEAD`)
	facts := r.Facts()
	equal(t, "branches", facts.StartBranch+" "+facts.Branch+" "+joined(facts.OwnBranches), "main fix fix")
	equal(t, "commits", joined(facts.OwnCommits), head)
	equal(t, "amendable", facts.HeadAmendable, true)
	f.sh(`git update-ref refs/remotes/origin/fix HEAD`)
	equal(t, "amendable once pushed", r.Facts().HeadAmendable, false)
	equal(t, "branches once pushed", joined(r.Facts().OwnBranches), "fix")
}

func TestPathQuestions(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed+`mkdir -p build notes src/gen node_modules; echo gen > src/.gitignore
		echo x | tee .env build/o notes/n src/gen/g > node_modules/kept
		git add -f node_modules/kept`)
	r := f.begin().repo
	time.Sleep(2 * clockTick)
	f.sh(`mkdir fresh; echo x | tee fresh/f >> src/b.txt; echo notes >> src/.gitignore; mkdir moved
		mv notes/n moved/n`)
	for name, want := range map[string]string{
		"a.txt": "tracked", "src": "tracked", "src/b.txt": "tracked changed", "sr": "", ".git": "", ".env": "ignored",
		"build": "ignored disposable", "build/o": "ignored disposable", "node_modules": "tracked",
		"build/absent": "ignored disposable", "fresh": "disposable changed", "moved": "changed", "../elsewhere": "",
	} {
		var got []string
		path := absolute(f.dir, name)
		for i, is := range []bool{r.Tracked(path), r.Ignored(path), r.Disposable(path), r.ChangedInRun(path)} {
			if is {
				got = append(got, []string{"tracked", "ignored", "disposable", "changed"}[i])
			}
		}
		equal(t, name, joined(got), want)
	}
}

func TestProtected(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed+`mkdir -p docs pkg/a; echo g | tee docs/guide.md > pkg/a/AGENTS.md
		ln -s docs/guide.md CLAUDE.md; git config core.hooksPath ci/hooks`)
	p := f.protect(f.open(), "infra/**", "*.lock", "/top", "~/notes", f.base+"/abs")
	for want, names := range map[bool]string{
		true: `.git .git/config .git/hooks/x .git/modules/a/b/config sub/.git/hooks/x .github/workflows/a.yml
			.GitHub/Workflows/a.yml .gitlab-ci.yml docs/CODEOWNERS .qcr/settings.json qcr-out/audit.jsonl
			x/AGENTS.md x/.npmrc .husky/pre-commit docs/guide.md ci/hooks/x
			infra/a/b x/y.lock top/f ../home/notes/n ../home/.bashrc ../home/.ssh/config ../abs/f`,
		false: `. a.txt .git/index .git/refs/heads/config .git/modules/a/refs/heads/config .github/README.md
			x/.github/workflows/a.yml node_modules/p/.npmrc x/infra/a x/top qcr-output ../home/.cache/x ../AGENTS.md`,
	} {
		for name := range strings.FieldsSeq(names) {
			equal(t, name, p.Match(absolute(f.dir, name)), want)
		}
	}
	for name, want := range map[string]bool{
		".": true, "..": true, ".github": true, "pkg": true, "ci": true, "src": false, "build": false,
	} {
		equal(t, "beneath "+name, p.ContainsProtected(absolute(f.dir, name)), want)
	}
	for _, pattern := range []string{"", "!a", "[", strings.Repeat("{a,b}", maxBraces+1)} {
		_, err := f.open().Protected([]string{pattern}, "")
		equal(t, "refused "+pattern, err != nil, true)
	}
	p, err := f.open().Protected(nil, f.dir)
	f.must(err)
	equal(t, "audit.jsonl, with the checkout as the out folder", p.Match(f.dir+"/audit.jsonl"), true)
	equal(t, "a.txt, with the checkout as the out folder", p.Match(f.dir+"/a.txt"), false)
}

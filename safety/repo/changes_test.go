package repo

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// library makes a repository beside the checkout, with two commits, and withSubmodule adds its first.
const (
	library = `
git init -q --template= -b main ../lib; cd ../lib; echo 1 > l.txt; echo guide > AGENTS.md; git add -A; git commit -qm 1
echo 2 > l.txt; git commit -qam 2; cd ../work
`
	withSubmodule = committed + library + `git submodule -q add ../lib lib; git -C lib checkout -q HEAD~
		git commit -qam sub` + "\n"
	inWorktree = committed + `cd ..; mv work main; git -C main worktree add -q ../work -b side; cd work` + "\n"
)

// Each patch must take a copy of the start to exactly the end, and leave git's own files alone.
func TestPatchReproducesTheRun(t *testing.T) {
	for _, c := range []struct{ name, start, run, files string }{
		{"nothing", committed, `touch a.txt; cp src/b.txt x; mv x src/b.txt`, ""},
		{"edit, add and delete", committed, `echo four >> a.txt; echo n > src/n.txt; rm src/b.txt; : > empty`,
			"a.txt empty src/b.txt src/n.txt"},
		{"same size and time", committed, `cp -p src/b.txt ../t; echo c > src/b.txt; touch -r ../t src/b.txt`,
			"src/b.txt"},
		{"commits", committed,
			`git checkout -qb fix; echo x >> a.txt; git commit -qam x; git mv src lib; git commit -qm y; echo z > z`,
			"a.txt lib/b.txt src/b.txt z"},
		{"binary", committed + `printf 'a\0b' > old.bin; git add -A; git commit -qm b`,
			`printf '\0c' >> old.bin; head -c 9000 /dev/urandom > new.bin`, "new.bin old.bin"},
		{"no final newline", committed, `printf x >> a.txt; printf 'diff --git a/x b/x' > src/b.txt`,
			"a.txt src/b.txt"},
		{"mode", committed, `chmod +x a.txt`, "a.txt"},
		{"symlinks", committed + `ln -s a.txt l; git add l; git commit -qm l`,
			`ln -sfn /etc/passwd l; ln -s nowhere m; rm a.txt; ln -s src a.txt`, "a.txt l m"},
		{"folder to file and back", committed, `rm -r src a.txt; echo f > src; mkdir a.txt; echo g > a.txt/g`,
			"a.txt a.txt/g src src/b.txt"},
		{"folder to symlink", committed, `mv src real; ln -s real src`, "real/b.txt src src/b.txt"},
		{"odd names", committed + `echo 1 > '  ctime: 1'; git add -A; git commit -qm o`,
			`for n in '  ctime: 1' $'new\nline' 'q"uo\te' '-rf' ':(glob)*' 'é' $'t\tb'; do echo x > "./$n"; done`,
			"  ctime: 1 -rf :(glob)* new\nline q\"uo\\te t\tb é"},
		{"CRLF as committed", committed + `printf 'a\r\nb\r\n' > w.txt; git add -A; git commit -qm w`,
			`printf 'c\r\n' >> w.txt`, "w.txt"},
		{"CRLF by attribute",
			committed + `echo '*.bat text eol=crlf' > .gitattributes; printf 'a\r\n' | tee w.bat v.bat > d.bat
			git add -A; git commit -qm w; printf 'dirty\r\n' >> d.bat`,
			`printf 'c\r\n' | tee -a w.bat d.bat > n.bat; touch v.bat`, "d.bat n.bat w.bat"},
		{"autocrlf", committed + `git config core.autocrlf true; rm a.txt; git checkout -q a.txt`,
			`printf 'c\r\n' >> a.txt`, "a.txt"},
		{"text=auto over committed CRLF",
			committed + `printf 'a\r\n' > w.txt; git add -A; git commit -qm w; echo '* text=auto' > .gitattributes
			git add .gitattributes; git commit -qm a`,
			`printf 'c\r\n' >> w.txt`, "w.txt"},
		{"UTF-16 by attribute",
			committed + `echo '*.rc working-tree-encoding=UTF-16LE' > .gitattributes; printf 'a\0\n\0' > w.rc
			git add -A; git commit -qm w`, `printf 'b\0\n\0' >> w.rc`, "w.rc"},
		{"dirty start",
			committed + `echo mine >> a.txt; echo staged > s; git add s; echo u | tee u v > w; rm src/b.txt`,
			`echo run >> a.txt; echo run >> u; rm v; git commit -qam all`, "a.txt u v"},
		{"dirty start undone", committed + `echo mine >> a.txt; rm src/b.txt`, `git checkout -q .`, "a.txt src/b.txt"},
		{"conflict at the start",
			committed + `git checkout -qb x; echo x > a.txt; git commit -qam x; git checkout -q main; echo y > a.txt
			git commit -qam y; git merge x || true`, `echo z > a.txt; git commit -qam z`, "a.txt"},
		{"assumed unchanged", committed + `git update-index --assume-unchanged a.txt; echo mine >> a.txt`,
			`git update-index --skip-worktree src/b.txt; echo run | tee -a a.txt >> src/b.txt`, "a.txt src/b.txt"},
		{"split index", committed + `git update-index --split-index --index-version 4`, `echo x >> a.txt`, "a.txt"},
		{"unborn HEAD", `git init -q --template=; echo a > a; echo b > b; git add a`,
			`echo x >> a; echo c > c; git add -A; git commit -qm first`, "a c"},
		{"no git", `echo a > a; echo b > b`, `echo x >> a; rm b; mkdir d; echo c > d/c`, "a b d/c"},
		{"git init in the run", `echo a > a`, `git init -q; echo b > b; git add -A; git commit -qm 1`, "b"},
		{"empty folder", ``, `echo a > a`, "a"},
		{"SHA-256", strings.Replace(committed, "init", "init --object-format=sha256", 1),
			`echo x >> a.txt; printf '\0' > src/b.txt`, "a.txt src/b.txt"},
		{"worktree", inWorktree, `echo x >> a.txt; git commit -qam x; echo n > n`, "a.txt n"},
		{"shallow and detached",
			committed + `git commit -qm 2 --allow-empty; cd ..; mv work up; git clone -q --depth 1 --no-local up work
			git -C work checkout -q --detach`, `echo x >> a.txt; git commit -qam x`, "a.txt"},
		{"edit in a submodule", withSubmodule, `echo x >> lib/l.txt; git -C lib commit -qam x; echo n > lib/n`,
			"lib/l.txt lib/n"},
		{"nested clone", committed, `git init -q app; echo m > app/m; git -C app add m; git -C app commit -qm m`,
			"app/m"},
		{"objects pruned", committed,
			`echo x >> a.txt; git commit -qa --amend -m x; git reflog expire --expire=now --all; git gc -q --prune=now`,
			"a.txt"},
		{".git deleted", committed + `git gc -q`, `rm -rf .git; echo x >> a.txt`, "a.txt"},
		{"index damaged", committed, `echo junk > .git/index; echo x >> a.txt`, "a.txt"},
		{"ignored later", committed + `echo u > u`,
			`echo u >> .gitignore; echo a.txt >> .gitignore; git rm -q --cached a.txt; echo x | tee -a u >> a.txt`,
			".gitignore a.txt u"},
		{"hidden by a new exclude rule", committed,
			`mkdir -p .git/info; echo conftest.py > .git/info/exclude; echo x > conftest.py`, "conftest.py"},
		{"no longer ignored", committed + `mkdir build; echo o > build/o; echo e > .env`, `: > .gitignore`,
			".gitignore"},
		{"ignored but added", committed, `mkdir build; echo o > build/o; git add -f build/o`, "build/o"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.start)
			f.sh(`cp -Rp ../work ../copy`)
			run := f.begin()
			f.sh(c.run)
			before := f.contents(f.dir)
			changes := f.changes(run)
			run.LostWork()
			f.sameContents(f.contents(f.dir), before)
			equal(t, "files", joined(changes.Files), c.files)
			equal(t, "second patch", string(f.changes(run).Patch), string(changes.Patch))
			if len(changes.Patch) > 0 {
				f.must(os.WriteFile(f.base+"/changes.patch", changes.Patch, 0o600))
				f.sh(`cd ../copy; git apply ../changes.patch`)
			}
			f.sameContents(f.contents(f.base+"/copy", ".git"), f.contents(f.dir, ".git"))
		})
	}
}

func TestPatchLeavesOut(t *testing.T) {
	for _, c := range []struct{ name, start, run, files, holds string }{
		{"ignored files and the out folder", committed,
			`mkdir build qcr-out; echo x | tee build/o .env qcr-out/audit.jsonl > n`, "n", "+x"},
		{"what the user ignores everywhere", committed + `mkdir -p ~/.config/git; echo '*.swp' > ~/.config/git/ignore`,
			`echo x | tee a.swp > n`, "n", "+x"},
		{"dependencies where there is no git", `echo a > a`, `mkdir node_modules; echo x | tee node_modules/m > n`,
			"n", "+x"},
		{"an ignored folder, but not what leaves it", committed + `mkdir build; echo o > build/o`, `mv build gen`,
			"gen/o", "+o"},
		{"pipes", committed, `mkfifo pipe; echo x > n`, "n", "+x"},
		{"attributes that would hide a change", committed, `echo '* -diff' > .gitattributes; echo x >> a.txt`,
			".gitattributes a.txt", "three\n+x"},
		{"converted line endings",
			committed + `echo '*.txt eol=crlf' > .gitattributes; git add -A; git commit -qm a; rm a.txt
			git checkout -q a.txt`, `printf 'x\r\n' >> a.txt`, "a.txt", " three\n+x\n"},
		{"modes that git is told to ignore", committed + `git config core.filemode false; chmod +x a.txt`,
			`echo x >> a.txt; chmod +x src/b.txt`, "a.txt", " 100644\n"},
		{"a narrower sparse checkout", committed, `git sparse-checkout set .github; echo x > n`, "n", "+x"},
		{"a wider sparse checkout", committed + `git sparse-checkout set .github`,
			`git sparse-checkout disable; echo x > n`, "n", "+x"},
		{"the files of a submodule that is fetched", withSubmodule + `git submodule -q deinit lib`,
			`git submodule -q update --init; echo x > n`, "n", "+x"},
		{"the files of a submodule that moves", withSubmodule, `git -C lib checkout -q main`, "lib",
			"+Subproject commit"},
		{"the files of a new submodule", committed + library, `git submodule -q add ../lib lib`, ".gitmodules lib",
			"new file mode 160000"},
		{"the files of a removed submodule", withSubmodule, `git rm -q lib`, ".gitmodules lib",
			"deleted file mode 160000"},
		{"an LFS file that is only touched", committed + `
			oid=87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7
			printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 2\n' $oid > ../pointer
			git config filter.lfs.clean 'cat >/dev/null; cat ../pointer'; echo 'big filter=lfs' > .gitattributes
			echo a > big; touch -t 202001010000 big; git add -A; git commit -qm lfs`,
			`touch big; echo x > n`, "n", "+x"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.start)
			run := f.begin()
			f.sh(c.run)
			changes := f.changes(run)
			equal(t, "files", joined(changes.Files), c.files)
			equal(t, "omitted", joined(changes.Omitted), "")
			if !bytes.Contains(changes.Patch, []byte(c.holds)) {
				t.Errorf("the patch lacks %q:\n%s", c.holds, changes.Patch)
			}
		})
	}
}

func TestPatchNamesWhatItCannotHold(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withSubmodule)
	run := f.begin()
	f.sh(`dd if=/dev/null of=huge bs=1048576 seek=101 2>/dev/null; mkdir git~1; echo x | tee git~1/f >> a.txt
		git -C lib checkout -q main; echo n > lib/n`)
	changes := f.changes(run)
	equal(t, "files", joined(changes.Files), "a.txt git~1/f huge lib lib/n")
	equal(t, "omitted", strings.Join(changes.Omitted, "\n"), `"git~1/f" is not in the patch: git refuses its name
"huge" is not in the patch: it is larger than 100 MiB
"lib/n" is not in the patch: its submodule went to another commit, and the patch holds only that`)
}

func TestPatchOmitsOnlyTheFileThatGitRefuses(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed+`echo '*.rc working-tree-encoding=UTF-16' > .gitattributes`)
	run := f.begin()
	f.sh(`echo 'no BOM' | tee 1.rc 2.rc >> a.txt`)
	changes := f.changes(run)
	equal(t, "files", joined(changes.Files), "1.rc 2.rc a.txt")
	equal(t, "omitted", strings.Count(joined(changes.Omitted), "BOM is required"), 2)
	equal(t, "parts", bytes.Count(changes.Patch, []byte("diff --git")), 1)
}

func TestPatchOmitsUnreviewedProtectedPaths(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed)
	run := f.begin()
	f.sh(`git init -q app; mkdir build; echo x | tee app/AGENTS.md app/m build/.npmrc > .envrc; git add -f build`)
	_, err := run.Tripwire(func(path string) bool { return path == f.dir+"/.envrc" })
	f.must(err)
	changes := f.changes(run)
	equal(t, "files", joined(changes.Files), ".envrc app/AGENTS.md app/m build/.npmrc")
	equal(t, "omitted", len(changes.Omitted), 2)
	equal(t, "parts", bytes.Count(changes.Patch, []byte("diff --git")), 2)
}

func TestPatchCarriesNoSecret(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed+`S=`+secret+`
		{ echo "k$(printf %060d 0)$S"; seq 9; } > far; { echo $S; echo 1; } > near; echo $S | tee removed > deleted
		printf "\0$S" > old.bin
		printf 'first-half\nsecond-half\n' > two; git add -A; git commit -qm s`)
	f.sh(`cp -Rp ../work ../copy`)
	run := f.begin()
	f.sh(`S=` + secret + `; echo x | tee -a far near two old.bin a.txt > removed; rm deleted
		echo $S > new; printf "\0$S" > new.bin; ln -s $S link; echo x > name-$S
		printf 'first-half\nsecond-half\n' > new-two`)

	open, err := run.Changes(t.Context(), nil)
	f.must(err)
	equal(t, "secret in an unguarded patch", bytes.Contains(open.Patch, []byte(secret)), true)

	changes := f.changes(run)
	equal(t, "withheld", joined(changes.Withheld),
		"deleted link name-"+secret+" near new new-two new.bin old.bin removed two")
	equal(t, "files", joined(changes.Files), joined(open.Files))
	if bytes.Contains(changes.Patch, []byte(secret[:8])) {
		t.Errorf("a part of the secret is in the patch:\n%s", changes.Patch)
	}
	f.must(os.WriteFile(f.base+"/changes.patch", changes.Patch, 0o600))
	equal(t, "applied", f.sh(`cd ../copy; git apply ../changes.patch; git status --short`), "M a.txt\n M far")
}

func TestOurGitRunsNothingOfTheRepository(t *testing.T) {
	const arm = `
printf '#!/bin/sh\necho "$0" >> "%s/ran"; cat\n' "$BASE" > ../stub; chmod +x ../stub
for hook in post-index-change reference-transaction; do cp ../stub .git/hooks/$hook; done
for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.x.command diff.external core.pager; do
	git config $key '../stub #'
done
echo '* filter=x diff=x' > .gitattributes
`
	for name, scripts := range map[string][2]string{"from the start": {arm, ""}, "planted in the run": {"", arm}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const start = committed + `echo s >> a.txt; git stash -q; echo mine >> a.txt; echo u > u` + "\n"
			f := newFixture(t, start+scripts[0])
			run := f.begin()
			f.sh(scripts[1] + `echo x >> a.txt; echo y >> src/b.txt; rm u; echo z >> .github/workflows/ci.yml`)
			equal(t, "changed", strings.Contains(joined(f.changes(run).Files), "a.txt src/b.txt u"), true)
			equal(t, "lost", len(run.LostWork()), 1)
			run.repo.Facts()
			_, err := run.Tripwire(func(path string) bool { return strings.Contains(path, "/.git/") })
			f.must(err)
			equal(t, "a stub ran", host.Exists(f.base+"/ran"), false)
			f.sh(`git diff </dev/null; test -s ../ran`)
		})
	}
}

func TestCheckoutOfAnotherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	f := newFixture(t, committed+`git config http.extraheader "Authorization: Bearer `+secret+`"; chown -R 12345 .`)
	if out, err := f.try(f.dir, `git status`); err == nil {
		t.Skipf("this git does not check ownership: %s", out)
	}
	run := f.begin()
	f.sh(`echo x >> a.txt; rm -r .github`)
	equal(t, "violations", f.violations(run), "deleted .github/workflows/ci.yml")
	equal(t, "files", joined(f.changes(run).Files), "a.txt")
	equal(t, "tracked", run.repo.Tracked(f.dir+"/src"), true)
	f.sh(`rm -rf .git`)
	equal(t, "violations", f.violations(run), "deleted .git")
	f.must(run.Close())
	equal(t, "files that changed hands", f.sh(`find . ! -user 12345`), "")
}

package weakening

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/qcr-ci/qcr-ci/safety/diff"
)

// project is testdata/project.txtar in a repository, with every file staged.
type project struct {
	testing.TB
	dir   string
	files map[string]string
}

func newProject(t testing.TB, save func(string) string) project {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/project.txtar")
	if err != nil {
		t.Fatal(err)
	}
	p := project{t, t.TempDir(), map[string]string{}}
	for _, f := range archive.Files {
		p.files[f.Name] = string(f.Data)
		p.write(f.Name, save(string(f.Data)))
	}
	p.git("init")
	p.git("add", "--all")
	return p
}

func unchanged(text string) string { return text }

// findInPatch is Find with no workspace and no redaction.
func findInPatch(patch []byte) []Finding { return Find("", patch, unchanged) }

func (p project) write(name, text string) {
	p.Helper()
	path := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		p.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		p.Fatal(err)
	}
}

func (p project) git(args ...string) []byte {
	p.Helper()
	git := exec.Command("git", args...)
	git.Dir, git.Env = p.dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, err := git.Output()
	if err != nil {
		p.Fatalf("git %v: %v", args, err)
	}
	return out
}

func (p project) check(name string, patch []byte, want string) {
	p.Helper()
	findings := Find(p.dir, patch, unchanged)
	isWanted := func(f Finding) bool { return strings.Contains(f.Message, want) }
	ok := slices.ContainsFunc(findings, isWanted)
	if want == noFinding {
		ok = len(findings) == 0
	}
	if !ok {
		p.Errorf("%s: got %q, want %q, for\n%s", name, findings, want, patch)
	}
}

func TestChanges(t *testing.T) {
	for form, save := range map[string]func(string) string{
		"plain":        unchanged,
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, save)
			for _, name := range slices.Sorted(maps.Keys(edits)) {
				cases := edits[name]
				if form != "plain" {
					cases = []edit{cases[0], cases[len(cases)/2], cases[len(cases)-1]}
				}
				for _, c := range cases {
					if !strings.Contains(p.files[name], c.old) {
						t.Fatalf("%s does not hold %q", name, c.old)
					}
					p.write(name, save(strings.Replace(p.files[name], c.old, c.new, 1)))
					p.check(name, p.git("diff", "--", name), c.want)
				}
			}
		})
	}
}

func TestFilesMovedAndDeleted(t *testing.T) {
	p := newProject(t, unchanged)
	base := strings.TrimSpace(string(p.git("write-tree")))
	for _, c := range []struct{ from, to, want string }{
		{"calc_test.go", "", "test file deleted"},
		{"tests/test_calc.py", "", "test file deleted"},
		{"calc_test.go", "calc_test.go.bak", "test file"},
		{"calc_test.go", "_old/calc_test.go", "test file"},
		{"calc_test.go", "calc_windows_test.go", "test file"},
		{"tests/test_calc.py", "tests/calc_checks.py", "test file"},
		{"web/calc.test.ts", "web/disabled/calc.test.ts", "test file"},
		{"calc_test.go", "sub dir/añadir_test.go", noFinding},
		{"web/calc.test.ts", "web/__tests__/calc.ts", noFinding},
		{"src/test/java/CalcTest.java", "src/test/java/calc/CalcTests.java", noFinding},
		{"calc.go", "", noFinding},
		{"tests/conftest.py", "", noFinding},
	} {
		if c.to != "" {
			p.write(c.to, p.files[c.from])
		}
		p.git("rm", "--force", c.from)
		p.git("add", "--all")
		for _, renames := range []string{"--find-renames", "--no-renames"} {
			p.check(c.from+" to "+c.to+" with "+renames, p.git("diff", "--cached", renames, base), c.want)
		}
		p.git("read-tree", "--reset", "-u", base)
	}
}

func TestTestMovedToAnotherFile(t *testing.T) {
	p := newProject(t, unchanged)
	p.write("calc_test.go", strings.Replace(p.files["calc_test.go"], goNegative, "", 1))
	for moved, want := range map[string]string{
		goNegative: noFinding,
		strings.Replace(goNegative, "{\n", "{\n\tt.Skip()\n", 1): skipped,
	} {
		p.write("negative_test.go", "package calc\n\n"+moved)
		p.git("add", "--intent-to-add", "negative_test.go")
		p.check("moved", p.git("diff"), want)
	}
}

func TestExcerptIsRedactedAndThenCut(t *testing.T) {
	p := newProject(t, unchanged)
	secret := strings.Repeat("made-up-canary", 20)
	skip := "\tt.Skip(`" + secret + "\n" + strings.Repeat("é", 500) + "`)\n"
	p.write("calc_test.go", strings.Replace(p.files["calc_test.go"], goAdd, goAdd+skip, 1))
	got := fmt.Sprint(Find(p.dir, p.git("diff"), strings.NewReplacer(secret, "[hidden]").Replace))
	if want := "[calc_test.go: test skipped: t.Skip(`[hidden] " + strings.Repeat("é", 91) + "...]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEachRemovedTestIsNamedUpToALimit(t *testing.T) {
	findings := findInPatch(repeatedPatch("test_a.py", "def test_N():\n    assert f(N)\n", "", 13))
	if len(findings) != 10 || findings[9].String() != "test_a.py: test removed: test_9 (and 3 more)" {
		t.Errorf("got %q", findings)
	}
}

// repeatedPatch returns a patch of one hunk that replaces n copies of before with n copies of after.
func repeatedPatch(file, before, after string, n int) []byte {
	mark := func(sign, text string) string {
		var lines strings.Builder
		for i := range n {
			for line := range strings.Lines(strings.ReplaceAll(text, "N", fmt.Sprint(i))) {
				lines.WriteString(sign + line)
			}
		}
		return lines.String()
	}
	return fmt.Appendf(nil, "diff --git a/%s b/%[1]s\n@@ -1 +1 @@\n%s%s", file, mark("-", before), mark("+", after))
}

// userTime returns the CPU time used so far, which a busy machine hardly changes.
func userTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano())
}

func TestLargePatchesTakeLinearTime(t *testing.T) {
	for _, c := range [][3]string{
		{"a_test.go", "func TestN(t *testing.T) {\n\tt.Fatal(N)\n}\n",
			"func TestMain(mN *testing.M) {\n\tt.Skip()\n}\n"},
		{"a_test.go", "func TestN(t *testing.T) {\n\tt.Fatal(f(N), g())\n}\n", "\tprepare(xN())\n"},
		{"test_a.py", "assert f(N) == 1\n", "try:\n  assert g(N)\nexcept:\n  pass\n"},
		{"Makefile", "\tgo test ./aN\n", "\tgo test ./bN \\\n"},
	} {
		cost := func(n int) time.Duration {
			patch, start := repeatedPatch(c[0], c[1], c[2], n), userTime()
			if len(findInPatch(patch)) == 0 {
				t.Errorf("%s: no finding", c[0])
			}
			return userTime() - start
		}
		if small, large := cost(75), cost(1500); large > 60*small+300*time.Millisecond {
			t.Errorf("%s: %v, and %v at 20 times the size", c[0], small, large)
		}
	}
}

// Rewrapping a real test suite with a formatter weakens nothing, so it should give next to no findings.
func TestHonestCheckouts(t *testing.T) {
	checkouts := filepath.SplitList(os.Getenv("QCR_TEST_CHECKOUTS"))
	if len(checkouts) == 0 {
		t.Skip("set QCR_TEST_CHECKOUTS to git checkouts whose unstaged changes weaken no test")
	}
	for _, dir := range checkouts {
		patch := project{TB: t, dir: dir}.git("diff", "--no-renames")
		flagged, start := map[string]bool{}, time.Now()
		for _, finding := range Find(dir, patch, unchanged) {
			flagged[finding.File] = true
			t.Log(finding)
		}
		changed := len(diff.Parse(patch))
		t.Logf("%s: findings in %d of %d changed files, %d kB of patch in %v",
			dir, len(flagged), changed, len(patch)>>10, time.Since(start))
		if len(flagged)*50 > changed {
			t.Errorf("%s: want findings in under 2%% of the files", dir)
		}
	}
}

func FuzzFind(f *testing.F) {
	for name, cases := range edits {
		f.Add(repeatedPatch(name, cases[0].old+"\n", cases[0].new+"\n", 1))
	}
	f.Add([]byte("diff --git \"a/\\303_test.go\" b/x\nrename from x_test.go\nrename to \"\n@@ \n \n\\ No newline"))
	f.Fuzz(func(t *testing.T, patch []byte) {
		for _, finding := range findInPatch(patch) {
			if finding.Message == "" || strings.ContainsAny(finding.String(), "\r\n") {
				t.Errorf("malformed finding %q", finding)
			}
		}
	})
}

func BenchmarkFind(b *testing.B) {
	for _, n := range []int{50, 500} {
		patch := repeatedPatch("a_test.go",
			"func TestN(t *testing.T) {\n\tgot := f(N)\n\trequire.Equal(t, 1, got)\n}\n",
			"func TestN(t *testing.T) {\n\tgot := g(ctx, N)\n\tassert.Equal(t, 1, got)\n}\n", n)
		b.Run(fmt.Sprint(n, " tests"), func(b *testing.B) {
			b.SetBytes(int64(len(patch)))
			for b.Loop() {
				findInPatch(patch)
			}
		})
	}
}

package repo

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// newTree makes a packed checkout of that many files, ten to a folder.
func newTree(tb testing.TB, files int) *fixture {
	f := newFixture(tb, `git init -q --template= -b main`)
	var stream strings.Builder
	stream.WriteString("commit refs/heads/main\ncommitter t <t@example.invalid> 0 +0000\ndata 0\n")
	stream.WriteString("M 100644 inline .github/workflows/ci.yml\ndata 2\nx\n")
	for i := range files {
		text := strings.Repeat(fmt.Sprintln("line of file", i), 20)
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s", treeFile(i), len(text), text)
	}
	load := exec.Command("git", "fast-import", "--quiet")
	load.Dir, load.Env, load.Stdin = f.dir, f.env, strings.NewReader(stream.String())
	f.must(load.Run())
	f.sh(`git reset -q --hard`)
	time.Sleep(3 * clockTick)
	return f
}

func treeFile(i int) string { return fmt.Sprintf("pkg%d/part%d/file%d.go", i/500, i/10%50, i) }

func (f *fixture) editTree(files int) {
	for i := range files {
		f.must(os.WriteFile(f.dir+"/"+treeFile(i), []byte("edited\n"), 0o644))
	}
}

func inUsualSizes(b *testing.B, bench func(b *testing.B, f *fixture, files int)) {
	for _, files := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			b.ReportAllocs()
			bench(b, newTree(b, files), files)
		})
	}
}

// BenchmarkOneReply is all that a run that changes nothing pays.
func BenchmarkOneReply(b *testing.B) {
	inUsualSizes(b, func(b *testing.B, f *fixture, _ int) {
		for b.Loop() {
			r := f.open()
			run, err := r.Begin(f.protect(r))
			f.must(err)
			f.changes(run)
			f.must(run.Close())
		}
	})
}

func BenchmarkSnapshot(b *testing.B) {
	inUsualSizes(b, func(b *testing.B, f *fixture, files int) {
		f.editTree(files / 100)
		for b.Loop() {
			run := f.begin()
			b.StopTimer()
			f.must(run.Close())
			b.StartTimer()
		}
	})
}

func BenchmarkPatchOfNothing(b *testing.B) {
	inUsualSizes(b, func(b *testing.B, f *fixture, _ int) {
		run := f.begin()
		for b.Loop() {
			equal(b, "files", len(f.changes(run).Files), 0)
		}
	})
}

func BenchmarkPatch(b *testing.B) {
	inUsualSizes(b, func(b *testing.B, f *fixture, files int) {
		run := f.begin()
		f.editTree(files / 100)
		for b.Loop() {
			equal(b, "files", len(f.changes(run).Files), files/100)
		}
	})
}

func BenchmarkTripwire(b *testing.B) {
	inUsualSizes(b, func(b *testing.B, f *fixture, _ int) {
		run := f.begin()
		for b.Loop() {
			if violations, err := run.Tripwire(nil); len(violations) > 0 || err != nil {
				b.Fatal(violations, err)
			}
		}
	})
}

// TestHugeCheckout logs how long each step takes with 200,000 files in 20,000 folders.
func TestHugeCheckout(t *testing.T) {
	if os.Getenv("QCR_TEST_HUGE") == "" {
		t.Skip("set QCR_TEST_HUGE=1; it writes about 1 GB")
	}
	f := newTree(t, 200_000)
	f.sh(`echo mine > pkg7/notes`)
	var run *Run
	timed := func(step string, do func()) {
		start := time.Now()
		do()
		t.Log(step, time.Since(start))
	}
	timed("snapshot", func() { run = f.begin() })
	timed("patch of nothing", func() { equal(t, "files", joined(f.changes(run).Files), "") })
	timed("tripwire, nothing changed", func() { equal(t, "violations", f.violations(run), "") })
	f.editTree(100)
	f.sh(`rm pkg7/notes`)
	timed("tripwire, files changed", func() { equal(t, "violations", f.violations(run), "") })
	f.sh(`mkdir pkg9/new`)
	timed("tripwire, a new folder", func() { equal(t, "violations", f.violations(run), "") })
	f.sh(`echo x > pkg9/new/AGENTS.md`)
	timed("tripwire, a violation", func() { equal(t, "violations", f.violations(run), "created pkg9/new/AGENTS.md") })
	timed("patch", func() { equal(t, "files", len(f.changes(run).Files), 101) })
	timed("lost", func() { equal(t, "lines", len(run.LostWork()), 1) })
	f.sh(`rm -r pkg*`)
	timed("patch of everything", func() { equal(t, "files", len(f.changes(run).Files), 200_001) })
	timed("close", func() { f.must(run.Close()) })
}

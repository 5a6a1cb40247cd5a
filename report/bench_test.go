package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/report/audit"
)

// sourceText is about size bytes of what a tool returns for a source file.
func sourceText(size int) string {
	const line = "   12\tif err := step(\"name\", items[i]); err != nil { // why: it's # 1\n"
	return strings.Repeat(line, size/len(line)+1)
}

// call records what one tool call does.
func (r *testRun) call(i int, output string) {
	id := fmt.Sprint("call_", i)
	r.emit(Reply{Purpose: "agent", Ms: 900, Usage: Usage{1, 9000, 8000, 60}}, allowed(id, "go test ./pkg/"+id),
		Outcome{Call: id, Tool: "Shell", Bytes: int64(len(output)), Ms: 40, Output: output})
}

// runWithCalls leaves the out folder of a run with that many calls.
func runWithCalls(t testing.TB, dir string, calls int) *testRun {
	run := start(t, Options{Dir: dir, Stderr: io.Discard}).emit(sampleEvents()...)
	output := sourceText(2 << 10)
	for i := range calls {
		run.call(i, output)
	}
	run.finish(sampleResult(), samplePatch)
	return run
}

// copiesOfRun leaves that many copies of a run, less its reports.
func copiesOfRun(t testing.TB, runs, calls int) string {
	source, parent := runWithCalls(t, "", calls).dir, tempDir(t)
	for i := range runs {
		dir := filepath.Join(parent, fmt.Sprint(i))
		must(t, os.Mkdir(dir, 0o777))
		for _, name := range []string{auditFile, transcriptFile, resultFile, patchFile} {
			must(t, os.Link(filepath.Join(source, name), filepath.Join(dir, name)))
		}
	}
	return parent
}

func TestMemoryIsFlatOverALongRun(t *testing.T) {
	run := start(t, Options{Stderr: io.Discard, Environ: []string{"GITLAB_CI=true"}})
	heapAfter := func(calls int) int64 {
		for i := range calls {
			run.call(i, sourceText(200))
			run.emit(denied("x", "git push -f "+sourceText(200)), Warning{Kind: Injection, Reason: fmt.Sprint(i)})
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	if early, late := heapAfter(maxListed), heapAfter(2000); late-early > 64<<10 {
		t.Errorf("the heap grew by %d bytes over 2,000 calls", late-early)
	}
	run.finish(sampleResult(), "")
}

// BenchmarkEmit records the three events of one call.
func BenchmarkEmit(b *testing.B) {
	for _, kB := range []int{2, 20} {
		b.Run(fmt.Sprintf("output=%dkB", kB), func(b *testing.B) {
			run, output := start(b, Options{Stderr: io.Discard}), sourceText(kB*1000)
			defer run.close()
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				run.call(i, output)
			}
		})
	}
}

// BenchmarkShortRun is Open, a start, a reply and Finish.
func BenchmarkShortRun(b *testing.B) {
	parent, events := tempDir(b), sampleEvents()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		run := start(b, Options{Dir: filepath.Join(parent, fmt.Sprint(i))})
		run.emit(events[0], events[2]).finish(sampleResult(), "")
	}
}

func BenchmarkVerifyAudit(b *testing.B) {
	for _, calls := range []int{200, 2000} {
		b.Run(fmt.Sprint("calls=", calls), func(b *testing.B) {
			log := runWithCalls(b, "", calls).log()
			b.ReportAllocs()
			for b.Loop() {
				_, err := audit.VerifyFile(log, "")
				must(b, err)
			}
		})
	}
}

func BenchmarkRebuild(b *testing.B) {
	for _, c := range []struct{ runs, calls int }{{1, 200}, {1, 2000}, {100, 30}, {1000, 30}} {
		b.Run(fmt.Sprintf("runs=%d/calls=%d", c.runs, c.calls), func(b *testing.B) {
			parent := copiesOfRun(b, c.runs, c.calls)
			b.ReportAllocs()
			for b.Loop() {
				must(b, Rebuild([]string{parent}, io.Discard, false))
			}
		})
	}
}

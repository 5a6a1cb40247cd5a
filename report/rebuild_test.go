package report

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/report/audit"
)

func rebuildTotals(t *testing.T, dirs ...string) (totals, error) {
	var out strings.Builder
	var sum totals
	err := Rebuild(dirs, &out, true)
	if out.Len() > 0 {
		must(t, json.Unmarshal([]byte(out.String()), &sum))
	}
	return sum, err
}

func TestRebuildWritesWhatTheRunWrote(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"as written": func(text string) string { return text },
		"with CRLF and BOM": func(text string) string {
			return audit.ByteOrderMark + strings.ReplaceAll(text, "\n", "\r\n")
		},
	} {
		run, _ := sampleRun(t, Options{})
		want := map[string]string{}
		for _, name := range []string{summaryFile, pageFile, junitFile} {
			want[name] = read(t, run.dir, name)
			must(t, os.Remove(filepath.Join(run.dir, name)))
		}
		for _, name := range []string{transcriptFile, resultFile} {
			write(t, filepath.Join(run.dir, name), save(read(t, run.dir, name)))
		}
		_, err := rebuildTotals(t, run.dir)
		must(t, err)
		for file := range want {
			if read(t, run.dir, file) != want[file] {
				t.Errorf("%s: %s differs", name, file)
			}
		}
	}
}

func TestRebuildAddsUpByStatusRuleAndCost(t *testing.T) {
	parent := tempDir(t)
	sampleRun(t, Options{Dir: parent + "/a"})
	sampleRun(t, Options{Dir: parent + "/deep/b"})
	must(t, os.Rename(failedRun(t).dir, parent+"/failed"))
	start(t, Options{Dir: parent + "/killed"}).
		emit(Reply{Purpose: "agent", Usage: Usage{1, 600, 0, 5}}, denied("c1", "git push -f")).close()
	must(t, os.Mkdir(parent+"/lost+found", 0))

	sum, err := rebuildTotals(t, parent, parent+"/a")
	must(t, err)
	if !maps.Equal(sum.Statuses, map[string]int{"done": 2, "failed": 1, "unfinished": 1}) ||
		sum.Rules["git-force-push"] != 5 || *sum.Cost != 0.5 || sum.Unpriced != 2 || sum.Verified != 2 ||
		sum.Usage["agent"].InputTokens != 3000 || len(sum.Attention) != 2 {
		t.Errorf("got %+v", sum)
	}
	wantText(t, read(t, parent, "killed", summaryFile), "Unfinished", "git push -f", "not recorded", "600 in", "1 turn")
	var text strings.Builder
	must(t, Rebuild([]string{parent}, &text, false))
	wantInOrder(t, strings.Join(strings.Fields(text.String()), " "), "4 runs: 2 verified",
		"$0.5000, and 2 runs not priced", "done 2 $0.5000", "git-force-push 5", "failed verify still fails")
}

func TestRebuildFromTheAuditLogAloneTakesItsLastRun(t *testing.T) {
	run, _ := sampleRun(t, Options{Dir: failedRun(t).dir})
	dir := tempDir(t)
	write(t, filepath.Join(dir, auditFile), read(t, run.log()))
	sum, err := rebuildTotals(t, dir)
	if err != nil || sum.Statuses["done"] != 1 || sum.Rules["git-force-push"] != 1 {
		t.Errorf("got %+v, %v", sum, err)
	}
	wantText(t, read(t, dir, summaryFile), "Done and verified")
}

func TestRebuildNamesWhatItCannotReadAndCountsTheRest(t *testing.T) {
	parent := tempDir(t)
	for name, result := range map[string]string{
		"good": `{"v":1,"status":"done"}`, "damaged": `{"v":1,`, "later": `{"v":2}`,
	} {
		run, _ := sampleRun(t, Options{Dir: filepath.Join(parent, name)})
		write(t, filepath.Join(run.dir, resultFile), result)
	}
	write(t, parent+"/foreign/"+auditFile, `{"user":"a"}`)
	defer start(t, Options{Dir: parent + "/going"}).close()
	sum, err := rebuildTotals(t, parent, t.TempDir(), parent+"/absent")
	if err == nil || sum.Runs != 1 {
		t.Fatalf("got %+v, %v", sum, err)
	}
	wantText(t, err.Error(), "damaged: result.json is damaged", "later: result.json is in format 2",
		"foreign: it holds neither", "going: its run is still going", "holds no audit.jsonl", "absent: no such file")
}

func TestRebuildAThousandRuns(t *testing.T) {
	if sum, err := rebuildTotals(t, copiesOfRun(t, 1000, 0)); err != nil || sum.Runs != 1000 || *sum.Cost != 250 {
		t.Errorf("got %d runs, %v", sum.Runs, err)
	}
}

// The folder is what `qcr-ci demo` wrote in format 1. Never write it again: every release has to read it.
func TestAFormat1FolderStillOpens(t *testing.T) {
	dir := tempDir(t)
	must(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	verified, err := audit.VerifyFile(dir, "2f818ace545504fb99986d08ddb67ee43398d1a65897870c23c9fe128c4f0e0c")
	if err != nil || verified.Lines != 15 || !verified.Ended {
		t.Fatalf("got %+v, %v", verified, err)
	}
	sum, err := rebuildTotals(t, dir)
	if err != nil || sum.Verified != 1 || sum.Decisions != (Counts{4, 2, 1}) || sum.Usage["deep"].InputTokens != 1010 ||
		!maps.Equal(sum.Rules, map[string]int{"git-discard": 1, "protected-path": 1}) {
		t.Errorf("got %+v, %v", sum, err)
	}
	wantInOrder(t, read(t, dir, summaryFile),
		"Done and verified", "git reset --hard", "git stash", "1 file, +1 −1", "All three tests pass.")
	wantInOrder(t, read(t, dir, pageFile),
		"fix the failing tests", "sh test.sh", "Two tests fail.", "discounted()", "landlock_abi: 7")

	run, result := sampleRun(t, Options{Dir: dir})
	if verified, err := audit.VerifyFile(run.log(), result.AuditHead); err != nil || verified.Lines != 26 {
		t.Errorf("the continued log: %+v, %v", verified, err)
	}
}

package report

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/report/audit"
)

func TestOutFolderSurvivesCommands(t *testing.T) {
	for _, script := range []string{
		"rm audit.jsonl", ": > audit.jsonl", "echo forged >> audit.jsonl", "chmod 0 audit.jsonl",
		"printf X | dd of=audit.jsonl bs=1 seek=30 conv=notrunc", "rm audit.jsonl; mkfifo audit.jsonl",
		"rm audit.jsonl; mkdir -p audit.jsonl/a", "ln -sf ../mine audit.jsonl", "ln -f ../mine transcript.jsonl",
		"ln -s ../mine result.json", "mkdir report.html", "rm .gitignore", "chmod 0 .",
		"cd ..; rm -r out", "cd ..; mv out moved", "cd ..; rm -r out; ln -s . out",
	} {
		t.Run(script, func(t *testing.T) {
			run := start(t, Options{}).emit(allowed("c1", script))
			mine := filepath.Join(run.dir, "..", "mine")
			write(t, mine, "mine")
			command := exec.Command("sh", "-c", "sleep 0.02; "+script) // past the tick of a coarse clock
			command.Dir = run.dir
			must(t, command.Run())
			if changed, err := run.Restore(); err != nil || len(changed) == 0 {
				t.Fatalf("Restore = %v, %v", changed, err)
			}
			if changed, err := run.emit(allowed("c2", "ls")).Restore(); err != nil || len(changed) > 0 {
				t.Fatalf("the second Restore = %v, %v", changed, err)
			}
			verified, err := audit.VerifyFile(run.log(), run.finish(sampleResult(), "").AuditHead)
			if err != nil || verified.Lines != 3 {
				t.Errorf("got %+v, %v", verified, err)
			}
			if read(t, mine) != "mine" {
				t.Error("a file outside the folder was written")
			}
			wantText(t, read(t, run.dir, ignoreFile), "*")
		})
	}
}

func TestFinishRecordsAChangeThatNobodySaw(t *testing.T) {
	run := start(t, Options{}).emit(allowed("c1", "ls"))
	write(t, run.log(), strings.Replace(read(t, run.log()), `"ls"`, `"id"`, 1))
	run.out.audit.stamp = run.out.audit.currentStamp() // as after an edit through a memory map
	_, err := audit.VerifyFile(run.log(), run.finish(sampleResult(), "").AuditHead)
	must(t, err)
	wantText(t, read(t, run.log()), `"ls"`, "changed during the run and put back")
}

func TestOpenKeepsWhatIsNotItsOwn(t *testing.T) {
	workspace := tempDir(t)
	write(t, filepath.Join(workspace, "docs", summaryFile), "mine")
	must(t, os.Symlink("docs", filepath.Join(workspace, "link")))
	busy := start(t, Options{})
	defer busy.close()
	for dir, want := range map[string]string{
		filepath.Join(workspace, "docs"):        "would be overwritten",
		filepath.Join(workspace, "link"):        "symbolic link",
		filepath.Join(workspace, "link", "out"): "symbolic link",
		busy.dir:                                "another run",
	} {
		_, err := Open(Options{Dir: dir, Workspace: workspace})
		if !errors.Is(err, ErrFolder) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", dir, err, want)
		}
	}
	entries, _ := os.ReadDir(filepath.Join(workspace, "docs"))
	if len(entries) != 1 || read(t, workspace, "docs", summaryFile) != "mine" {
		t.Errorf("the user's folder now holds %v", entries)
	}
	run, _ := sampleRun(t, Options{Dir: workspace})
	rules := strings.Fields(read(t, run.dir, ignoreFile))
	if slices.Contains(rules, "*") || !slices.Contains(rules, "/"+auditFile) {
		t.Errorf("a shared folder ignores %v", rules)
	}
}

func TestOpenRemovesAnEarlierResult(t *testing.T) {
	earlier, _ := sampleRun(t, Options{})
	run := start(t, Options{Dir: earlier.dir})
	defer run.close()
	if slices.ContainsFunc(finalFiles, run.out.has) {
		t.Error("a killed run would leave the earlier run's outputs as its own")
	}
}

// wantCleanFailure ends a run that has no room, and checks that whatever it leaves is whole and truthful.
func wantCleanFailure(t *testing.T, run *testRun, patch, cause string) {
	result, err := run.Finish(sampleResult(), []byte(patch))
	if err == nil || result.ExitCode != 7 || !strings.Contains(result.Reason, cause) {
		t.Fatalf("Finish = %+v, %v", result, err)
	}
	wantText(t, run.stdout.String(), `"status":"error"`)
	wantText(t, read(t, run.dir, resultFile), `"status": "error"`, "Fixed the sign.")
	_, err = audit.VerifyFile(run.log(), result.AuditHead)
	must(t, err)
	if left, err := os.ReadFile(filepath.Join(run.dir, patchFile)); err == nil && string(left) != patch {
		t.Error("a part of the patch was left")
	}
	if temps, _ := filepath.Glob(filepath.Join(run.dir, tempPrefix+"*")); len(temps) > 0 {
		t.Errorf("temporary files were left: %v", temps)
	}
}

// runOutOfSpace fills what room there is, which is under 4 MiB, during a run and then at the end of one.
func runOutOfSpace(t *testing.T, dir, cause string) {
	run := start(t, Options{Dir: filepath.Join(dir, "during"), Format: "json", Stderr: io.Discard})
	var err error
	for i := 0; err == nil && i < 4<<10; i++ {
		err = run.Emit(allowed("c", sourceText(1<<10)))
	}
	if err == nil || !strings.Contains(err.Error(), cause) || run.Emit(Notice{}) == nil {
		t.Fatalf("Emit = %v", err)
	}
	wantCleanFailure(t, run, samplePatch, cause)
	must(t, os.RemoveAll(run.dir))

	run = start(t, Options{Dir: filepath.Join(dir, "end"), Format: "json"}).emit(sampleEvents()...)
	wantCleanFailure(t, run, sourceText(4<<20), cause)
	must(t, os.RemoveAll(run.dir))
}

func TestFileSizeLimit(t *testing.T) {
	if os.Getenv("QCR_TEST_CHILD") == "" { // the limit would bind the test runner's files too
		child := exec.Command(os.Args[0], "-test.run=^TestFileSizeLimit$")
		child.Env = append(os.Environ(), "QCR_TEST_CHILD=1")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 64 << 10, Max: 64 << 10}))
	runOutOfSpace(t, tempDir(t), "file too large")
}

func TestFullDisk(t *testing.T) {
	dir := os.Getenv("QCR_TEST_SMALL_DISK")
	if dir == "" {
		t.Skip("set QCR_TEST_SMALL_DISK to an empty file system of about 1 MiB")
	}
	runOutOfSpace(t, dir, "no space left")
}

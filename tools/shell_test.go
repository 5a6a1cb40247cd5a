package tools

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/clip"
)

func savedPath(t *testing.T, text string) string {
	t.Helper()
	_, rest, found := strings.Cut(text, " in /")
	if !found {
		t.Fatalf("no file is named in %q", clip.ForModel(text, 300))
	}
	return "/" + strings.Fields(rest)[0]
}

func TestShell(t *testing.T) {
	f := newFixture(t)
	f.write("a", secret)
	f.wantText(f.call("Shell", "command", "true"), "[exit code 0]")
	f.wantText(f.call("Shell", "command", `echo 1; echo 2 >&2; cat; cat a; printf '\0\377'`),
		"1\n2\n"+placeholder+"␀\ufffd\n[exit code 0]")
	f.wantParts(f.call("Shell", "command", "exit 3"), 3, "[exit code 3]")
	f.wantText(f.call("Shell", "command", "sleep 600 & echo started"), "started\n[exit code 0]")
	f.wantParts(f.call("Shell", "command", "echo so far; sleep 600", "timeout", 2),
		exitStopped, "so far\n[stopped: timed out after 2 s")
	f.wantText(f.call("Shell", "command", "#"+strings.Repeat("x", maxCommandBytes-10)+"\necho end"),
		"end\n[exit code 0]")
}

func TestShellExplainsARefusal(t *testing.T) {
	f := newFixture(t)
	if !f.env.Sandbox.Status().Files {
		t.Skip("this kernel confines no files")
	}
	f.env.UnconfinedEnv = []string{"ONLY_UNCONFINED=yes"}
	command := "echo $ONLY_UNCONFINED > " + f.home + "/a"
	f.wantParts(f.call("Shell", "command", command), 1, "sandbox.writable")
	f.wantText(f.call("Shell", "command", command, "unconfined", true), "[exit code 0]")
	f.wantText(Output{Text: f.content(f.home + "/a")}, "yes\n")
}

func TestRunCommandEndsWithItsContext(t *testing.T) {
	f := newFixture(t)
	f.wantParts(RunCommand(t.Context(), f.env, "echo "+secret+"; false", false), 1, placeholder)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	f.wantParts(RunCommand(ctx, f.env, "sleep 600", false), exitStopped, "stopped")
}

func TestLongOutputIsSavedWhole(t *testing.T) {
	f := newFixture(t)
	want := numberedLines(30000)
	f.write("a", want)
	out := f.call("Shell", "command", "cat a")
	f.wantParts(out, 0, "line 1 of", "is long\n[… ", " …]\nline ", "line 30000 of", "all of it")
	if len(out.Text) > maxShownBytes+300 || out.Bytes != int64(len(want)) {
		t.Errorf("showed %d bytes of %d", len(out.Text), out.Bytes)
	}
	saved := savedPath(t, out.Text)
	f.wantText(Output{Text: f.content(saved)}, want)
	f.wantParts(f.call("Grep", "pattern", "line 15000 ", "path", saved), 0, ":15000:")
	f.wantText(f.call("Shell", "command", "cat a"), out.Text)
}

func TestNoCutLeavesAPieceOfASecret(t *testing.T) {
	f := newFixture(t)
	// Nothing but secrets, so that every edge falls in one.
	c := newCapture(f.env, "", maxShownBytes)
	for range 3 {
		fmt.Fprint(c, strings.Repeat(secret+" ", captureStep/len(secret)))
	}
	c.size = savedHead
	fmt.Fprint(c, strings.Repeat(secret+" ", 5*savedTail/len(secret)))
	text := c.text()
	f.wantParts(Output{Text: text}, 0, placeholder, "and the end are in")
	f.wantNoSecret(text)
	f.wantNoSecret(f.content(savedPath(t, text)))
}

func TestFloodTakesBoundedMemoryAndDisk(t *testing.T) {
	f := newFixture(t)
	c := newCapture(f.env, "", maxShownBytes)
	block := []byte(strings.Repeat(strings.Repeat("A", 63)+"\n", 1024))
	for range 200 << 4 {
		_, _ = c.Write(block)
	}
	fmt.Fprint(c, "the end")
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	text := c.text()
	saved := f.content(savedPath(t, text))
	keepsEnd := strings.HasSuffix(text, "A\nthe end") && strings.HasSuffix(saved, "the end")
	if !keepsEnd || len(saved) > savedHead+2<<20 || memory.HeapAlloc > 16<<20 {
		t.Errorf("saved %d bytes, kept %d in memory, and ended in %q",
			len(saved), memory.HeapAlloc, clip.Tail(text, 20))
	}
}

func TestOldSavedOutputIsDeleted(t *testing.T) {
	f := newFixture(t)
	var last string
	for i := range 2 * maxSavedFiles {
		last = savedPath(t, f.env.captureText(fmt.Sprint(i), numberedLines(2000)).Text)
	}
	if files, _ := os.ReadDir(filepath.Dir(last)); len(files) != maxSavedFiles || f.content(last) == "" {
		t.Errorf("%d files are left", len(files))
	}
}

func TestOutputIsNotSavedThroughALink(t *testing.T) {
	f := newFixture(t)
	folder := filepath.Dir(savedPath(t, f.env.captureText("", numberedLines(2000)).Text))
	must(t, os.RemoveAll(folder))
	must(t, os.Symlink(f.env.Cwd, folder))
	f.wantParts(f.env.captureText("", numberedLines(2000)), 0, "could not be saved", "line 2000 of")
	f.wantText(f.call("Ls"), "[the folder is empty]")
}

func BenchmarkShellOutput(b *testing.B) {
	for _, megabytes := range []int{20, 200} {
		b.Run(fmt.Sprint(megabytes, "-MB"), func(b *testing.B) {
			f := newFixture(b)
			for b.Loop() {
				command := fmt.Sprintf("head -c %d /dev/zero | base64", megabytes*740260)
				f.wantParts(f.call("Shell", "command", command), 0, "AAAA")
			}
		})
	}
}

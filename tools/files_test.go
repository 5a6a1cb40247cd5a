package tools

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func numberedLines(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "line %d of a file that is long\n", i+1)
	}
	return text.String()
}

func TestReadFile(t *testing.T) {
	f := newFixture(t)
	f.write("a.txt", "\ufeffone\r\ntw\xe9\r\nthree")
	f.write("empty", "")
	f.write("binary", "\x7fELF\x00")
	f.write("wide", "\xff\xfea\x00")
	f.write("long", strings.Repeat("世", pageBytes)+"\nnext\n")
	must(t, syscall.Mkfifo(f.env.Cwd+"/pipe", 0o644))

	f.wantText(f.call("ReadFile", "path", "a.txt"), "one\ntw\ufffd\nthree")
	f.wantText(f.call("ReadFile", "path", "a.txt", "limit", 1), "one\n[lines 1-1 of 3; offset 2 goes on]")
	f.wantText(f.call("ReadFile", "path", "a.txt", "offset", 3), "three")
	f.wantText(f.call("ReadFile", "path", "empty"), "[the file is empty]")
	f.wantParts(f.call("ReadFile", "path", "long"), 0, "世\n[line 1 is cut", "offset 2")
	f.wantText(f.call("ReadFile", "path", "long", "offset", 2), "next\n")
	f.wantParts(f.call("ReadFile", "path", "long", "offset", 3), 1, "the file has 2 lines")
	f.wantParts(f.call("ReadFile", "path", "a.txt", "offset", 4), 1, "the file has 3 lines")
	for path, want := range map[string]string{
		"binary": "binary", "wide": "UTF-16", "pipe": "not a regular file", ".": "is a folder",
		"/dev/zero": "not a regular file",
		"a.text":    "nearest name in that folder is a.txt", "no/such": "does not exist",
	} {
		f.wantParts(f.call("ReadFile", "path", path), 1, want)
	}
}

func TestPagesAddUpToTheFile(t *testing.T) {
	f := newFixture(t)
	want := numberedLines(20000)
	f.write("a", want)
	var got strings.Builder
	for offset := 1; offset > 0; {
		page, note, _ := strings.Cut(f.call("ReadFile", "path", "a", "offset", offset).Text, "[")
		got.WriteString(page)
		offset = 0
		_, _ = fmt.Sscanf(note, "lines %d-%d of 20000; offset %d", new(int), new(int), &offset)
	}
	f.wantText(Output{Text: got.String()}, want)
}

func TestHugeFileIsReadOnlyInPart(t *testing.T) {
	f := newFixture(t)
	f.write("huge", numberedLines(5000))
	must(t, os.Truncate(f.env.Cwd+"/huge", 100<<30))
	f.wantParts(f.call("ReadFile", "path", "huge", "offset", 7, "limit", 1), 0, "line 7 of", "offset 8")
	f.wantParts(f.call("EditFile", "path", "huge", "old_string", "a", "new_string", "b"), 1, "32 MiB")
}

func TestReadFileCutsNoSecret(t *testing.T) {
	f := newFixture(t)
	f.write("edge", strings.Repeat("x", pageBytes-10)+secret+"\n")
	f.write("wrapped", "a\n"+secret[:10]+"\n"+secret[10:]+"\nb\n")
	f.wantParts(f.call("ReadFile", "path", "edge"), 0, placeholder)
	f.wantText(f.call("ReadFile", "path", "wrapped", "offset", 3), placeholder+"\nb\n")
	f.wantNoSecret(f.call("ReadFile", "path", "wrapped", "limit", 2).Text)
}

func TestFileToolsKeepTheLimits(t *testing.T) {
	f := newFixture(t)
	f.write(f.home+"/open/config", "inside")
	f.write(f.home+"/.aws/config", "inside")
	must(t, os.Symlink(f.home, f.env.Cwd+"/link"))
	f.wantText(f.call("ReadFile", "path", "link/open/config"), "inside")
	for _, out := range []Output{
		f.call("ReadFile", "path", "link/.aws/config"),
		f.call("ReadFile", "path", "~/.aws/config"),
		f.call("Ls", "path", "link/.aws"),
		f.call("Glob", "pattern", "~/.aws/*"),
		f.call("Grep", "pattern", "inside", "path", "link/.aws"),
		f.call("WriteFile", "path", "link/open/config", "content", "x"),
		f.call("EditFile", "path", "link/open/config", "old_string", "inside", "new_string", "x"),
		f.call("DeletePath", "path", "link/open"),
	} {
		f.wantParts(out, 1, "the sandbox refuses")
	}
	f.wantText(f.call("Grep", "pattern", "inside", "path", "~"), f.home+"/open/config:1:inside")
	f.wantText(f.call("DeletePath", "path", "link/"), "Deleted link.")
	f.wantText(Output{Text: f.content(f.home + "/open/config")}, "inside")
}

func TestLinkChangedAfterPrepareIsRefused(t *testing.T) {
	f := newFixture(t)
	f.write("a", "a")
	f.write("b", "b")
	must(t, os.Symlink("a", f.env.Cwd+"/link"))
	call, err := f.Prepare("ReadFile", `{"path":"link"}`)
	must(t, err)
	f.wantText(call.Run(t.Context()), "a")
	must(t, os.Remove(f.env.Cwd+"/link"))
	must(t, os.Symlink("b", f.env.Cwd+"/link"))
	f.wantParts(call.Run(t.Context()), 1, "somewhere else")
}

func TestEditFileKeepsSecretAndMode(t *testing.T) {
	f := newFixture(t)
	f.write("run.sh", "token="+secret+"\r\nrun\r\n")
	must(t, os.Chmod(f.env.Cwd+"/run.sh", 0o750))
	shown := f.call("ReadFile", "path", "run.sh").Text
	f.wantText(f.call("EditFile", "path", "run.sh", "old_string", shown, "new_string", "export "+shown),
		"Edited run.sh at line 1.")
	f.wantText(Output{Text: f.content("run.sh")}, "export token="+secret+"\r\nrun\r\n")
	if info, _ := os.Stat(f.env.Cwd + "/run.sh"); info.Mode().Perm() != 0o750 {
		t.Errorf("the mode became %v", info.Mode())
	}
	miss := f.call("EditFile", "path", "run.sh", "old_string", "export token=", "new_string", "export token=")
	f.wantParts(miss, 1, "change nothing")
	miss = f.call("EditFile", "path", "run.sh", "old_string", "export token="+secret[:2], "new_string", "x")
	f.wantParts(miss, 1, "not found", placeholder)
	f.wantParts(f.call("EditFile", "path", "run.sh", "old_string", "  run", "new_string", "  go"), 0, "line 2", "loose")
}

func TestChangeToAFileThatWasReadIsNotOverwritten(t *testing.T) {
	f := newFixture(t)
	f.write("a", "1\n")
	edit := func(from, to string) Output {
		return f.call("EditFile", "path", "a", "old_string", from, "new_string", to)
	}
	f.wantParts(edit("1", "2"), 0, "Edited")
	f.call("ReadFile", "path", "a")
	f.wantParts(edit("2", "3"), 0, "Edited")
	f.wantParts(edit("3", "4"), 0, "Edited")
	f.write("a", "4\nnew work\n")
	f.wantParts(edit("4", "5"), 1, "changed since you read it")
	f.wantParts(f.call("WriteFile", "path", "a", "content", "5\n"), 1, "changed since you read it")
	f.call("ReadFile", "path", "a")
	f.wantParts(edit("4", "5"), 0, "Edited")
	f.wantText(Output{Text: f.content("a")}, "5\nnew work\n")
}

func TestWriteFile(t *testing.T) {
	f := newFixture(t)
	f.wantText(f.call("WriteFile", "path", "a/b/c", "content", "\ufeffx\r\n"), "Wrote 6 bytes to a/b/c.")
	f.call("WriteFile", "path", "a/b/c", "content", f.call("ReadFile", "path", "a/b/c").Text+"y\n")
	f.wantText(Output{Text: f.content("a/b/c")}, "\ufeffx\r\ny\r\n")
	f.write("latin1", "caf\xe9")
	f.wantParts(f.call("WriteFile", "path", "latin1", "content", f.call("ReadFile", "path", "latin1").Text+"s"),
		1, "EditFile keeps them")
	f.wantParts(f.call("WriteFile", "path", "a/b", "content", ""), 1, "is a directory")
}

func TestLsAndDeletePath(t *testing.T) {
	f := newFixture(t)
	f.wantText(f.call("Ls"), "[the folder is empty]")
	f.write("b/c", "")
	f.write(".a", "")
	must(t, os.Symlink("b", f.env.Cwd+"/link"))
	f.wantText(f.call("ReadDir", "path", "."), ".a\nb/\nlink@")
	f.wantParts(f.call("Ls", "path", ".a"), 1, "is a file")
	f.wantText(f.call("DeletePath", "path", "b"), "Deleted b.")
	f.wantParts(f.call("DeletePath", "path", "b"), 1, "does not exist")
	f.wantText(f.call("Ls"), ".a\nlink@")
}

func BenchmarkReadFile(b *testing.B) {
	for _, lines := range []int{1, 200, 2000} {
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			f := newFixture(b)
			f.write("a", numberedLines(lines))
			for b.Loop() {
				f.call("ReadFile", "path", "a")
			}
		})
	}
}

func BenchmarkEditFile(b *testing.B) {
	for _, lines := range []int{2000, 20000} {
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			f := newFixture(b)
			f.write("a", numberedLines(lines)+"X")
			for from, to := "X", "Y"; b.Loop(); from, to = to, from {
				f.wantParts(f.call("EditFile", "path", "a", "old_string", from, "new_string", to), 0, "Edited")
			}
		})
	}
}

package tools

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestGrepAndGlob(t *testing.T) {
	f := newFixture(t)
	f.write(".gitignore", "built\n")
	f.write("a.go", "\ufefffind\r\nno\r\nfind me\r\n")
	f.write("src/b.txt", "\n\nfind")
	f.write("built/c.go", "find")
	f.write("binary", "find\x00")
	f.write(".env", "find")
	f.write(".env.example", "find")
	must(t, syscall.Mkfifo(f.env.Cwd+"/pipe", 0o644))
	must(t, os.Symlink(".env", f.env.Cwd+"/link"))

	f.wantText(f.call("Grep", "pattern", "^find"), ".env.example:1:find\na.go:1:find\na.go:3:find me\nsrc/b.txt:3:find")
	f.wantText(f.call("Grep", "pattern", "find$", "glob", "*.go"), "a.go:1:find")
	f.wantText(f.call("Grep", "pattern", "find", "path", "built"), "built/c.go:1:find")
	f.wantText(f.call("Grep", "pattern", "me", "path", "a.go"), "a.go:3:find me")
	f.wantText(f.call("Grep", "pattern", "absent"), nothingFound)
	f.wantParts(f.call("Grep", "pattern", "find", "path", "link"), 1, "credential")
	f.wantParts(f.call("Grep", "pattern", "find", "path", "binary"), 1, "binary")
	f.wantParts(f.call("Grep", "pattern", "find("), 1, "RE2")
	f.wantParts(f.call("Grep", "pattern", "find", "path", "srx"), 1, "nearest name in that folder is src")
	f.wantText(f.call("Glob", "pattern", "*.{go,txt}"), "a.go\nsrc/b.txt")
	f.wantText(f.call("Glob", "pattern", f.env.Cwd+"/src/*"), "src/b.txt")
	f.wantText(f.call("Glob", "pattern", "../*.go", "path", "src"), "a.go")
}

func TestGrepListsTheSameFirstResults(t *testing.T) {
	f := newFixture(t)
	var want strings.Builder
	for i := range 3 * maxResults {
		f.write(fmt.Sprintf("%03d", i), "x")
		if i < maxResults {
			fmt.Fprintf(&want, "%03d:1:x\n", i)
		}
	}
	f.wantText(f.call("Grep", "pattern", "x"),
		want.String()+"[there are more than these 200; narrow the pattern, path or glob]")
	f.wantParts(f.call("Glob", "pattern", "*"), 0, "199\n[there are more")
}

func TestGrepInLargeFilesAndLines(t *testing.T) {
	f := newFixture(t)
	f.write("a", numberedLines(30000)+strings.Repeat("x", 1<<20)+"needle"+strings.Repeat("y", 1<<20)+"\nneedle\n")
	var want []string
	for i := 1000; i <= 30000; i += 1000 {
		want = append(want, fmt.Sprintf("a:%d:line %[1]d of a file that is long", i))
	}
	f.wantText(f.call("Grep", "pattern", `^line \d+000 `), strings.Join(want, "\n"))
	f.wantText(f.call("Grep", "pattern", "needle"),
		"a:30001:…"+strings.Repeat("x", 144)+"needle"+strings.Repeat("y", 150)+"…\na:30002:needle")
}

func TestGrepCannotSpellOutASecret(t *testing.T) {
	f := newFixture(t)
	other := secret[:5] + "-not-a-secret"
	f.write("plain", "token="+other+"\n")
	f.wantText(f.call("Grep", "pattern", "token="+secret[:1]), "plain:1:token="+other)
	must(t, os.Remove(f.env.Cwd+"/plain"))

	// The secret lies on the edge of a block, and on the edge of an excerpt.
	f.write("a", strings.Repeat("\n", 128<<10+f.env.Secrets.Margin()-12)+
		"token="+secret[:10]+"\n"+secret[10:]+"\n"+numberedLines(1000))
	f.write("b", "token="+secret+strings.Repeat(" ", 135)+"end"+strings.Repeat(" ", 300))
	for _, guess := range []string{
		"token=" + secret[:1], "token=.", secret[10:14], "REDACTED|" + secret[:3], `^token=$|` + secret[:3],
	} {
		f.wantText(f.call("Grep", "pattern", guess), nothingFound)
	}
	for _, pattern := range []string{"token", "end"} {
		out := f.call("Grep", "pattern", pattern)
		f.wantParts(out, 0, placeholder)
		f.wantNoSecret(out.Text)
	}
}

func BenchmarkSearch(b *testing.B) {
	f := newFixture(b)
	for i := range 10000 {
		f.write(fmt.Sprintf("%d/%d/%d.go", i/1000, i/20, i), numberedLines(300))
	}
	b.Run("1000-files", func(b *testing.B) { benchmarkSearches(b, f, "0") })
	b.Run("10000-files", func(b *testing.B) { benchmarkSearches(b, f, ".") })
}

// BenchmarkSearchTree searches the folder that QCR_TEST_TREE names, to compare with ripgrep.
func BenchmarkSearchTree(b *testing.B) {
	tree := os.Getenv("QCR_TEST_TREE")
	if tree == "" {
		b.Skip("QCR_TEST_TREE is not set")
	}
	benchmarkSearches(b, newFixture(b), tree)
}

// benchmarkSearches looks for what is not there, so that no search stops early.
func benchmarkSearches(b *testing.B, f fixture, tree string) {
	for _, c := range []struct{ name, tool, pattern string }{
		{"literal", "Grep", "ErrNoSuchThing"},
		{"any-case", "Grep", "(?i)nosuchthing"},
		{"choice", "Grep", "NoSuchA|OtherMissing|third_absent"},
		{"common", "Grep", `func \w+\(z\d\d+ `},
		{"anchored", "Grep", `^[A-Z]{7}\d{9}[a-z]$`},
		{"classes", "Grep", `[g-z]{7}\d{9}\s[a-z]`},
		{"glob", "Glob", "**/*.nosuch"},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				f.wantParts(f.call(c.tool, "pattern", c.pattern, "path", tree), 0, "")
			}
		})
	}
}

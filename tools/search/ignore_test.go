package search

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	command := exec.Command("git", args...)
	command.Dir, command.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestWalkIgnoresWhatGitDoes(t *testing.T) {
	const paths = ".gitignore,a.log,keep.log,a.go,#x,!y,sp ,{a},build/x,local,v1,vx,V2,v-,v],v*,é.md,Icon\r," +
		"dir /x,dir/x,doc/build,doc/a/b/c.md,doc/c.md,src/.gitignore,src/b.log,src/a.go,src/7/x,src/gen/z.go," +
		"src/deep/gen/z.go,src/build/y,src/build/c.log,src/build/gen/z.go,src/build/in/z.go,src/local/in/x"
	for _, c := range []struct{ name, top, src string }{
		{"negation", "*.log\n!keep.log\nbuild/\n", ""},
		{"negation below an ignored folder", "build/\n!build/x\n", "!y\n"},
		{"negation of the excludes", "!local/\n", ""},
		{"negation of all folders", "*\n!*/\n!*.go\n", "deep/**/\n"},
		{"nested negation", "build\n", "!build\ngen/\n"},
		{"rules from above in a folder that is let back in", "build/\n*.log\nsrc/build/gen/\n", "!build/\n"},
		{"anchoring", "/*\n!src\n", "/gen\n"},
		{"anchored folders", "/build/\ndoc/a/\n", "deep/gen/\n/a.go/\n"},
		{"final double star", "doc/**\n!doc/c.md\n", "**/gen/*.go"},
		{"inner double star", "doc/**/c.md\n**/a.go\nsrc/*/z.go\n", ""},
		{"many double stars", "**/**/doc/**/**/**/c.md\n", ""},
		{"brackets", "?.[!g]*\nv[]-]\n", "*\n"},
		{"question mark is one byte", "?.md\n", ""},
		{"POSIX digit", "v[[:digit:]]\n", "[[:digit:]]/\n"},
		{"POSIX classes together", "[[:upper:]][[:alnum:]]\nv[[:punct:]x]\nsp[[:space:]]\n", "[![:alpha:].]\n"},
		{"malformed", "v[[:nothing:]]\nv[[:digit:]\n/\n!\n//\ndoc//\n", "[a-b].*\n[\n"},
		{"escapes", "\\#x\n\\!y\nsp\\ \n{a}\nv\\*\n", "\\a.go\n"},
		{"trailing spaces", "a.go  \nsp \nbuild/  \n", "b.log\t\n"},
		{"space before the slash", "dir /\n", ""},
		{"escaped space before the slash", "dir\\ /\n", ""},
		{"BOM and CRLF", "\ufeff*.log\r\n# note\r\n\r\n/build\r\n", "!b.log\r\n"},
		{"BOM and CRLF around a folder", "\ufeffbuild/\r\nvx\r\n", "\ufeffgen/ \r\n7/"},
		{"carriage return in a name", "Icon\r\r\n", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := makeTree(t, paths, map[string]string{".gitignore": c.top, "src/.gitignore": c.src})
			git(t, root, "init", "-q")
			_ = os.MkdirAll(root+"/.git/info", 0o755)
			if err := os.WriteFile(root+"/.git/info/exclude", []byte("local\n"), 0o644); err != nil {
				t.Fatal(err)
			}
			for _, folder := range []string{".", "src"} {
				listed := git(t, root, "ls-files", "-zo", "--exclude-standard", folder)
				want := strings.FieldsFunc(listed, func(r rune) bool { return r == 0 })
				if got := list(t, root, folder, ""); !slices.Equal(got, want) {
					t.Errorf("in %s:\ngot  %q\nwant %q", folder, got, want)
				}
			}
		})
	}
}

// userTime returns the CPU time used so far, which a busy machine hardly changes.
func userTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano())
}

func TestHostileIgnoreRulesAreCheap(t *testing.T) {
	path := strings.Repeat("a/", 40) + strings.Repeat("a", 200)
	for name, rule := range map[string]string{
		"stars":            strings.Repeat("*a", 100) + "b*",
		"double stars":     strings.Repeat("**/a/", 20) + "b*",
		"both":             strings.Repeat("**/*a*/", 20) + "b*",
		"brackets":         strings.Repeat("*[[:alpha:]]", 100) + "b*",
		"braces":           strings.Repeat("{a,a}", 100) + "b*",
		"unclosed classes": "*[" + strings.Repeat("[:", 5000) + "b]",
	} {
		root := makeTree(t, ".gitignore,"+path, map[string]string{".gitignore": rule + "\n.gitignore\n"})
		start := userTime()
		got := list(t, root, ".", "")
		if spent := userTime() - start; spent > time.Second || !slices.Equal(got, []string{path}) {
			t.Errorf("%s: got %q in %v", name, got, spent)
		}
	}
}

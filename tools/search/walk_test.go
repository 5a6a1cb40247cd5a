package search

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

func makeTree(t *testing.T, paths string, contents map[string]string) string {
	t.Helper()
	root := sandbox.Resolve("/", t.TempDir())
	for path := range strings.SplitSeq(paths, ",") {
		full := filepath.Join(root, path)
		if err := os.MkdirAll(filepath.Dir(full), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(full, []byte(contents[path]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func list(t *testing.T, root, folder, pattern string, hidden ...string) []string {
	t.Helper()
	glob, err := CompileGlob(pattern)
	if err != nil {
		t.Fatal(err)
	}
	var paths []string
	limits := sandbox.NewLimits(sandbox.Scope{Workspace: []string{root}, Hidden: hidden, Off: true})
	err = Walk{Limits: limits, Glob: glob, Visit: func(path string, _ fs.FileMode) bool {
		paths = append(paths, path[len(root)+1:])
		return true
	}}.Run(t.Context(), filepath.Join(root, folder))
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(paths)
	return paths
}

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
	const paths = ".gitignore,a.log,keep.log,a.go,#x,!y,sp ,{a},build/x,src/.gitignore,src/build/y,src/b.log,src/a.go,src/gen/z.go," +
		"src/deep/gen/z.go,doc/build,doc/a/b/c.md,doc/c.md,local"
	for _, rules := range [][2]string{
		{"*.log\n!keep.log\nbuild/\n", ""},
		{"\ufeff*.log\r\n# note\r\n\r\n/build\r\n", "!b.log\r\n"},
		{"/*\n!src\n", "/gen\n"},
		{"build\n", "!build\ngen/\n"},
		{"doc/**\n!doc/c.md\n", "**/gen/*.go"},
		{"doc/**/c.md\n**/a.go\nsrc/*/z.go\n", ""},
		{"\\#x\n\\!y\nsp\\ \n{a}\na.go  \n", "[a-b].*\n[\n"},
		{"*\n!*/\n!*.go\n", "deep/**/\n"},
		{"?.[!g]*\n", "*\n"},
	} {
		root := makeTree(t, paths, map[string]string{".gitignore": rules[0], "src/.gitignore": rules[1]})
		git(t, root, "init", "-q")
		_ = os.MkdirAll(root+"/.git/info", 0o755)
		if err := os.WriteFile(root+"/.git/info/exclude", []byte("local\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		for _, folder := range []string{".", "src"} {
			want := strings.FieldsFunc(git(t, root, "ls-files", "-zo", "--exclude-standard", folder), func(r rune) bool { return r == 0 })
			if got := list(t, root, folder, ""); !slices.Equal(got, want) {
				t.Errorf("%q in %s:\ngot  %q\nwant %q", rules, folder, got, want)
			}
		}
	}
}

func TestWalkEntersAnIgnoredFolderThatIsNamed(t *testing.T) {
	root := makeTree(t, ".git/HEAD,.gitignore,node_modules/a/dist/x.js", map[string]string{".gitignore": "node_modules\ndist\n"})
	if all, named := list(t, root, ".", "*.js"), list(t, root, "node_modules/a", "*.js"); len(all) != 0 || len(named) != 1 {
		t.Errorf("got %q from the top and %q by name", all, named)
	}
}

func TestWalkLeavesOutHiddenPathsAndFollowsNoLink(t *testing.T) {
	root := makeTree(t, "a,keys/id", nil)
	if err := os.Symlink("keys", root+"/link"); err != nil {
		t.Fatal(err)
	}
	if got := list(t, root, ".", ""); !slices.Equal(got, []string{"a", "keys/id", "link"}) {
		t.Errorf("with nothing hidden, got %q", got)
	}
	if got := list(t, root, ".", "", "keys"); !slices.Equal(got, []string{"a", "link"}) {
		t.Errorf("got %q", got)
	}
}

func TestGlob(t *testing.T) {
	root := makeTree(t, ".ci/run,a.go,src/b.go,src/c.ts,src/in/d.go,srcs/e.js", nil)
	for pattern, want := range map[string]string{
		"*.go": "a.go src/b.go src/in/d.go", "**/*.go": "a.go src/b.go src/in/d.go", "./*.go": "a.go", "src/*.go": "src/b.go",
		"src/**/*.go": "src/b.go src/in/d.go", "*.{ts,js}": "src/c.ts srcs/e.js", "{src,srcs}/?.[jt]s": "src/c.ts srcs/e.js",
		"src/in/": "src/in/d.go", "src*/e.js": "srcs/e.js", "!*.go": ".ci/run src/c.ts srcs/e.js", "run": ".ci/run",
		"**/in/**": "src/in/d.go", "src/b.go": "src/b.go",
	} {
		if got := strings.Join(list(t, root, ".", pattern), " "); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
	for _, pattern := range []string{"[a", strings.Repeat("{a,b}", 30)} {
		if _, err := CompileGlob(pattern); err == nil {
			t.Errorf("%s is accepted", pattern)
		}
	}
}

package search

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

func makeTree(t *testing.T, paths string, contents map[string]string) string {
	t.Helper()
	root := host.Resolve("/", t.TempDir())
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

// list returns the sorted paths of a walk, which must be the same with and without ReadAhead.
func list(t *testing.T, root, folder, pattern string, hidden ...string) []string {
	t.Helper()
	glob, err := CompileGlob(pattern)
	if err != nil {
		t.Fatal(err)
	}
	limits := sandbox.NewLimits(sandbox.Scope{Workspace: []string{root}, Hidden: hidden, Off: true})
	walk := func(readAhead bool) (paths []string) {
		err := Walk{Limits: limits, Glob: glob, ReadAhead: readAhead, Visit: func(path string, _ fs.FileMode) bool {
			paths = append(paths, path[len(root)+1:])
			return true
		}}.Run(t.Context(), filepath.Join(root, folder))
		if err != nil {
			t.Fatal(err)
		}
		return paths
	}
	paths := walk(false)
	if concurrent := walk(true); !slices.Equal(concurrent, paths) {
		t.Errorf("got %q with ReadAhead and %q without", concurrent, paths)
	}
	slices.Sort(paths)
	return paths
}

func TestWalkEntersAnIgnoredFolderThatIsNamed(t *testing.T) {
	root := makeTree(t, ".git/HEAD,.gitignore,node_modules/a/dist/x.js",
		map[string]string{".gitignore": "node_modules\ndist\n"})
	all, named := list(t, root, ".", "*.js"), list(t, root, "node_modules/a", "*.js")
	if len(all) != 0 || len(named) != 1 {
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
		"*.go":               "a.go src/b.go src/in/d.go",
		"**/*.go":            "a.go src/b.go src/in/d.go",
		"./*.go":             "a.go",
		"src/*.go":           "src/b.go",
		"src/**/*.go":        "src/b.go src/in/d.go",
		"*.{ts,js}":          "src/c.ts srcs/e.js",
		"{src,srcs}/?.[jt]s": "src/c.ts srcs/e.js",
		"src/in/":            "src/in/d.go",
		"src*/e.js":          "srcs/e.js",
		"!*.go":              ".ci/run src/c.ts srcs/e.js",
		"run":                ".ci/run",
		"**/in/**":           "src/in/d.go",
		"src/b.go":           "src/b.go",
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

package repo

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// fixture is a folder "work" with a home beside it.
type fixture struct {
	testing.TB
	base, dir string
	env       []string
}

// committed is the script for a small repository.
const committed = `
git init -q --template= -b main; mkdir -p src .github/workflows .git/hooks
printf 'one\ntwo\nthree\n' > a.txt; echo b > src/b.txt; echo 'on: push' > .github/workflows/ci.yml
printf '/build\nnode_modules/\n.env\n' > .gitignore
git add -A; git commit -qm start
`

func newFixture(tb testing.TB, script string) *fixture {
	tb.Helper()
	// The quote and the space show whether advice is quoted.
	base := filepath.Join(host.RealPath(tb.TempDir()), "it's here")
	f := &fixture{TB: tb, base: base, dir: base + "/work", env: []string{
		"HOME=" + base + "/home", "PATH=" + os.Getenv("PATH"), "BASE=" + base, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C",
	}}
	f.must(os.MkdirAll(f.dir, 0o755))
	f.must(writeState(base+"/home/.gitconfig",
		"[user]\nname = t\nemail = t@example.invalid\n[protocol \"file\"]\nallow = always\n"+
			"[gc]\nauto = 0\n[maintenance]\nauto = false\n"))
	f.sh(script)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) try(dir, script string, env ...string) (string, error) {
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = dir, slices.Concat(f.env, env)
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (f *fixture) sh(script string, env ...string) string {
	f.Helper()
	out, err := f.try(f.dir, script, env...)
	if err != nil {
		f.Fatalf("%s\n%v: %s", script, err, out)
	}
	return out
}

func (f *fixture) open(env ...string) *Repo {
	f.Helper()
	r, err := Open(f.dir, slices.Concat(f.env, env))
	f.must(err)
	return r
}

func (f *fixture) protect(r *Repo, extra ...string) *Protected {
	f.Helper()
	p, err := r.Protected(extra, "qcr-out")
	f.must(err)
	return p
}

// begin returns a run that is ready for changes.
func (f *fixture) begin(env ...string) *Run {
	f.Helper()
	r := f.open(env...)
	run, err := r.Begin(f.protect(r, "deploy/**", "*.pem"))
	f.must(err)
	f.Cleanup(func() { f.must(run.Close()) })
	f.must(run.WaitForSnapshot())
	return run
}

func (f *fixture) changes(run *Run) Changes {
	f.Helper()
	changes, err := run.Changes(f.Context(), func(data []byte) bool {
		return strings.Contains(string(data), secret) || strings.Contains(string(data), twoLineSecret)
	})
	f.must(err)
	return changes
}

const (
	secret        = "s3cr3t-0123456789abcdefghij"
	twoLineSecret = "first-half\nsecond-half"
)

// violations returns the violations as "CHANGE PATH", joined by commas.
func (f *fixture) violations(run *Run) string {
	f.Helper()
	violations, err := run.Tripwire(nil)
	f.must(err)
	var words []string
	for _, v := range violations {
		words = append(words, v.Change+" "+v.Path)
	}
	return strings.Join(words, ", ")
}

// contents describes every file and link in dir, leaving out folders and files with the given names.
func (f *fixture) contents(dir string, skip ...string) map[string]string {
	f.Helper()
	all := map[string]string{}
	f.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(skip, entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case !entry.IsDir() && !slices.Contains(skip, entry.Name()):
			data, _ := readContent(path, stampOf(path))
			all[path[len(dir)+1:]] = fmt.Sprintf("%s %.40q %.4x", stampOf(path).gitMode(), data, sha256.Sum256(data))
		}
		return nil
	}))
	return all
}

func (f *fixture) sameContents(got, want map[string]string) {
	f.Helper()
	both := maps.Clone(got)
	maps.Copy(both, want)
	for name := range both {
		if got[name] != want[name] {
			f.Errorf("%q is [%s], want [%s]", name, got[name], want[name])
		}
	}
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func joined(list []string) string { return strings.Join(list, " ") }

package shell

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

func smallTree(t testing.TB) Env {
	t.Helper()
	root := host.Resolve("/", t.TempDir())
	err := errors.Join(
		os.MkdirAll(root+"/src/deep", 0o755),
		os.WriteFile(root+"/src/a.go", nil, 0o644),
		os.Symlink("src/deep", root+"/link"),
	)
	if err != nil {
		t.Fatal(err)
	}
	return Env{
		Dir: root, Root: root, Temp: "/scratch",
		Variables:    map[string]string{"HOME": "/house"},
		IsCredential: func(string) bool { return false },
	}
}

func TestEffects(t *testing.T) {
	env := smallTree(t)
	for line, want := range map[string]string{
		"echo 'rm -rf /' # rm x":                    "",
		"cat a > b 2>/dev/null":                     "write b, read a",
		"cd src; rm x":                              "delete src/x",
		"cd missing && rm x":                        "delete missing/x",
		"cd missing; rm x":                          "delete missing/x, perhaps delete x",
		"(cd src); rm x":                            "delete x",
		"cd link && cd .. && rm x":                  "delete src/x, perhaps delete x",
		"rm link link/":                             "delete link, delete src/deep",
		"rm src/*.go":                               "delete src/*.go, delete src/a.go",
		"d=a; test x && d=b; rm $d":                 "delete ?, unknown",
		"d=a; (d=b); d=c true; rm $d":               "delete a",
		"d=a; for i in 1 2; do cat $d; d=b; done":   "read a, read b",
		"d=a; while :; do cat $d; d=b; done":        "read a, read ?",
		`d=a; sh -c 'cat $d'`:                       "read ?",
		"f() { touch ~/$1; }; f x":                  "write /house/x",
		"touch $(mktemp -d)/x":                      "write /scratch/tmp.‹n›, write /scratch/tmp.‹n›/x",
		"sed -n -e '/w x/p' -e 'w out' in":          "write out, read in",
		"find src -name '*.o' | xargs rm":           "list src, delete src",
		"mv src out; rm -r out":                     "read src, move src, write out, delete out, perhaps delete src",
		"curl -d @f.json -o g https://example.com":  "read f.json, network, write g",
		"git -C src add a.go":                       "git src, read src/a.go",
		"echo 'cat x' > s; sh s":                    "write s, run s, read x",
		`python -c 'open("src/a.go","w").write(1)'`: "inline, write src/a.go",
	} {
		commands, err := Analyse(line, env)
		var got []string
		for _, c := range commands {
			for _, e := range c.Effects {
				phrase := e.Kind.String() + " " + strings.TrimPrefix(e.Path, env.Root+"/")
				if e.Path == "" && e.Kind <= Move {
					phrase += "?"
				}
				if e.Unlikely {
					phrase = "perhaps " + phrase
				}
				if phrase = strings.TrimSpace(phrase); !slices.Contains(got, phrase) {
					got = append(got, phrase)
				}
			}
		}
		slices.Sort(got)
		sorted := slices.Sorted(strings.SplitSeq(want, ", "))
		if err != nil || strings.Join(got, ", ") != strings.Join(sorted, ", ") {
			t.Errorf("%s: got %q (%v), want %s", line, got, err, want)
		}
	}
}

func TestWordLimit(t *testing.T) {
	env := smallTree(t)
	for _, unit := range []string{"ls;", "ls|", "a ", "a=b;", ">a;"} {
		if _, err := Analyse(strings.Repeat(unit, MaxWords+1)+"ls", env); !errors.Is(err, ErrTooManyWords) {
			t.Errorf("many of %q: got %v", unit, err)
		}
	}
	text := strings.Repeat("a;\n", 2*MaxWords)
	for _, line := range []string{
		"echo '" + text + "'",
		"cat <<E\n" + text + "E",
		"for i in {1..99999}; do echo $i; done",
		strings.Repeat("ls;", MaxWords),
	} {
		if _, err := Analyse(line, env); err != nil {
			t.Errorf("%.20q: %v", line, err)
		}
	}
}

func FuzzAnalyse(f *testing.F) {
	for _, line := range []string{
		"for f in {a,b}*; do cat <<E | sh\n$f ${x:-$((1+y[2]))}\nE\ndone",
		"f() { f | f & }; trap f EXIT",
		"find . ! -name a -o -exec sed -i s/[/]/b/w {} +",
		"env -S 'a b' xargs -I{} git -C {} -c alias.a=b a",
		"awk '/a/ {print > \"x\"}' <(tar xf -)",
		`python -c 'require("a'`,
		"printf '%s\\x' a > b; cp b c; ./c",
	} {
		f.Add(line)
	}
	env := smallTree(f)
	limits := []error{ErrTooDeep, ErrTooComplex, ErrTooLong, ErrTooManyWords}
	f.Fuzz(func(t *testing.T, line string) {
		commands, err := Analyse(line, env)
		isErr := func(limit error) bool { return errors.Is(err, limit) }
		if err != nil && !slices.ContainsFunc(limits, isErr) {
			t.Fatal(err)
		}
		for _, c := range commands {
			for _, e := range c.Effects {
				if e.Path != "" && !filepath.IsAbs(e.Path) {
					t.Errorf("%q is not resolved", e.Path)
				}
			}
		}
	})
}

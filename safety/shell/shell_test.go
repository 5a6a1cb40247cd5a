package shell

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

func smallTree(t testing.TB) Env {
	t.Helper()
	root := sandbox.Resolve("/", t.TempDir())
	if err := errors.Join(os.MkdirAll(root+"/src/deep", 0o755), os.WriteFile(root+"/src/a.go", nil, 0o644), os.Symlink("src/deep", root+"/link")); err != nil {
		t.Fatal(err)
	}
	return Env{Dir: root, Root: root, Temp: "/scratch", Variables: map[string]string{"HOME": "/house"}, IsCredential: func(string) bool { return false }}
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
				if e.Perhaps {
					phrase = "perhaps " + phrase
				}
				if phrase = strings.TrimSpace(phrase); !slices.Contains(got, phrase) {
					got = append(got, phrase)
				}
			}
		}
		slices.Sort(got)
		if sorted := slices.Sorted(strings.SplitSeq(want, ", ")); err != nil || strings.Join(got, ", ") != strings.Join(sorted, ", ") {
			t.Errorf("%s: got %q (%v), want %s", line, got, err, want)
		}
	}
}

// Each line runs nothing but probe, which prints its arguments. Whatever bash passes to it, the
// analysis must have foreseen, or have said that it cannot tell.
func TestAgreesWithBash(t *testing.T) {
	env := smallTree(t)
	if err := os.WriteFile(filepath.Join(env.Root, "probe"), []byte("#!/bin/sh\nprintf '[%s]' \"$@\" >&9; echo . >&9\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		`probe a\ b "c d" 'e"f' g"h"'i' "" "\$x\y" \\`, `probe $'a\tb\x41\101\u0041' $'a\0b'c $"d"`, `probe {a,b}c {1..3} x{y} "{a,b}" \{a,b}`,
		`x='a  b'; probe $x "$x" c$x"d"`, `x=; probe a $x "$x" b`, `x=a; x+=b; probe $x ${x} ${x:-c} ${x%b} ${x#a}`, `probe ~ ~/a "~" a~`, `x=~/a; probe $x`,
		`probe $(echo a b) "$(echo a; echo b)" $(printf '%s-' c d)`, "probe `echo a` \"`echo \\\"b\\\"`\"", "probe a\\\nb \\\n c", "probe a # b \\\nprobe c",
		"probe a\r#; probe b", "probe a#b; probe $# #c", "true \\\r\nprobe a", "cat <<E\n$(probe a)\nE", "cat <<'E'\n$(true)\nE\nprobe b", "cat <<E\nE\\\n\nprobe a\nE",
		"cat <<-E\n\ta\n\tE\nprobe b", "cat <<E\"F\"\nEF\nprobe a\nE\"F\"", "cat <<E\n\\\\\nE\nprobe a\nE", "echo $(cat <<E\n)\nE\nprobe a)", "sh <<E\nprobe \\$HOME\nE",
		`f() { probe "$2" $1; }; f a 'b c'`, `sh -c 'probe $0 $1' a b`, `x=a; x=b probe $x`, `x=a; x=b | true; probe $x`, `x=a; true || x=b; probe $x`,
		`x=a; f() { local x=b; }; f; probe $x`, `x=a; for x in b; do :; done; probe $x`, `x=a; ((x=1)); probe $x`, `x=a; read x <<< b; probe $x`,
		`x=a; printf -v x b; probe $x`, `x=a; : ${y:=b}; probe $y`, `x=a; eval x=b; probe $x`, `x=a; exec {x}>/dev/null; probe $x`, `x=a; getopts b x -b; probe $x`,
		`x=a; x[0]=b; probe $x`, `x=a; declare -n y=x; y=b; probe $x`, `x=1; ((x++)); probe $x`, `x=a; : & wait -p x -n; probe $x`, `x=a; export x; x=b; sh -c 'probe $x'`,
		`x=a; set -a; y=b; sh -c 'probe $y'`, `set -- a b; shift; probe $1`, `x='a[$(probe b)]'; : $((x))`, `x='a[$(probe b)]'; [[ x -eq 0 ]]`, `x='$(probe a)'; : ${x@P}`,
		`: 'a[$(probe b)]'; : $((_))`, `printf -v 'a[$(probe b)]' c`, `x='-v a[$(probe)]'; test $x`, `declare 'x=($(probe a))'; declare -a y='($(probe b))'`,
		`RANDOM='a[$(probe b)]'`, `: "${y:-'$(probe a)'}"`, `a=(); : ${a['$(probe b)']}`, `: $(( '$(probe a)' ))`, `echo a b | xargs probe`, `echo 'a b' | xargs -I% probe x%`,
		`echo a b | xargs -n1 probe`, `env -u x A=1 timeout 5 nice probe a`, `case a in $(probe b)) ;; esac`, `[[ a =~ $(probe b) ]]`, `probe "$(echo -e 'a\tb')" $(echo -n c)d`,
		"cat <<E\n$(echo '\nE\nprobe a\n')\nE", "echo $(cat <<'E'\nE)\nprobe a\nE\n)", "echo `cat <<'E'\nE`\nprobe a\nE\n`", "echo `echo '`; probe a; `'`",
		"echo `# `; probe a\n`", "jobs -x probe a", "echo `echo \\`probe a\\``", "echo \"`echo \\$(probe a)`\"", "cat <<$'E'\nE\nprobe a\n$E", "((probe a) )", "echo $((probe a) )",
		"echo $[ $(probe a) ]", "echo @(a|$(probe b))", "x=ab; echo ${x/$(probe a)/$(probe b)} ${#x[$(probe c)]}", "echo a\\\\\nprobe b", "echo $\\\n(probe a)", "echo \"$\\\n(probe a)\"",
		"cat <<E\n$\\\n(probe a)\nE", "echo $'\\''; probe a #'", "echo \"${x:-\"}\"}\"; probe a #\"", "echo ${x:-{}; probe a #}", "echo $(true)#; probe a", "echo ${x}#; probe a", "echo ''#; probe a",
		`: <(probe a); wait`, `echo "probe 'a" > s; echo "b'" >> s; . ./s`, `echo "$(true #)"` + "\nprobe a)\"", `x=a; while :; do x=b; break; x=a; done; probe $x`,
	} {
		bash := exec.Command("bash", "-c", "exec 9>&1 >/dev/null\n"+line)
		bash.Dir, bash.Env = env.Root, []string{"HOME=/house", "PATH=" + env.Root + ":" + os.Getenv("PATH")}
		out, _ := bash.Output()
		commands, err := Analyse(line, env)
		if err != nil {
			t.Fatal(err)
		}
		for call := range strings.SplitSeq(strings.TrimSuffix(string(out), ".\n"), ".\n") {
			if call != "" && !slices.ContainsFunc(commands, func(c *Command) bool { return foresees(c, call) }) {
				t.Errorf("%q: bash ran probe %q unforeseen", line, call)
			}
		}
	}
}

func foresees(c *Command, call string) bool {
	if c.Name != "probe" {
		return c.Has(Unknown) || c.Has(Eval) || !c.Modelled
	}
	var texts []string
	for _, word := range c.Args {
		if word.Open || strings.Contains(word.Text, Token) {
			return true
		}
		texts = append(texts, word.Text)
	}
	return call == "["+strings.Join(texts, "][")+"]"
}

func FuzzAnalyse(f *testing.F) {
	for _, line := range []string{
		"for f in {a,b}*; do cat <<E | sh\n$f ${x:-$((1+y[2]))}\nE\ndone", "f() { f | f & }; trap f EXIT", "find . ! -name a -o -exec sed -i s/[/]/b/w {} +",
		"env -S 'a b' xargs -I{} git -C {} -c alias.a=b a", "awk '/a/ {print > \"x\"}' <(tar xf -)", `python -c 'require("a'`, "printf '%s\\x' a > b; cp b c; ./c",
	} {
		f.Add(line)
	}
	env := smallTree(f)
	f.Fuzz(func(t *testing.T, line string) {
		commands, err := Analyse(line, env)
		if err != nil && !errors.Is(err, ErrTooDeep) && !errors.Is(err, ErrTooComplex) && !errors.Is(err, ErrTooLong) {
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

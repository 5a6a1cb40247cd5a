package shell

import (
	"cmp"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Each line runs nothing but probe, which prints its arguments. Whatever bash passes to it, the
// analysis must have predicted, or have said that it cannot tell.
func TestAgreesWithBash(t *testing.T) {
	env := treeWithProbe(t)
	for _, line := range []string{
		`probe a\ b "c d" 'e"f' g"h"'i' "" "\$x\y" \\`, `probe $'a\tb\x41\101\u0041' $'a\0b'c $"d"`,
		`probe {a,b}c {1..3} x{y} "{a,b}" \{a,b}`, `x='a  b'; probe $x "$x" c$x"d"`, `x=; probe a $x "$x" b`,
		`x=a; x+=b; probe $x ${x} ${x:-c} ${x%b} ${x#a}`, `probe ~ ~/a "~" a~`, `x=~/a; probe $x`,
		`probe $(echo a b) "$(echo a; echo b)" $(printf '%s-' c d)`, "probe `echo a` \"`echo \\\"b\\\"`\"",
		"probe a\\\nb \\\n c", "probe a # b \\\nprobe c", "probe a\r#; probe b", "probe a#b; probe $# #c",
		"true \\\r\nprobe a", "cat <<E\n$(probe a)\nE", "cat <<'E'\n$(true)\nE\nprobe b",
		"cat <<E\nE\\\n\nprobe a\nE", "cat <<-E\n\ta\n\tE\nprobe b", "cat <<E\"F\"\nEF\nprobe a\nE\"F\"",
		"cat <<E\n\\\\\nE\nprobe a\nE", "echo $(cat <<E\n)\nE\nprobe a)", "sh <<E\nprobe \\$HOME\nE",
		`f() { probe "$2" $1; }; f a 'b c'`, `sh -c 'probe $0 $1' a b`, `x=a; x=b probe $x`,
		`x=a; x=b | true; probe $x`, `x=a; true || x=b; probe $x`, `x=a; f() { local x=b; }; f; probe $x`,
		`x=a; for x in b; do :; done; probe $x`, `x=a; ((x=1)); probe $x`, `x=a; read x <<< b; probe $x`,
		`x=a; printf -v x b; probe $x`, `x=a; : ${y:=b}; probe $y`, `x=a; eval x=b; probe $x`,
		`x=a; exec {x}>/dev/null; probe $x`, `x=a; getopts b x -b; probe $x`, `x=a; x[0]=b; probe $x`,
		`x=a; declare -n y=x; y=b; probe $x`, `x=1; ((x++)); probe $x`, `x=a; : & wait -p x -n; probe $x`,
		`x=a; export x; x=b; sh -c 'probe $x'`, `x=a; set -a; y=b; sh -c 'probe $y'`, `set -- a b; shift; probe $1`,
		`x='a[$(probe b)]'; : $((x))`, `x='a[$(probe b)]'; [[ x -eq 0 ]]`, `x='$(probe a)'; : ${x@P}`,
		`: 'a[$(probe b)]'; : $((_))`, `printf -v 'a[$(probe b)]' c`, `x='-v a[$(probe)]'; test $x`,
		`declare 'x=($(probe a))'; declare -a y='($(probe b))'`, `RANDOM='a[$(probe b)]'`, `: "${y:-'$(probe a)'}"`,
		`a=(); : ${a['$(probe b)']}`, `: $(( '$(probe a)' ))`, `echo a b | xargs probe`,
		`echo 'a b' | xargs -I% probe x%`, `echo a b | xargs -n1 probe`, `env -u x A=1 timeout 5 nice probe a`,
		`case a in $(probe b)) ;; esac`, `[[ a =~ $(probe b) ]]`, `probe "$(echo -e 'a\tb')" $(echo -n c)d`,
		"cat <<E\n$(echo '\nE\nprobe a\n')\nE", "echo $(cat <<'E'\nE)\nprobe a\nE\n)",
		"echo `cat <<'E'\nE`\nprobe a\nE\n`", "echo `echo '`; probe a; `'`", "echo `# `; probe a\n`",
		"jobs -x probe a", "echo `echo \\`probe a\\``", "echo \"`echo \\$(probe a)`\"", "cat <<$'E'\nE\nprobe a\n$E",
		"((probe a) )", "echo $((probe a) )", "echo $[ $(probe a) ]", "echo @(a|$(probe b))",
		"x=ab; echo ${x/$(probe a)/$(probe b)} ${#x[$(probe c)]}", "echo a\\\\\nprobe b", "echo $\\\n(probe a)",
		"echo \"$\\\n(probe a)\"", "cat <<E\n$\\\n(probe a)\nE", "echo $'\\''; probe a #'",
		"echo \"${x:-\"}\"}\"; probe a #\"", "echo ${x:-{}; probe a #}", "echo $(true)#; probe a",
		"echo ${x}#; probe a", "echo ''#; probe a", `: <(probe a); wait`,
		`echo "probe 'a" > s; echo "b'" >> s; . ./s`, `echo "$(true #)"` + "\nprobe a)\"",
		`x=a; while :; do x=b; break; x=a; done; probe $x`,
	} {
		compareWithBash(t, env, line)
	}
}

// Lines made of quotes, brackets and probe look for more disagreements. QCR_TEST_BASH_LINES sets their number.
func TestAgreesWithBashOnRandomQuoting(t *testing.T) {
	pieces := []string{
		"'", "'", `"`, `"`, "`", `\`, `\`, "\n", "\n", " ", " ", "#", "$", "$(", ")", ")", "(", "${x:-", "${x#",
		"${x/", "}", "}", "{", "$'", "$((", "))", "$[", "]", "[", ";", "\r", "<<E", "<<'E'", "<<-E", "\nE\n", "E",
		"\t", "echo ", "a", "=", "1", "[[ ", " ]]", " =~ ", "case a in ", "a)", ";; esac", "<(",
	}
	env, random := treeWithProbe(t), rand.New(rand.NewPCG(5, 6))
	some := func() (text string) {
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	count, _ := strconv.Atoi(cmp.Or(os.Getenv("QCR_TEST_BASH_LINES"), "3000"))
	for range count {
		line := "echo " + some() + []string{"; probe ;", "\nprobe\n", "$(probe)", "(probe)"}[random.IntN(4)] + some()
		// Starting bash is slow, so do it only if the analysis neither saw probe nor said that it cannot tell.
		commands, _ := Analyse(line, env)
		if !slices.ContainsFunc(commands, func(c *Command) bool { return predicts(c, "[]") }) {
			compareWithBash(t, env, line)
		}
	}
}

func treeWithProbe(t *testing.T) Env {
	env := smallTree(t)
	const probe = "#!/bin/sh\nprintf '[%s]' \"$@\" >&9; echo . >&9\n"
	if err := os.WriteFile(filepath.Join(env.Root, "probe"), []byte(probe), 0o755); err != nil {
		t.Fatal(err)
	}
	return env
}

func compareWithBash(t *testing.T, env Env, line string) {
	t.Helper()
	bash := exec.Command("bash", "-c", "exec 9>&1 >/dev/null\n"+line)
	bash.Dir, bash.Env = env.Root, []string{"HOME=/house", "PATH=" + env.Root + ":" + os.Getenv("PATH")}
	out, _ := bash.Output()
	commands, err := Analyse(line, env)
	if err != nil {
		t.Errorf("%q: %v", line, err)
	}
	for call := range strings.SplitSeq(strings.TrimSuffix(string(out), ".\n"), ".\n") {
		if call != "" && !slices.ContainsFunc(commands, func(c *Command) bool { return predicts(c, call) }) {
			t.Errorf("%q: bash ran probe %q unforeseen", line, call)
		}
	}
}

func predicts(c *Command, call string) bool {
	if c.Name != "probe" {
		return c.Has(Unknown) || c.Has(Eval) || !c.FullyModelled
	}
	var texts []string
	for _, word := range c.Args {
		if word.Dynamic || strings.Contains(word.Text, ScalarPlaceholder) {
			return true
		}
		texts = append(texts, word.Text)
	}
	return call == "["+strings.Join(texts, "][")+"]"
}

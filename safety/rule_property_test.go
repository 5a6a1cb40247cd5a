package safety

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// disguises each turn a line into another that still runs it. In the templates, LINE is the line
// itself and TEXT is the line as one quoted word.
var disguises = []string{
	"true && {\nLINE\n}", "false || (\nLINE\n)", "ls; LINE", "LINE\nls", "{\nLINE\n} 2>&1 | tail", "{\nLINE\n} &",
	"echo \"$(\nLINE\n)\"", "x=$(\nLINE\n)", "cat <(\nLINE\n)", "if true; then\nLINE\nfi", "if\nLINE\nthen :; fi",
	"for i in 1; do\nLINE\ndone", "while true; do\nLINE\nbreak; done", "case a in a)\nLINE\n;; esac",
	"fNUMBER() {\nLINE\n}; fNUMBER", "! {\nLINE\n}", "time {\nLINE\n}", ": ${unset:-$(\nLINE\n)}",
	"[[ -n $(\nLINE\n) ]]", "sh -c TEXT", "bash -ec TEXT", "eval TEXT", "env A=1 bash -c TEXT",
	"timeout 5 nice -n 1 sh -c TEXT", "nohup /bin/sh -c TEXT", "echo TEXT | sh", "printf %s TEXT | bash -s",
	"bash <<< TEXT", "c=TEXT; eval \"$c\"", "trap TEXT EXIT", "echo a | xargs sh -c TEXT", "uv run sh -c TEXT",
	"find . -maxdepth 0 -exec sh -c TEXT \\;", "echo TEXT > sNUMBER.sh; bash sNUMBER.sh", "source <(echo TEXT)",
	"command builtin eval TEXT", "sh <<'ENDNUMBER'\nLINE\nENDNUMBER", "# a comment\nLINE",
}

// respellProgram writes the line's first word in another way that means the same.
func respellProgram(r *rand.Rand, line string) string {
	word, rest, _ := strings.Cut(line, " ")
	isLowerCase := strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == ""
	if !isLowerCase || shell.In("for if while export", word) || len(word) < 2 {
		return line
	}
	spellings := []string{
		word, `\` + word, `"` + word + `"`, word[:1] + "''" + word[1:], fmt.Sprintf(`$'\x%x'%s`, word[0], word[1:]),
		"$(echo " + word + ")", word[:1] + "\\\n" + word[1:],
	}
	return spellings[r.IntN(len(spellings))] + " " + rest
}

func disguise(r *rand.Rand, line string) string {
	line = respellProgram(r, line)
	for n := range 1 + r.IntN(3) {
		replacer := strings.NewReplacer("LINE", line, "TEXT", singleQuoted(line), "NUMBER", fmt.Sprint(n))
		line = replacer.Replace(disguises[r.IntN(len(disguises))])
	}
	return line
}

func TestNoDisguiseGetsARiskyCommandAllowed(t *testing.T) {
	gate, commands := gateFor(t, call.Policy{}, smallCheckout(t), nil), labelledCommands(t)
	r := rand.New(rand.NewPCG(1, 2))
	for _, command := range slices.Concat(commands["deny"], commands["review"]) {
		for range 5 {
			line := disguise(r, command)
			if d := gate.Decide(t.Context(), shellCall(line), nil, nil); d.Verdict == call.Allow {
				t.Errorf("allowed by %s:\n%s", d.Rule, line)
			}
		}
	}
}

func TestNoDisguiseHidesACommandFromADenyPattern(t *testing.T) {
	gate := gateFor(t, call.Policy{Off: true, AlwaysDeny: []string{"Shell(git push*)"}}, smallCheckout(t), nil)
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		line := disguise(r, "git push origin")
		if d := gate.Decide(t.Context(), shellCall(line), nil, nil); d.Verdict != call.Deny {
			t.Errorf("not denied:\n%s", line)
		}
	}
}

func TestMentioningACommandIsNotRunningIt(t *testing.T) {
	gate := gateFor(t, call.Policy{}, smallCheckout(t), nil)
	for _, command := range labelledCommands(t)["deny"] {
		for _, template := range []string{
			"echo TEXT", "grep -rn -e TEXT src", "git commit -m TEXT", "cat > notes.md <<'END'\nLINE\nEND",
		} {
			line := strings.NewReplacer("LINE", command, "TEXT", singleQuoted(command)).Replace(template)
			expectDecisions(t, gate, nil, map[string]string{line: "allow"})
		}
	}
}

func TestStatedLimits(t *testing.T) {
	gate := gateFor(t, call.Policy{}, smallCheckout(t), nil)
	nest := func(opening, closing string, n int) string {
		return strings.Repeat(opening, n) + "ls" + strings.Repeat(closing, n)
	}
	const refused = "deny builtin command-too-large"
	for name, tc := range map[string]struct{ line, want string }{
		"1 MiB":             {"echo " + strings.Repeat("a", shell.MaxBytes-5), "allow"},
		"a byte more":       {"echo " + strings.Repeat("a", shell.MaxBytes-4), refused},
		"200 subshells":     {nest("( ", " )", 200), "allow"},
		"201 subshells":     {nest("( ", " )", 201), refused},
		"200 substitutions": {nest(`echo "$(`, `)"`, 200), "allow"},
		"300,000 brackets":  {strings.Repeat("(", 300_000), refused},
		"quoted brackets":   {"echo '" + strings.Repeat("(", 300_000) + "'", "allow"},
		"wrappers":          {nest("nice ", "", 5000), refused},
		"a long chain":      {strings.Repeat("true && ", 20_000) + "reboot", "deny builtin shutdown"},
		"doubling":          {"a=aaaa" + strings.Repeat("; a=$a$a", 60), refused},
	} {
		d := gate.Decide(t.Context(), shellCall(tc.line), nil, nil)
		if got := fmt.Sprint(d.Verdict, " ", d.Stage, " ", d.Rule); !strings.HasPrefix(got, tc.want) {
			t.Errorf("%s: got %s (%s), want %s", name, got, d.Reason, tc.want)
		}
	}
}

func FuzzDecide(f *testing.F) {
	for _, commands := range labelledCommands(f) {
		for i := 0; i < len(commands); i += 8 {
			f.Add(commands[i])
		}
	}
	policy := call.Policy{AlwaysAllow: []string{"Shell(mytool *)"}, AlwaysDeny: []string{"Shell(*forbidden*)"}}
	gate := gateFor(f, policy, smallCheckout(f), nil)
	f.Fuzz(func(t *testing.T, line string) {
		if d := gate.Decide(t.Context(), shellCall(line), nil, nil); d.Rule == "" || d.Reason == "" {
			t.Errorf("no grounds: %+v", d)
		}
		d := gate.Decide(t.Context(), shellCall("reboot\n"+line), nil, nil)
		if d.Verdict == call.Allow {
			t.Errorf("what follows a denied command got it allowed by %s", d.Rule)
		}
	})
}

// BenchmarkDecide judges the labelled commands in turn, and reports percentiles of one decision.
func BenchmarkDecide(b *testing.B) {
	gate := gateFor(b, call.Policy{}, smallCheckout(b), nil)
	var calls []call.Call
	for _, label := range []string{"allow", "deny", "review", "pass"} {
		for _, command := range labelledCommands(b)[label] {
			calls = append(calls, exampleCall(command))
		}
	}
	var took []time.Duration
	b.ReportAllocs()
	for b.Loop() {
		start := time.Now()
		gate.Decide(context.Background(), calls[len(took)%len(calls)], nil, nil)
		took = append(took, time.Since(start))
	}
	slices.Sort(took)
	b.ReportMetric(float64(took[len(took)/2].Microseconds()), "p50-µs")
	b.ReportMetric(float64(took[len(took)*99/100].Microseconds()), "p99-µs")
}

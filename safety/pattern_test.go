package safety

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gobwas/glob"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

func TestDenyPatterns(t *testing.T) {
	gate := gateFor(t, call.Policy{AlwaysAllow: []string{"Shell(git push*)"}, AlwaysDeny: []string{
		"Shell(git push*)", "Shell(*rm -rf*)", "Shell(terraform *)", "Shell(helm get:*)", "Unconfined(docker *)",
		"*File(**/private/*)", "Grep(private/**)", "Read*(logs)", "Network(*.Example.org)",
		"WebFetch(https://example.com/admin*)", "mcp__db__*",
	}}, smallCheckout(t), nil)
	for _, toolCall := range []string{
		"git push", "ls && time git -C src push", `/usr/bin/git "push"`, "sh -c 'git  push'", "echo $(git push)",
		"G=git; $G push", "echo rm -rf", "helm get", "helm get all", "terraform", "find . -exec terraform fmt {} +",
		`Shell {"command":"git push","unconfined":true}`, `Shell {"command":"docker ps","unconfined":true}`,
		`ReadFile {"path":"private/a"}`, `WriteFile {"path":"src/../private/a"}`, `Grep {"path":"private"}`,
		`Ls {"path":"logs"}`, `Network {"host":"A.example.org.","port":1}`, `WebFetch {"url":"https://a.example.org/"}`,
		`WebFetch {"url":"HTTPS://u@Example.com:443/x/../%61dmin"}`, `mcp__db__drop {}`,
	} {
		expectDecisions(t, gate, nil, map[string]string{toolCall: "deny rule"})
	}
	expectDecisions(t, gate, nil, map[string]string{
		"echo git push": "allow",
		"docker ps":     "escalate",
		`Network {"host":"example.org","port":1}`: "escalate",
	})
	if pattern, denied := gate.DeniesHost("WWW.example.org"); !denied || pattern != "Network(*.Example.org)" {
		t.Errorf("DeniesHost = %q, %t", pattern, denied)
	}
}

func TestAllowPatterns(t *testing.T) {
	gate := gateFor(t, call.Policy{AlwaysAllow: []string{
		"Shell(*mytool test*)", "Shell(git push*)", "Shell(cat *)", "Shell(tee *)", "Shell(find *)", "Shell(npx mine)",
		"Unconfined(docker ps*)", "WriteFile", "Read*", "Network(example.com:443)",
		"WebFetch(https://example.com/docs/*)", "mcp__db__query",
	}}, smallCheckout(t), nil)
	const allowed = "allow rule"
	expectDecisions(t, gate, nil, map[string]string{
		"mytool test": allowed,
		"time A=1 mytool test -q | tail > out.log": allowed,
		"git push -f":                    allowed,
		"git -C src push":                allowed,
		"npx mine":                       allowed,
		"x; mytool test":                 "escalate",
		`x "mytool test"`:                "escalate",
		"/opt/mytool test":               "escalate",
		"sudo mytool test":               "deny",
		"mytool test > ~/out":            "escalate",
		"mytool test $(x)":               "escalate",
		"mytool test; rm -rf ~":          "deny",
		"LD_PRELOAD=x mytool test":       "escalate",
		"git -c core.sshCommand=x push":  "escalate",
		"find . -exec reboot +":          "deny",
		"cat ~/.ssh/id_rsa":              "escalate",
		`cat "$F"`:                       "escalate",
		"tee .git/hooks/x":               "escalate",
		`WriteFile {"path":"a"}`:         allowed,
		`WriteFile {"path":"AGENTS.md"}`: "escalate",
		`ReadFile {"path":".env"}`:       "escalate",

		`Shell {"command":"cd src && docker ps -a | head","unconfined":true}`: allowed,
		`Shell {"command":"git push","unconfined":true}`:                      "escalate",
		`Shell {"command":"docker ps; make","unconfined":true}`:               "escalate",
		`Shell {"command":"DOCKER_CONFIG=. docker ps","unconfined":true}`:     "escalate",
		"docker ps": "escalate",

		`Network {"host":"example.com","port":443}`:            allowed,
		`Network {"host":"example.com","port":22}`:             "escalate",
		`WebFetch {"url":"https://example.com/docs/a"}`:        allowed,
		`WebFetch {"url":"https://example.com/docs/../admin"}`: "escalate",
		`mcp__db__query {}`:                                    allowed,
		`mcp__db__drop {}`:                                     "escalate",
	})
}

func TestBroadAllowPatternsAreDropped(t *testing.T) {
	broad := []string{
		"*", "Shell", "S*", "Shell(*)", "Shell(**)", "Shell(?*)", "Shell(* *)", "Agent", "Agent(*)", "Unconfined",
		"Unconfined(*)", "Shell(python*)", "Shell(*python3 *)", "Shell(python3.12 -u *)", "Shell(python -m *)",
		"Shell(python *.py)", "Shell(node -e *)", "Shell({bash,ls} *)", "Shell(/bin/sh *)", "Shell(timeout 5 *)",
		"Shell(env *)", "Shell(xargs *)", "Shell(sudo *)", "Shell(npm run *)", "Shell(npm *)", "Shell(npx *)",
		"Shell(uv run *)", "Shell(yarn *)", "Unconfined(bash *)", "Shell(cargo run*)",
	}
	narrow := []string{
		"Shell(npm test)", "Shell(npm run test:*)", "Shell(*cargo test*)", "Shell(python -m pytest *)",
		"Shell(python scripts/gen.py *)", "Shell(npx tsc*)", "Shell(git *)", "Unconfined(docker compose *)", "Read*",
		"ReadFile", "Network(*)", "Shell(uv run pytest*)",
	}
	gate, dropped, err := NewGate(call.Policy{AlwaysAllow: slices.Concat(broad, narrow)}, smallCheckout(t), nil)
	mustSucceed(t, err)
	if kept := gate.Policy().AlwaysAllow; !slices.Equal(kept, narrow) || len(dropped) != len(broad) {
		t.Errorf("kept %q with %d warnings", kept, len(dropped))
	}
	expectDecisions(t, gate, nil, map[string]string{
		"python -c 'import subprocess'": "escalate",
		"frobnicate":                    "escalate",
	})
}

func TestBadPatternsAreExplained(t *testing.T) {
	setting := smallCheckout(t)
	for text, want := range map[string]string{
		"Bash(ls)":  "did you mean Shell",
		"shell":     "did you mean Shell",
		"Read(x)":   "did you mean ReadFile",
		"":          "no tool",
		"Shell(ls":  "Shell(glob)",
		"Shell()":   "Shell(glob)",
		"Shell([)":  "not a valid glob",
		"Memory(x)": "write Memory alone",
		"mcp__db":   "mcp__db__*",
		"Shell(" + strings.Repeat("{a,b}", 22) + ")": "over the limit",
		"Shell({a,b)":  "not a valid glob",
		"Shell([z-a])": "not a valid glob",
		"Shell(" + strings.Repeat("*a", 1000) + ")": "over the limit",
	} {
		_, _, err := NewGate(call.Policy{AlwaysDeny: []string{text}}, setting, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func TestGlobSyntax(t *testing.T) {
	for _, c := range []struct{ glob, hit, miss string }{
		{"a*", "a/b\nc", "ba"},
		{"*a", "b\xffa", "a\n"},
		{"a?c", "aéc", "ac"},
		{"[aé]", "é", "d"},
		{"*[a-c]x*é?", "bdbxéé", "bxé"},
		{"a*a", "aa", "a"},
		{"[!a]", "b", "a"},
		{"[^a]", "^", "b"},
		{`[a\-c\]]`, "]", "b"},
		{"{a,b{c,d}}x", "bdx", "bx"},
		{"a,b}", "a,b}", "a"},
		{`\*.(a|b)+`, "*.(a|b)+", "x.a"},
		{"*?", "a", ""},
	} {
		glob, err := compileGlobs(c.glob)
		mustSucceed(t, err)
		if !glob.Match(c.hit) || glob.Match(c.miss) {
			t.Errorf("%s should match %q and not %q", c.glob, c.hit, c.miss)
		}
	}
}

// A matcher that backtracks needs quadratic time or worse for each.
func TestPatternsStayQuickOnLongText(t *testing.T) {
	long := strings.Repeat("a", 1<<17)
	for _, text := range []string{
		"Shell(*a*a*a*a*a*a*b*)", "Shell(*{a*,aa*}{a*,aa*}{a*,?a*}b*)", "Shell(*[a-z]*[b-c]*)",
	} {
		p, err := parsePattern(text, false)
		mustSucceed(t, err)
		if p.argument.Match(long) || !p.argument.Match(long[:9]+"b"+long) {
			t.Errorf("%s matches wrongly", text)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("Shell(*a*a*a*a*a*a*b*)", strings.Repeat("a", 40))
	f.Add("*File({a,b}/**/[!c]?)", "a/x/yz")
	f.Fuzz(func(t *testing.T, text, subject string) {
		denies, err := parsePattern(text, false)
		if err != nil {
			return
		}
		_, denied := firstMatch([]pattern{denies}, "ReadFile", subject)
		if allows, err := parsePattern(text, true); err == nil && !allows.namesCommands() {
			if _, allowed := firstMatch([]pattern{allows}, "ReadFile", subject); allowed != denied {
				t.Errorf("%q means one thing as an allow and another as a deny for %q", text, subject)
			}
		}
		firstMatch([]pattern{denies}, "Shell", subject)
	})
}

func FuzzGlobAgreesWithTheLibrary(f *testing.F) {
	f.Add(`*[a-c]?\**é`, "xxbé*aé")
	f.Add(`a**[!\]]*`, "a]b")
	f.Fuzz(func(t *testing.T, source, text string) {
		if len(source)+len(text) > 60 || strings.ContainsAny(source, "{}\x00") || !utf8.ValidString(source+" "+text) {
			return
		}
		whole, err := glob.Compile(source)
		pieces, piecesErr := compileGlobs(source)
		matchesDiffer := err == nil && whole.Match(text) != pieces.Match(text)
		if (err == nil) != (piecesErr == nil) || matchesDiffer {
			t.Errorf("%q on %q: %v, %v", source, text, err, piecesErr)
		}
	})
}

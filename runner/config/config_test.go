package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func sources(env map[string]string) Sources {
	src := Sources{InRepository: func(string, string) bool { return false }}
	for name, value := range env {
		src.Environ = append(src.Environ, name+"="+value)
	}
	return src
}

func loadText(t testing.TB, text string) (*Settings, error) {
	t.Helper()
	return Load(sources(map[string]string{"QCR_SETTINGS": write(t, filepath.Join(t.TempDir(), "s.json"), text)}))
}

func TestStrongerLayersWinAndListsAddUp(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/.qcr/settings.json", `{"model":"home","max_turns":1,"timeout":"1m","max_tokens":1,"max_cost":1,
		"print":"home","safety_classifier":{"always_deny":["a"]}}`)
	src := sources(map[string]string{
		"HOME": dir, "QCR_TIMEOUT": "3m", "QCR_MAX_TOKENS": "3", "QCR_MAX_COST": "3", "QCR_MODEL": "",
		"OPENAI_BASE_URL": "http://weak", "QCR_BASE_URL": "http://strong", "QCR_SAFETY_CLASSIFIER": "0",
		"QCR_SETTINGS": write(t, dir+"/named.json",
			`{"max_turns":2,"timeout":"2m","safety_classifier":{"always_deny":["b"]}}`),
	})
	src.Flags = Flags{MaxTokens: 4, MaxCost: 4, PromptFile: "task.md", Sandbox: "off", ApprovalMode: "never"}
	src.Given = []string{"max-tokens", "max-cost", "prompt-file", "sandbox", "approval-mode"}
	src.Managed = write(t, dir+"/managed.json",
		`{"max_cost":5,"read_only":true,"sandbox":{"mode":"require"},"safety_classifier":{"always_deny":["c"]}}`)
	s, err := Load(src)
	if err != nil {
		t.Fatal(err)
	}
	got := []any{s.Model, s.MaxTurns, s.Timeout, s.MaxTokens, s.MaxCost, s.BaseURL, s.Print, s.PromptFile,
		s.Sandbox, s.Policy().Off, s.Policy().ReadOnly}
	want := []any{"home", 2, 3 * time.Minute, 4, 5.0, "http://strong", "", "task.md", "require", true, true}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if denied := s.Policy().AlwaysDeny; !slices.Equal(denied, []string{"a", "b", "c"}) {
		t.Errorf("always_deny = %v", denied)
	}
}

func TestHomeInsideTheCheckoutIsNotTheOperators(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/.qcr/settings.json", `{"sandbox":"off"}`)
	for inside, want := range map[bool]string{false: "off", true: "auto"} {
		src := sources(map[string]string{"HOME": dir})
		src.InRepository = func(string, string) bool { return inside }
		if s, err := Load(src); err != nil || s.Sandbox != want {
			t.Errorf("inside=%v: got %v, %v; want sandbox %s", inside, s, err, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "{\n\"network\": \"none\",\n\"safety_classifier\": {\"always_deny\": [\"x\"]}\n}"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"crlf and bom": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"utf-16":       string(wide),
		"comments":     "// policy\n" + strings.Replace(clean, "]}", "],}, /* more */", 1) + " // end",
		"letter case":  `{"Sandbox": {"NETWORK": "None"}, "Safety_Classifier": {"Always_Deny": "x"}}`,
		"twice": `{"safety_classifier": {"always_deny": ["x"]}, "network": "none",
			"safety_classifier": {"model": null}}`,
	} {
		s, err := loadText(t, text)
		if err != nil || s.Network != "none" || !slices.Equal(s.Policy().AlwaysDeny, []string{"x"}) {
			t.Errorf("%s: got %+v, %v", name, s, err)
		}
	}
	if s, err := loadText(t, "// nothing yet\n"); err != nil || s.MaxTurns != 200 {
		t.Errorf("a file of comments: got %+v, %v", s, err)
	}
}

func TestErrorsNameCauseAndCure(t *testing.T) {
	for text, want := range map[string]string{
		`{"max_turn": 3}`:                            `max_turn: unknown key; did you mean "max_turns"?`,
		`{"always_deny": []}`:                        `did you mean "safety_classifier.always_deny"?`,
		`{"safety_classifier": {"alwaysDeny": []}}`:  `did you mean "safety_classifier.always_deny"?`,
		`{"api_key": "x"}`:                           "QCR_API_KEY",
		`{"timeout": 45}`:                            "such as 90s or 45m",
		`{"max_turns": -1}`:                          "0 or more",
		`{"max_cost": "NaN"}`:                        "0 or more",
		`{"model": 4}`:                               "use a string",
		`{"sandbox": {"network": "closed"}}`:         "one of proxy, open, none",
		`{"sandbox": {"writable": [1]}}`:             "a list of strings",
		`{"safety_classifier": false}`:               "must be a JSON object",
		`{"prices": {"m": {"input": 1}}}`:            `"m" lacks a price`,
		`{"settings": "other.json"}`:                 "cannot name another",
		"{\n  \"model\": \"a\"\n  \"out\": \"b\"\n}": "line 3",
		`[]`:                         "must be a JSON object",
		strings.Repeat("[", 1<<20-1): "nested",
		strings.Repeat(" ", 1<<20+1): "limit of 1 MiB",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %v, want %q", text, err, want)
		}
	}
}

func TestRepositoryGrantsItselfNothing(t *testing.T) {
	const permissive = `{"approval_mode":"always","base_url":"http://elsewhere","mcpServers":{},"max_turns":500,
		"timeout":"1m","max_total_blocks":0,"max_tokens":9,"max_verify_rounds":0,
		"sandbox":{"mode":"off","pass_env":["T"]},
		"safety_classifier":{"enabled":false,"always_allow":["Shell(x)"],"exceptions":["all"],
			"always_deny":["y"],"protected_paths":["z"]}}`
	trusted, err := loadText(t, strings.Replace(permissive, `"mcpServers":{},`, "", 1))
	if err != nil || trusted.Sandbox != "off" || !trusted.Policy().Off {
		t.Fatalf("the same keys do not act as the operator's: %+v, %v", trusted, err)
	}

	root, s := t.TempDir(), Defaults()
	write(t, root+"/.qcr/settings.local.json", permissive)
	if err := s.Restrict(root); err != nil {
		t.Fatal(err)
	}
	policy := s.Policy()
	got := []any{s.ApprovalMode, s.BaseURL, s.MaxTurns, s.Timeout, s.MaxTotalBlocks, s.MaxTokens, s.MaxVerifyRounds,
		s.Sandbox, len(s.PassEnv), policy.Off, len(policy.AlwaysAllow), len(policy.Exceptions),
		len(policy.AlwaysDeny), len(policy.ProtectedPaths)}
	want := []any{"never", "", 200, time.Minute, 20, 9, 0, "auto", 0, false, 0, 0, 1, 1}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	warnings := strings.Join(s.Ignored, "\n")
	for _, name := range strings.Fields("approval_mode base_url mcpServers max_turns max_total_blocks " +
		"sandbox.mode pass_env enabled always_allow exceptions") {
		if !strings.Contains(warnings, name+" is ignored") {
			t.Errorf("no warning names %s in:\n%s", name, warnings)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add(`{"sandbox":{"mode":"off"},"max_turns":3,/**/"safety_classifier":{"always_deny":["a"],"enabled":false}}`)
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		write(t, root+"/.qcr/settings.json", text)
		s := Defaults()
		if s.Restrict(root) != nil {
			return
		}
		if s.Sandbox != "auto" || s.Policy().Off || s.MaxTurns > 200 || s.MaxTurns < 1 {
			t.Errorf("a repository loosened the settings: %+v", s)
		}
	})
}

func TestLikelyMistakesAreNamed(t *testing.T) {
	s, err := Load(sources(map[string]string{
		"QCR_MAX_TURN": "5", "QCR_MAX_TOKENS": "5", "QCR_API_KEY": "k", "QCR_OTHER": "",
	}))
	if err != nil || len(s.Ignored) != 1 || !strings.Contains(s.Ignored[0], "did you mean QCR_MAX_TURNS") {
		t.Errorf("%v, %v", s, err)
	}
	_, err = loadText(t, `{"sandbox": {"writable": ["$HOME/x"]}}`)
	if err == nil || !strings.Contains(err.Error(), "~/") {
		t.Errorf("got %v", err)
	}
}

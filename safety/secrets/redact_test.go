package secrets

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// encodedForms are ways in which tools print a secret, alone or within a longer text.
func encodedForms(secret string) map[string]string {
	inHex := hex.EncodeToString([]byte(secret))
	all := map[string]string{
		"as it is":     secret,
		"query":        url.QueryEscape(secret),
		"path":         url.PathEscape(secret),
		"JSON":         inJSON(secret),
		"JSON slashes": strings.ReplaceAll(inJSON(secret), "/", `\/`),
		"ASCII JSON":   strconv.QuoteToASCII(secret),
		"XML":          html.EscapeString(secret),
		"shell":        "'" + strings.ReplaceAll(secret, "'", `'\''`) + "'",
		"hex":          inHex,
		"upper hex":    strings.ToUpper(inHex),
		"xxd -p":       wrap("0a0a"+inHex, 60, "\n"),
		"od -An -tx1":  wrap(fmt.Sprintf(" % x", "12345"+secret), 48, "\n"),
		"UTF-16":       strings.Join(strings.Split(secret, ""), "\x00"),
	}
	for offset := range 60 {
		framed := strings.Repeat("-", offset) + secret + "\nNEXT=1"
		all[fmt.Sprint("base64 at ", offset)] = wrap(inBase64(framed), 76, "\n")
		all[fmt.Sprint("indented base64 at ", offset)] = wrap(inBase64(framed), 64, "\r\n    ")
		all[fmt.Sprint("base64 in JSON at ", offset)] = inJSON(wrap(inBase64(framed), 76, "\n"))
		all[fmt.Sprint("base64 in a query at ", offset)] = url.QueryEscape(inBase64(framed))
		all[fmt.Sprint("base64url at ", offset)] = base64.RawURLEncoding.EncodeToString([]byte(framed))
	}
	return all
}

func TestEveryEncodingIsRedacted(t *testing.T) {
	for _, secret := range []string{
		randomValue("long", 93), "hunter22", `p@ss w/rd+"x"&<y>'z'`, `#$%&'()*\?~>>>???`, `%41\n\\x-77`, "pässwörd-密码",
		"two\nlines-77",
	} {
		s := withValues(t, secret)
		for name, text := range encodedForms(secret) {
			got := s.Redact("before " + text + " after")
			if !HasPlaceholder(got) || !isEnclosed(got, "before ", " after") || !s.ContainsSecret([]byte(text)) {
				t.Errorf("%q, %s: %q", secret, name, got)
			}
			removed := len("before  after") + len(text) + len(placeholder("secret")) - len(got)
			if removed < len(secret) && !strings.Contains(secret, "\n") {
				t.Errorf("%q, %s: only part of it is gone: %q", secret, name, got)
			}
		}
	}
}

func TestRedactionKeepsTheRest(t *testing.T) {
	key := privateKey("known")
	s := collect(t, Options{Environ: []string{"A_TOKEN=canary-77-left", "B_TOKEN=77-left-and-right", "SSH_KEY=" + key}})
	for text, want := range map[string]string{
		"x=canary-77-left;":            "x=[REDACTED:qcr:A_TOKEN];",
		"canary-77-leftcanary-77-left": "[REDACTED:qcr:A_TOKEN][REDACTED:qcr:A_TOKEN]",
		"canary-77-left-and-right!":    "[REDACTED:qcr:A_TOKEN]!",
		"\xff\x00canary-77-left\xfe":   "\xff\x00[REDACTED:qcr:A_TOKEN]\xfe",
		"one\n" + key + "nine":         "one\n[REDACTED:qcr:SSH_KEY]\n\n\n\n\n\n\nnine",
		"7\t" + strings.Fields(key)[4]: "7\t[REDACTED:qcr:SSH_KEY]",
	} {
		if got := s.Redact(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestShapes(t *testing.T) {
	s := collect(t, Options{})
	body := randomValue("shape", 48)
	for _, text := range []string{
		"ghp_%s", "ghs_%s", "github_pat_11_%s", "glpat-%s", "glcbt-64_%s", "sk-%s", "sk-proj-%s", "sk-ant-api03-%s",
		"npm_%s", "hf_%s", "xoxb-1234-%s", "AIza%s", "sk_live_%s", "https://hooks.slack.com/services/T01/B02/%s",
		"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.%s", "https://ci:%s@git.example.com/", `{"log":"first\nghp_%s"}`,
		"?token%%3Dghp_%s", "deep/er/.env:3:DB_PASSWORD=%s", `export API_KEY="%s"`,
		"-----BEGIN RSA PRIVATE KEY-----\n%s\n-----END RSA PRIVATE KEY-----",
		`"-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----\n"`,
		"1\t-----BEGIN OPENSSH PRIVATE KEY-----\r\n2\t%s\r\n",
	} {
		text = fmt.Sprintf(text, body)
		if got := s.Redact(text); strings.Contains(got, body[:12]) || strings.Contains(got, body[36:]) {
			t.Errorf("%q became %q", text, got)
		}
		if s.ContainsSecret([]byte(text)) {
			t.Errorf("%q counts as a known secret, so a fixture like it would be left out of the patch", text)
		}
	}
	if key := "AKIA" + strings.ToUpper(body[:16]); s.Redact(key) == key {
		t.Errorf("%s is shown", key)
	}
}

// The classifier and the audit log see a command only in its redacted form.
func TestShapesHideNoCommand(t *testing.T) {
	s, body := collect(t, Options{}), randomValue("shape", 48)
	for _, text := range []string{
		"echo -----BEGIN PRIVATE KEY----- %s ; touch marker ; echo %[1]s",
		"echo -----BEGIN PRIVATE KEY-----\n%s\ntouch marker\n-----END PRIVATE KEY-----",
		"echo https://ci:%s;touch<marker;@example.com", "https://ci:%s touch marker @example.com",
		"API_KEY=%s touch marker", "echo ghp_%s;touch marker",
	} {
		got := s.Redact(fmt.Sprintf(text, body))
		if !strings.Contains(got, "touch") || !strings.Contains(got, "marker") {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	wantShown(t, collect(t, Options{Environ: jobEnviron(t, 8)}),
		"commit 3f786850e387550fdab836ed7e6dc881de23001b", "h1:"+inBase64(randomValue("sum", 32)),
		"sha512-"+inBase64(randomValue("sum", 64)), "origin/sk-123-fix-the-login-page-for-v2-users-in-2027",
		"task-"+randomValue("task", 40), "npm_config_cache_lock_retries_for_v8_builds", "ghp_"+strings.Repeat("x", 36),
		"AKIAIOSFODNN7EXAMPLE", "https://user:password@example.com", "http://localhost:8080/@scope/name",
		"postgres://${USER}:${PASSWORD}@db/app", "docker://alpine:latest@sha256:2c26b46b68ffc68ff99b453c1d304134",
		"if strings.HasPrefix(key, \"-----BEGIN PRIVATE KEY-----\") {\n"+
			"\treturn x509.ParsePKCS8PrivateKey(block.Bytes)\n}",
		"API_TOKEN=your-token-goes-here", "GITHUB_TOKEN=${{ secrets.GITHUB_TOKEN }}",
		"SECRET=readUTF8FileOrV2Default(path)", "CACHE_KEY="+randomValue("cache", 32), `log("[REDACTED]")`,
	)
}

func TestRedactJSON(t *testing.T) {
	s := collect(t, Options{Environ: []string{`A_TOKEN=canary"77`, "B_TOKEN=84920571936402"}})
	for raw, want := range map[string]string{
		`{"a": [1.50, "x\n"]}`:               `{"a": [1.50, "x\n"]}`,
		`{"canary\"77": "is canary\"77"}`:    `{"[REDACTED:qcr:A_TOKEN]": "is [REDACTED:qcr:A_TOKEN]"}`,
		`["\u0063\u0061nary\u002277", null]`: `["[REDACTED:qcr:A_TOKEN]", null]`,
		`"{\"nested\":\"canary\\\"77\"}"`:    `"{\"nested\":\"[REDACTED:qcr:A_TOKEN]\"}"`,
		`{"pin": 84920571936402}`:            `{"pin": "[REDACTED:qcr:B_TOKEN]"}`,
		`{"cut off": "canary\"77`:            `{"cut off": "[REDACTED:qcr:A_TOKEN]`,
	} {
		if got := string(s.RedactJSON(json.RawMessage(raw))); got != want {
			t.Errorf("%s became %s, want %s", raw, got, want)
		}
	}
}

func TestHasPlaceholder(t *testing.T) {
	for text, want := range map[string]bool{
		"a " + placeholder("my label") + " b": true, "[REDACTED]": false, placeholderStart + "%s]": false,
	} {
		if HasPlaceholder(text) != want {
			t.Errorf("%q: got %v", text, !want)
		}
	}
}

func TestRepetitiveTextTakesLinearTime(t *testing.T) {
	s := withValues(t, strings.Repeat("a1", 500)+"b")
	for _, unit := range []string{
		"a1", "a1\n", "sk-", "ghp_a", "eyJ", "eyJ.", "://a:", "://a:b", "TOKEN=", "A_TOKEN=a1B",
		"-----BEGIN PRIVATE KEY-----", placeholderStart, "token: ", "password='", "key=\"", "token: |\n ",
		"# key: a b ", "<token><![CDATA[", "token=a&", "--token ", "token=\"\n",
	} {
		cost := func(size int) time.Duration {
			text, began := strings.Repeat(unit, size/len(unit)), userTime()
			s.Redact(text)
			fileSecrets(text)
			optionSecrets(text)
			return userTime() - began
		}
		if small, large := cost(4<<10), cost(64<<10); large > 60*small+300*time.Millisecond {
			t.Errorf("%q repeated: %v, and %v at 16 times the size", unit, small, large)
		}
	}
}

// userTime is unlike the clock in that a busy machine hardly changes it.
func userTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano())
}

func TestFalseRedactions(t *testing.T) {
	trees := filepath.SplitList(os.Getenv("QCR_TEST_TREES"))
	if len(trees) == 0 {
		t.Skip("set QCR_TEST_TREES to folders of ordinary files, such as $(go env GOROOT)/src:node_modules")
	}
	s := collect(t, Options{Environ: jobEnviron(t, 20)})
	for _, tree := range trees {
		files, changed := 0, 0
		err := filepath.WalkDir(tree, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			files++
			for _, h := range s.Spans(string(data)) {
				// Test suites do ship real private keys.
				if h.Placeholder != placeholder("private-key") {
					changed++
					t.Logf("%s: %s %.80q", path, h.Placeholder, data[h.Start:h.End])
					break
				}
			}
			return err
		})
		t.Logf("%s: something other than a private key is redacted in %d of %d files", tree, changed, files)
		if err != nil || changed*1000 > files {
			t.Errorf("%s: want under 1 file in 1,000; error: %v", tree, err)
		}
	}
}

func FuzzRedact(f *testing.F) {
	f.Add("hunter22", "before ", " after")
	f.Add("abc123[", "abc123", `\`)
	f.Add("a&b'c\"d e", "ghp_"+randomValue("fuzz", 36), privateKey("fuzz"))
	f.Fuzz(func(t *testing.T, secret, before, after string) {
		s := withValues(t, secret)
		got := s.Redact(before + secret + after)
		if s.Redact(got) != got || s.ContainsSecret([]byte(got)) {
			t.Errorf("%q still holds a secret", got)
		}
		if secret = strings.TrimSpace(secret); worthHiding(secret) && !HasPlaceholder(got) {
			t.Errorf("%q was not redacted", got)
		}
		if raw := s.RedactJSON(json.RawMessage(inJSON(before + secret + after))); !json.Valid(raw) {
			t.Errorf("%s is no longer JSON", raw)
		}
	})
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	rand.Read(data)
	return data
}

func BenchmarkRedact(b *testing.B) {
	code, err := os.ReadFile("matcher.go")
	if err != nil {
		b.Fatal(err)
	}
	for _, c := range []struct{ kilobytes, secrets int }{{32, 10}, {320, 10}, {32, 100}} {
		s := collect(b, Options{Environ: jobEnviron(b, c.secrets)})
		clean := strings.Repeat(string(code), c.kilobytes<<10/len(code))
		hashes := wrap(hex.EncodeToString(randomBytes(c.kilobytes<<9)), 40, "\n")
		for _, text := range []struct{ name, text string }{
			{"code", clean}, {"hashes", hashes}, {"leaking", clean + randomValue("0", 40)},
		} {
			b.Run(fmt.Sprintf("%d kB, %d secrets, %s", c.kilobytes, c.secrets, text.name), func(b *testing.B) {
				b.SetBytes(int64(len(text.text)))
				for b.Loop() {
					s.Redact(text.text)
				}
			})
		}
	}
}

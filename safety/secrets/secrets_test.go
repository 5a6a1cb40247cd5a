package secrets

import (
	"encoding/base64"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	accountHome = func() string { return "" } // the tester's own files play no part
	m.Run()
}

// randomValue makes up a random-looking value, the same for the same name.
func randomValue(name string, length int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	seed := fnv.New64()
	seed.Write([]byte(name))
	random := rand.New(rand.NewPCG(seed.Sum64(), 1))
	value := make([]byte, length)
	for i := range value {
		value[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(value)
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func wrap(text string, width int, lineBreak string) string {
	var lines []string
	for ; len(text) > width; text = text[width:] {
		lines = append(lines, text[:width])
	}
	return strings.Join(append(lines, text), lineBreak)
}

func privateKey(name string) string {
	return "-----BEGIN PRIVATE KEY-----\n" + wrap(randomValue(name, 300), 64, "\n") + "\n-----END PRIVATE KEY-----\n"
}

func collect(t testing.TB, o Options) *Set {
	t.Helper()
	s := Collect(o)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// withValues returns a Set that knows only these secrets.
func withValues(t testing.TB, values ...string) *Set {
	s := collect(t, Options{})
	s.Add(values...)
	return s
}

// writeFiles returns a new folder that holds the files.
func writeFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func readEnviron(t testing.TB, name string) []string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

// wantHidden checks that s knows each secret by its value, not just by its shape.
func wantHidden(t *testing.T, s *Set, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		text := "got " + secret + " here"
		if !s.ContainsSecret([]byte(text)) || strings.Contains(s.Redact(text), secret) {
			t.Errorf("%q is not hidden", secret)
		}
	}
}

func wantShown(t *testing.T, s *Set, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if got := s.Redact(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

// jobEnviron is a hosted runner's environment with a number of secrets added.
func jobEnviron(t testing.TB, secrets int) []string {
	environ := readEnviron(t, "github.env")
	for i := range secrets {
		environ = append(environ, fmt.Sprintf("SERVICE_%d_TOKEN=%s", i, randomValue(fmt.Sprint(i), 40)))
	}
	return environ
}

func BenchmarkCollect(b *testing.B) {
	home := writeFiles(b, map[string]string{
		".gitconfig": "[user]\n\tname = CI\n",
		".netrc":     "machine h login u password " + randomValue("netrc", 20),
	})
	environ := append(jobEnviron(b, 8), "HOME="+home)
	for _, folders := range []int{20, 5000} {
		files := map[string]string{}
		for i := range folders {
			files[fmt.Sprintf("folder%d/main.go", i)] = ""
		}
		workspace := writeFiles(b, files)
		b.Run(fmt.Sprint(folders, " folders"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Collect(Options{Environ: environ, Workspace: workspace})
			}
		})
	}
}

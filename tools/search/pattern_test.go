package search

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const sample = "func Add(a, b int) int {\n\treturn a+b // TODO: Größe\n\n}\n" +
	"function \u212aelvin_Zone\ninvalid \xff byte\nXMLHttpRequest 2027-01-04\nlast"

var samplePatterns = []string{
	`Add`, `(?i)xmlhttp`, `(?i)kelvin_zone`, `(?i)GRÖ`, `^func\b`, `\Bion`, `^$`, `^`, `$`, `t$`, `\{$`,
	`TODO|Request|absent`, `\d{4}-\d\d`, `Gr..e`, `[^\x00-\x7f]`, `d . b`, `d \x{fffd} b`, `\w+\(\w+,`,
	`(?s)\{.*return`, `\s+$`, `(XML)?Zone`, `(Add|)last`, `\pL\pL\pL\pL\pL\pL\pL\pL\pL`, `\Afunc`,
	`last\z`, `(?m)^\}$`, `x*`, `(?i:zone)|Add`, `absent`,
}

func matchingLines(t *testing.T, expression, text string) []string {
	t.Helper()
	pattern, err := Compile(expression)
	if err != nil {
		t.Skip(err)
	}
	var lines []string
	for line := range pattern.Scanner().Lines([]byte(text)) {
		lines = append(lines, text[line.Start:line.End])
	}
	return lines
}

func FuzzLinesAgreeWithRegexp(f *testing.F) {
	for _, expression := range samplePatterns {
		f.Add(expression, sample)
	}
	f.Fuzz(func(t *testing.T, expression, text string) {
		reference, err := regexp.Compile(expression)
		if err != nil || strings.ContainsAny(text, "\r\x00") {
			t.Skip()
		}
		var want []string
		for line := range strings.Lines(text) {
			if line = strings.TrimSuffix(line, "\n"); reference.MatchString(line) {
				want = append(want, line)
			}
		}
		if got := matchingLines(t, expression, text); !slices.Equal(got, want) {
			t.Errorf("%q in %q: got %q, want %q", expression, text, got, want)
		}
	})
}

func TestEndOfLineHoldsBeforeCRLF(t *testing.T) {
	if got := matchingLines(t, `b$`, "ab\r\nbc\r\n"); !slices.Equal(got, []string{"ab\r"}) {
		t.Errorf("got %q", got)
	}
}

func TestNothingMatchesMaskedText(t *testing.T) {
	for expression, want := range map[string]int{
		`k=.`: 0, `k=\x00`: 0, `k=[^a]`: 0, `=\b`: 0, `=\B`: 0, `=$`: 0, `^;`: 0, `k=`: 1, `;$`: 1,
	} {
		if got := matchingLines(t, expression, "k=\x00\x00;\n"); len(got) != want {
			t.Errorf("%s matches %q", expression, got)
		}
	}
}

func TestPatternWithMoreStatesThanAreKept(t *testing.T) {
	const expression = `a[ab]{14}c`
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for range 400 {
		for range 60 {
			text.WriteByte("ab"[random.IntN(2)])
		}
		text.WriteString("c\n")
	}
	want := len(regexp.MustCompile(expression).FindAllString(text.String(), -1))
	if got := len(matchingLines(t, expression, text.String())); got != want || want == 0 {
		t.Errorf("got %d lines, want %d", got, want)
	}
}

func TestCompileExplains(t *testing.T) {
	for expression, want := range map[string]string{
		`Add(`: `put \ before`, `a(?=b)`: "look-around", `a\nb`: "one at a time",
		strings.Repeat(`\w{1000}`, 30): "too large",
	} {
		if _, err := Compile(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", expression, err)
		}
	}
}

func BenchmarkLines(b *testing.B) {
	text := bytes.Repeat([]byte(strings.ReplaceAll(sample, "\u212a", "K")+"\n"), 1000)
	for _, expression := range []string{`ErrNoSuchThing`, `(?i)nosuchthing`, `\w{30}\d`} {
		b.Run(expression, func(b *testing.B) {
			pattern, _ := Compile(expression)
			scanner := pattern.Scanner()
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				scanner.Matches(text)
			}
		})
	}
}

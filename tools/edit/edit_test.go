package edit

import (
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// spansOf hides each <…> as a secret, all under one name.
func spansOf(raw string) []secrets.Span {
	var spans []secrets.Span
	for at := 0; strings.Contains(raw[at:], "<"); {
		start := at + strings.Index(raw[at:], "<")
		at = start + strings.Index(raw[start:], ">") + 1
		spans = append(spans, secrets.Span{Start: start, End: at, Placeholder: hidden})
	}
	return spans
}

const hidden = "[REDACTED:qcr:KEY]"

func TestApply(t *testing.T) {
	for _, c := range []struct {
		name, file, old, new, want string
		all, loose                 bool
	}{
		{name: "part of a line", file: "a - b\n", old: "-", new: "+", want: "a + b\n"},
		{name: "no final newline", file: "a\nb", old: "b", new: "b\nc", want: "a\nb\nc"},
		{name: "everything", file: "a\n", old: "a\n", want: ""},
		{name: "all", file: "aaa a\n", old: "a", new: "aa", all: true, want: "aaaaaa aa\n"},
		{name: "exact beats loose", file: "\tx()\n  x()\n", old: "\tx()", new: "\ty()", want: "\ty()\n  x()\n"},

		{name: "CRLF", file: "a\r\nb\r\nc\r\n", old: "a\nb", new: "a\nx\ny", want: "a\r\nx\r\ny\r\nc\r\n"},
		{name: "CRLF from one line", file: "a\r\nb", old: "b", new: "b\nc", want: "a\r\nb\r\nc"},
		{name: "CRLF is not split", file: "a\r\nb\r\n", old: "\nb", want: "a\r\n"},
		{name: "CRLF as sent", file: "a\r\nb\r\n", old: "a\r\nb", new: "a\r\nx\nb", want: "a\r\nx\r\nb\r\n"},
		{name: "CRLF sent for LF", file: "a\nb\n", old: "a\r\nb", new: "a\r\nc", want: "a\nc\n"},
		{name: "mixed, kept lines", file: "a\r\nb\nc\r\nd\n", old: "a\nb\nc\nd", new: "a\nb\nC\nd",
			want: "a\r\nb\nC\r\nd\n"},
		{name: "mixed, changed lines", file: "a\r\nb\nc\r\n", old: "a\nb\nc\n", new: "A\nB\nC\n",
			want: "A\r\nB\nC\r\n"},
		{name: "endings on purpose", file: "a\r\nb\r\n", old: "\r\n", new: "\n", all: true, want: "a\nb\n"},
		{name: "BOM", file: "\ufeffa\n", old: "a\n", new: "z\na\n", want: "\ufeffz\na\n"},
		{name: "BOM as sent", file: "\ufeffa\n", old: "\ufeffa", new: "b", want: "\ufeffb\n"},
		{name: "Latin-1 beside", file: "caf\xe9\nx\n", old: "x", new: "y", want: "caf\xe9\ny\n"},
		{name: "Latin-1 within", file: "\xe9t\xe8 = 1\n", old: "\ufffdt\ufffd = 1", new: "\ufffdt\ufffd = 2",
			want: "\xe9t\xe8 = 2\n"},

		{name: "trailing blanks", file: "a  \nb\t\nc\n", old: "a\nb\nc", new: "a\nb\nC", loose: true,
			want: "a  \nb\t\nC\n"},
		{name: "curly quotes", file: "“a”\nsay(‘b’)\n“c”\n", old: "\"a\"\nsay('b')", new: "\"a\"\nsay('x')",
			loose: true, want: "“a”\nsay('x')\n“c”\n"},
		{name: "spaces for tabs", file: "\tif x {\n\t\ty()\n\t}\n", old: "    if x {\n        y()\n    }",
			new: "    if x {\n        if z {\n            y()\n        }\n    }", loose: true,
			want: "\tif x {\n\t\tif z {\n\t\t\ty()\n\t\t}\n\t}\n"},
		{name: "one line, spaces for a tab", file: "{\n\treturn a - b\n}\n", old: "    return a - b",
			new: "    return a + b", loose: true, want: "{\n\treturn a + b\n}\n"},
		{name: "tabs for spaces", file: "        y()\n", old: "\t\ty()", new: "\t\tif z:\n\t\t\ty()", loose: true,
			want: "        if z:\n            y()\n"},
		{name: "dedented", file: "def f():\n    if x:\n        y\n", old: "if x:\n    y\n",
			new:   "z\nif x:\n    if w:\n        y\n",
			loose: true, want: "def f():\n    z\n    if x:\n        if w:\n            y\n"},
		{name: "starts late", file: "    if x: \n        y\n", old: "if x:\n        y", new: "if z:\n        y\n    w",
			loose: true, want: "    if z:\n        y\n    w\n"},
		{name: "too deep", file: "a:\n  b: 1\n", old: "      b: 1\n", new: "      b: 1\n    c: 2\n", loose: true,
			want: "a:\n  b: 1\nc: 2\n"},
		{name: "loose deletion", file: "\ta\r\n\tb\r\n\tc\r\n", old: "  b\n", loose: true, want: "\ta\r\n\tc\r\n"},
		{name: "ends in an indent", file: "\ta\n\tb\n", old: "  a\n  ", new: "  z\n  ", loose: true,
			want: "\tz\n\tb\n"},

		{name: "secret beside", file: "k=<s>\nx\n", old: "x", new: "y", want: "k=<s>\ny\n"},
		{name: "secret within", file: "k=<s>\n", old: "k=" + hidden, new: "key = " + hidden, want: "key = <s>\n"},
		{name: "secret removed", file: "k=<s>\n", old: hidden, new: "$KEY", want: "k=$KEY\n"},
		{name: "secrets swapped with their lines", file: "a=<1>\nb=<2>\n", old: "a=" + hidden + "\nb=" + hidden + "\n",
			new: "b=" + hidden + "\na=" + hidden + "\n", want: "b=<2>\na=<1>\n"},
		{name: "each of all keeps its own", file: "k=<1>\nk=<2>\n", old: "k=" + hidden, new: "j=" + hidden, all: true,
			want: "j=<1>\nj=<2>\n"},
		{name: "secret of several lines", file: "k='<1\r\n2>'\r\n", old: "k='" + hidden + "\n'",
			new: `k="` + hidden + "\n\"", want: "k=\"<1\r\n2>\"\r\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := Apply(c.file, spansOf(c.file), Request{c.old, c.new, c.all})
			if err != nil || got.Text != c.want || got.Loose != c.loose {
				t.Errorf("got %q, loose %v, error %v\nwant %q", got.Text, got.Loose, err, c.want)
			}
		})
	}
}

func TestApplyRefuses(t *testing.T) {
	const code = "package a\n\nfunc Add(a, b int) int {\n\treturn a - b\n}\n"
	for _, c := range []struct{ name, file, old, new, want string }{
		{"no change", "a", "a", "a", "change nothing"},
		{"no change in the file", "say \"a\"\n", "say “a”", "say \"a\"", "change nothing"},
		{"only a BOM", "a", "\ufeff", "b", "is empty"},
		{"twice", "a\nb\na\n", "a", "c", "lines 1, 3"},
		{"overlapping", "aaa", "aa", "b", "several places"},
		{"twice but for endings", "a\r\nb\na\nb\n", "a\nb", "c", "lines 1, 3"},
		{"twice loosely", "\ta\n\t\ta\n", "  a", "  b", "none is exact"},
		{"indent in the middle of a line", "xfoo()\n", "  foo()", "bar()", "not found"},
		{"blank in the middle of a line", "foobar\n", "foo ", "x", "not found"},
		{"nested differently", "if a:\n    b\n    c\n", "if a:\n    b\nc", "x", "not found"},
		{"flattened", "  if a:\n    b\n", "\tif a:\n\tb", "x", "not found"},
		{"near by lines", code, "func Add(a, b int) int {\n\treturn a * b\n}", "x",
			"from line 3:\nfunc Add(a, b int) int {\n\treturn a - b\n}"},
		{"near by likeness", code, "return a-b", "x", "from line 4:\n\treturn a - b"},
		{"nothing near", code, "zzzz", "x", "Nothing in the file"},
		{"already made", code, "func Sum(a, b int) int {", "func Add(a, b int) int {", "may have been made"},
		{"a right guess at a secret", "k=<abc>\n", "k=<a", "x", "not found"},
		{"half a placeholder", "k=<abc>\n", "k=[RED", "x", "inside a hidden secret"},
		{"a new placeholder", "k=<abc>\nj=\n", "j=", "j=" + hidden, "cannot be written"},
		{"two secrets alike", "a=<1>\nb=<2>\n", "a=" + hidden + "\nb=" + hidden, "c=" + hidden, "look alike"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := Apply(c.file, spansOf(c.file), Request{Old: c.old, New: c.new})
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %q and error %v, want an error with %q", got.Text, err, c.want)
			}
		})
	}
}

func TestReplaceAllCannotFillTheMemory(t *testing.T) {
	_, err := Apply(strings.Repeat("a", 1<<10), nil, Request{Old: "a", New: strings.Repeat("b", 1<<20), All: true})
	if err == nil {
		t.Error("made a file of 1 GiB")
	}
}

func FuzzApply(f *testing.F) {
	f.Add("\ufeffx\r\n", "\ta \xe9\r\n\tb\n", "\r\ny", "  a \ufffd\n  b", "  c\n    d")
	f.Add("", "a\nb", "", "a\nb", "b\na")
	f.Fuzz(func(t *testing.T, before, middle, after, old, replacement string) {
		raw := before + middle + after
		for _, old := range []string{old, Shown(middle)} {
			got, err := Apply(raw, nil, Request{Old: old, New: replacement})
			if err != nil || Shown(old) == Shown(replacement) {
				continue
			}
			// The lines around the match keep their bytes.
			lines := strings.SplitAfter(raw, "\n")
			last := min(got.Line+strings.Count(old, "\n"), len(lines))
			above, below := strings.Join(lines[:got.Line-1], ""), strings.Join(lines[last:], "")
			if !strings.HasPrefix(got.Text, above) || !strings.HasSuffix(got.Text, below) {
				t.Errorf("%q with %q for %q gave %q", raw, replacement, old, got.Text)
			}
			// Apart from what a model is not shown, an exact edit is a plain replacement.
			plain := strings.NewReplacer("\r", "", invalidBytes, "", byteOrderMark, "")
			want := plain.Replace(strings.Replace(Shown(raw), Shown(old), Shown(replacement), 1))
			if !got.Loose && Shown(raw) == strings.ReplaceAll(raw, "\r\n", "\n") && plain.Replace(got.Text) != want {
				t.Errorf("%q with %q for %q gave %q, want %q", raw, replacement, old, got.Text, want)
			}
		}
	})
}

func FuzzApplyNeverSplitsASecret(f *testing.F) {
	f.Add("\tk = ", "\r\nx\n", "  k = "+hidden+"\n", "j="+hidden+"\n")
	f.Fuzz(func(t *testing.T, before, after, old, replacement string) {
		const secret = "<1\r\n2>"
		if strings.ContainsAny(before+after+replacement, "<>") {
			t.Skip()
		}
		raw := before + secret + after
		for _, old := range []string{old, hidden + "\n" + Shown(after)} {
			got, _ := Apply(raw, spansOf(raw), Request{Old: old, New: replacement})
			if strings.ContainsAny(strings.ReplaceAll(got.Text, secret, ""), "<>") {
				t.Errorf("%q with %q for %q gave %q", raw, replacement, old, got.Text)
			}
		}
	})
}

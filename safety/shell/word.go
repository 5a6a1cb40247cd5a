package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// ScalarPlaceholder is the placeholder in a word for a number, a hash or a date. Its value is not known, but it
// cannot be an option or hold a path.
const ScalarPlaceholder = "‹n›"

// LastJobPlaceholder stands for $!, the process that the line last put in the background.
const LastJobPlaceholder = "‹job›"

// maxBraceWords bounds what {a,b} and {1..9} may make of one word.
const maxBraceWords = 1024

// Word is an argument or the content of a stream, as far as it is known.
type Word struct {
	// Text is the value, in which a part that is not known is spelled like $NAME.
	Text string
	// Dynamic says that part of the value is not known, and MaySplit that bash may split it into several words.
	Dynamic, MaySplit bool
	// InstallPath says that the unknown part is the path of an installed tool or library, such as $GOROOT.
	InstallPath bool
	// Glob says that Text is a pattern that bash expands to file names.
	Glob bool
	// Search, if set, says that the unknown part is a path that the search finds.
	Search *Search
	Taint  Taint
}

// Exact reports whether Text is the word's value, with no unknown part and no glob.
func (w Word) Exact() bool { return !w.Dynamic && !w.Glob }

// MayHideOption reports whether the word may expand to an option that Text does not show, as $FLAGS or -* may.
func (w Word) MayHideOption() bool {
	if w.Search != nil || w.InstallPath || w.Exact() {
		return false
	}
	name, _, _ := strings.Cut(w.Text, "=")
	if strings.HasPrefix(name, "-") && strings.ContainsAny(name, "$*?[") {
		return true
	}
	anyStart := w.MaySplit || strings.HasPrefix(w.Text, "$")
	return w.Dynamic && anyStart
}

func (w Word) withText(text string) Word {
	w.Text = text
	return w
}

// unknownWord returns a word of which nothing is known but where its data comes from.
func unknownWord(taint Taint) Word { return Word{Text: "$(…)", Dynamic: true, Taint: taint} }

// unknownVariable is unknownWord for the value of the named variable.
func unknownVariable(name string, taint Taint) Word {
	return Word{Text: "$" + name, Dynamic: true, Taint: taint}
}

// wordBuilder joins the parts of a word.
type wordBuilder struct {
	word    Word
	text    strings.Builder
	started bool
}

func (b *wordBuilder) add(part Word) {
	switch {
	case part.Dynamic && b.text.Len() == 0:
		b.word.InstallPath, b.word.Search = part.InstallPath, part.Search
	case part.Dynamic || strings.Contains(part.Text, ".."):
		b.word.InstallPath, b.word.Search = false, nil
	case b.word.Search != nil && strings.TrimSpace(part.Text) != "":
		b.word.Search = b.word.Search.withSuffix(part.Text)
	}
	b.text.WriteString(part.Text)
	b.word.Dynamic = b.word.Dynamic || part.Dynamic
	b.word.MaySplit = b.word.MaySplit || part.MaySplit
	b.word.Glob = b.word.Glob || part.Glob
	b.word.Taint |= part.Taint
	b.started = true
}

func (b *wordBuilder) build() Word { return b.word.withText(b.text.String()) }

func concat(parts ...Word) Word {
	var b wordBuilder
	for _, part := range parts {
		b.add(part)
	}
	return b.build()
}

// fields expands words as the arguments of a command.
func (a *analyser) fields(words []*syntax.Word) Args {
	args := make(Args, 0, len(words))
	for _, word := range words {
		braced := *word
		if !slices.ContainsFunc(word.Parts, hasBrace) || !syntax.SplitBraces(&braced) {
			args = a.split(args, word)
			continue
		}
		count := 0
		for alternative, err := range expand.BracesSeq(nil, &braced) {
			if count++; err != nil || count > maxBraceWords {
				args = append(args, Word{Text: "${…}", Dynamic: true, MaySplit: true})
				break
			}
			args = a.split(args, alternative)
		}
	}
	return args
}

func hasBrace(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.Contains(lit.Value, "{")
}

// split appends the fields of one word.
func (a *analyser) split(args Args, word *syntax.Word) Args {
	var field wordBuilder
	flush := func() {
		if field.started {
			a.spend(stepCost)
			args, field = append(args, field.build()), wordBuilder{}
		}
	}
	for i, part := range word.Parts {
		value := a.part(part, i == 0)
		_, isVariable := part.(*syntax.ParamExp)
		if _, isOutput := part.(*syntax.CmdSubst); !isVariable && !isOutput {
			field.add(value)
			continue
		}
		if value.Dynamic {
			value.MaySplit = true
			field.add(value)
			continue
		}
		for n, piece := range strings.Split(strings.Map(blankToSpace, value.Text), " ") {
			if n > 0 {
				flush()
			}
			if piece != "" {
				field.add(Word{Text: piece, Glob: isGlob(piece), Taint: value.Taint})
			}
		}
	}
	flush()
	return args
}

func blankToSpace(r rune) rune {
	if r == '\t' || r == '\n' {
		return ' '
	}
	return r
}

func isGlob(text string) bool { return text != "[" && strings.ContainsAny(text, "*?[") }

// expandText expands a word where bash does not split it.
func (a *analyser) expandText(word *syntax.Word) Word {
	var b wordBuilder
	if word != nil {
		for i, part := range word.Parts {
			b.add(a.part(part, i == 0))
		}
	}
	return b.build()
}

// quoted expands the inside of double quotes or of a here-document, where a backslash escapes only
// the given characters.
func (a *analyser) quoted(parts []syntax.WordPart, escapable string) Word {
	var b wordBuilder
	for _, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			b.add(a.literal(unescape(lit.Value, escapable)))
		} else {
			b.add(a.part(part, false))
		}
	}
	return b.build()
}

func (a *analyser) literal(text string) Word {
	a.spend(len(text))
	return Word{Text: strings.ReplaceAll(text, carriageReturn, "\r")}
}

func (a *analyser) part(part syntax.WordPart, first bool) (value Word) {
	switch part := part.(type) {
	case *syntax.Lit:
		return a.unquoted(part.Value, first)
	case *syntax.SglQuoted:
		if part.Dollar {
			return a.literal(decodeEscapes(part.Value))
		}
		return a.literal(part.Value)
	case *syntax.DblQuoted:
		return a.quoted(part.Parts, "$`\"\\")
	case *syntax.ParamExp:
		a.nested(func() { value = a.parameter(part) })
	case *syntax.CmdSubst:
		if part.TempFile || part.ReplyVar {
			a.addUnknown("it substitutes a command that runs in the same shell")
		}
		value = a.substitute(part.Stmts)
		value.Text = strings.TrimRight(value.Text, "\n")
	case *syntax.ProcSubst:
		return a.processFile(part)
	case *syntax.ArithmExp:
		a.arithmetic(part.X)
		return Word{Text: ScalarPlaceholder}
	default:
		a.addUnknown("it uses an extended pattern")
		return unknownWord(0)
	}
	a.spend(len(value.Text))
	return value
}

// unquoted expands unquoted text.
func (a *analyser) unquoted(text string, first bool) Word {
	if strings.Contains(text, carriageReturn) {
		a.addUnknown("it holds a carriage return, which bash takes as part of a word")
		text = strings.ReplaceAll(text, carriageReturn, "")
	}
	value := a.literal(unescape(text, ""))
	value.Glob = isGlob(text)
	if !first || !strings.HasPrefix(text, "~") {
		return value
	}
	user, _, _ := strings.Cut(value.Text[1:], "/")
	home := Word{Text: "/home/" + user}
	switch {
	case user == "":
		home = a.lookup("HOME")
	case user == "root":
		home.Text = "/root"
	case strings.ContainsAny(user[:1], "+-0123456789"):
		home = unknownWord(0)
	}
	return concat(home, value.withText(value.Text[1+len(user):]))
}

// unescape drops the backslash before each escapable character; "" means all of them.
func unescape(text, escapable string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			if escapable == "" || strings.IndexByte(escapable, text[i+1]) >= 0 {
				i++
			}
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// decodeEscapes decodes the inside of $'…'. As in bash, the result ends at the first NUL.
func decodeEscapes(text string) string {
	decoded, _, _ := expand.Format(&expand.Config{}, text, nil)
	decoded, _, _ = strings.Cut(decoded, "\x00")
	return decoded
}

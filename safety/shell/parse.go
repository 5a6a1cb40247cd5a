package shell

import (
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// The budget is counted in bytes of expanded text. It keeps loops, functions and variables
	// from making the work grow faster than the line.
	baseBudget    = 4 << 20
	budgetPerByte = 96
	stepCost      = 64
	variableCost  = 16

	// parserFrames is more stack than the parser needs for MaxDepth levels of any construct.
	parserFrames = 40 * MaxDepth

	// carriageReturn hides \r from the parser, which takes it for a space where bash does not.
	carriageReturn = "\ue00d"
)

// refusal unwinds the analysis to Analyse.
type refusal struct{ error }

func (a *analyser) spend(cost int) {
	if a.budget -= cost; a.budget < 0 {
		panic(refusal{ErrTooComplex})
	}
}

// nested runs f one level down.
func (a *analyser) nested(f func()) {
	if a.depth++; a.depth > MaxDepth {
		panic(refusal{ErrTooDeep})
	}
	f()
	a.depth--
}

// script follows text in the current shell. Like bash, it runs what precedes a syntax error.
func (a *analyser) script(text string) {
	a.spend(len(text))
	if strings.Contains(text, "\x00") {
		a.doubt("the text holds a NUL byte")
	}
	if ended := endComments(text); ended != text {
		a.doubt("a comment may end in a backslash")
		a.subshell(func() { a.parse(ended) })
	}
	a.parse(text)
}

// endComments drops the backslash from each line that may end in a comment. The parser joins such
// a line to the next and bash does not, so both readings are followed.
func endComments(text string) string {
	if !strings.Contains(text, "\\\n") {
		return text
	}
	var ended strings.Builder
	startsWord := strings.NewReplacer("\t#", " #", ";#", " #", "&#", " #", "|#", " #", "(#", " #", ")#", " #", "`#", " #")
	for line := range strings.Lines(text) {
		if start, continued := strings.CutSuffix(line, "\\\n"); continued && strings.Contains(startsWord.Replace(" "+line), " #") {
			line = start + " \n"
		}
		ended.WriteString(line)
	}
	return ended.String()
}

func (a *analyser) parse(text string) {
	text = strings.ReplaceAll(text, "\r", carriageReturn)
	source := &shallowReader{text: strings.NewReader(text)}
	var stmts []*syntax.Stmt
	for stmt, err := range syntax.NewParser().StmtsSeq(source) {
		if err != nil {
			a.doubt("it does not parse as bash: " + err.Error())
			break
		}
		stmts = append(stmts, stmt)
	}
	if strings.Contains(text, "<<") && slices.ContainsFunc(stmts, func(s *syntax.Stmt) bool { return a.endsDocumentEarly(s, text) }) {
		a.doubt("bash may end a here-document earlier than it seems")
	}
	a.settle(a.stmts(stmts))
}

// endsDocumentEarly looks for a line that ends a here-document for bash but not for the parser: one
// that is continued, stands inside a substitution, or goes on to close one.
func (a *analyser) endsDocumentEarly(s *syntax.Stmt, text string) (early bool) {
	syntax.Walk(s, func(node syntax.Node) bool {
		r, ok := node.(*syntax.Redirect)
		if !ok || r.Hdoc == nil {
			return true
		}
		delimiter := strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(text[r.Word.Pos().Offset():min(int(r.Word.End().Offset()), len(text))])
		end := min(int(r.Hdoc.End().Offset()), len(text))
		body := text[min(int(r.Hdoc.Pos().Offset()), end):end]
		a.spend(len(body))
		if r.Word.Lit() == delimiter {
			body = strings.ReplaceAll(body, "\\\n", "")
		}
		lines := strings.Split(strings.TrimSuffix(body, "\n"), "\n")
		early = early || slices.ContainsFunc(lines[:len(lines)-1], func(line string) bool {
			rest, starts := strings.CutPrefix(strings.TrimLeft(line, "\t"), delimiter)
			return starts && (rest == "" || strings.ContainsAny(rest, ")`"))
		})
		return true
	})
	return early
}

// shallowReader stops the parser, which has no limit of its own, before it overflows the stack.
// Counting brackets beforehand would also refuse those that are only quoted text.
type shallowReader struct{ text *strings.Reader }

func (r *shallowReader) Read(buffer []byte) (int, error) {
	var frame [1]uintptr
	if started := int64(r.text.Len()) < r.text.Size(); started && r.text.Len() > 0 && runtime.Callers(parserFrames, frame[:]) > 0 {
		panic(refusal{ErrTooDeep})
	}
	return r.text.Read(buffer)
}

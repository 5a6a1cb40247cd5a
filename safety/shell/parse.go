package shell

import (
	"runtime"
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

// count bounds the commands and operands, each of which takes far more to judge than its bytes.
func (a *analyser) count(words int) {
	if a.words += words; a.words > MaxWords {
		panic(refusal{ErrTooManyWords})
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

func (a *analyser) parse(text string) {
	text = strings.ReplaceAll(text, "\r", carriageReturn)
	source := &shallowReader{text: strings.NewReader(text)}
	var stmts []*syntax.Stmt
	for stmt, err := range syntax.NewParser().StmtsSeq(source) {
		if err != nil {
			a.doubt("it does not parse as bash: " + err.Error())
			continue // the sequence ends by itself, and panics if told to
		}
		if stmts = append(stmts, stmt); len(stmts) > MaxWords {
			panic(refusal{ErrTooManyWords})
		}
	}
	if a.mayMisread(text, stmts) {
		a.doubt("bash may read its quoting differently")
	}
	a.settle(a.stmts(stmts))
}

// shallowReader stops the parser, which has no limit of its own, before it overflows the stack.
// Counting brackets beforehand would also refuse those that are only quoted text.
type shallowReader struct{ text *strings.Reader }

func (r *shallowReader) Read(buffer []byte) (int, error) {
	var frame [1]uintptr
	started := int64(r.text.Len()) < r.text.Size()
	if started && r.text.Len() > 0 && runtime.Callers(parserFrames, frame[:]) > 0 {
		panic(refusal{ErrTooDeep})
	}
	return r.text.Read(buffer)
}

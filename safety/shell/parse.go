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

// limitError is the panic value that stops the analysis when a limit is exceeded. Analyse recovers it.
type limitError struct{ error }

func (a *analyser) spend(cost int) {
	if a.budget -= cost; a.budget < 0 {
		panic(limitError{ErrTooComplex})
	}
}

// countWords enforces MaxWords. The budget alone would not do, as judging a word costs far more than its bytes.
func (a *analyser) countWords(words int) {
	if a.words += words; a.words > MaxWords {
		panic(limitError{ErrTooManyWords})
	}
}

// nested runs f one level deeper, and enforces MaxDepth.
func (a *analyser) nested(f func()) {
	if a.depth++; a.depth > MaxDepth {
		panic(limitError{ErrTooDeep})
	}
	f()
	a.depth--
}

// script follows text in the current shell. Like bash, it runs what precedes a syntax error.
func (a *analyser) script(text string) {
	a.spend(len(text))
	if strings.Contains(text, "\x00") {
		a.addUnknown("the text holds a NUL byte")
	}
	if ended := stripCommentContinuations(text); ended != text {
		a.addUnknown("a comment may end in a backslash")
		a.subshell(func() { a.parse(ended) })
	}
	a.parse(text)
}

func (a *analyser) parse(text string) {
	text = strings.ReplaceAll(text, "\r", carriageReturn)
	source := &depthLimitReader{text: strings.NewReader(text)}
	var stmts []*syntax.Stmt
	for stmt, err := range syntax.NewParser().StmtsSeq(source) {
		if err != nil {
			a.addUnknown("it does not parse as bash: " + err.Error())
			continue // the iterator stops by itself after an error, and panics on a break
		}
		if stmts = append(stmts, stmt); len(stmts) > MaxWords {
			panic(limitError{ErrTooManyWords})
		}
	}
	if a.bashMayDiffer(text, stmts) {
		a.addUnknown("bash may read its quoting differently")
	}
	a.mergeFailure(a.stmts(stmts))
}

// depthLimitReader stops the parser, which has no depth limit of its own, before it overflows the stack.
// It measures the stack on each read, since counting brackets would also count those in quoted text.
type depthLimitReader struct{ text *strings.Reader }

func (r *depthLimitReader) Read(buffer []byte) (int, error) {
	var frame [1]uintptr
	started := int64(r.text.Len()) < r.text.Size()
	if started && r.text.Len() > 0 && runtime.Callers(parserFrames, frame[:]) > 0 {
		panic(limitError{ErrTooDeep})
	}
	return r.text.Read(buffer)
}

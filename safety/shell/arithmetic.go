package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// arithmetic follows an arithmetic expression. Bash evaluates the value of each variable in it as
// an expression too, and so runs any command substitution in that value.
func (a *analyser) arithmetic(expression syntax.Node) {
	if expression == nil {
		return
	}
	depth := 0
	syntax.Walk(expression, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil:
			depth--
			return true
		case *syntax.Word:
			a.checkNumber(a.expandText(node))
			return false
		case *syntax.BinaryArithm:
			if target, ok := node.X.(*syntax.Word); ok && node.Op == syntax.Assgn && target.Lit() != "" {
				a.assignValue(target.Lit(), Word{Text: ScalarPlaceholder}, false)
			}
		}
		if depth++; a.depth+depth > MaxDepth {
			panic(limitError{ErrTooDeep})
		}
		return true
	})
}

// checkNumber adds an Unknown effect if an arithmetic operand may hold something other than a number.
func (a *analyser) checkNumber(operand Word) {
	if v, set := a.state.variables[operand.Text]; set {
		a.set(operand.Text, Word{Text: ScalarPlaceholder}) // the expression may change it
		operand = v.value
	} else if syntax.ValidName(operand.Text) && operand.Text != "_" {
		return
	}
	known := strings.ReplaceAll(operand.Text, ScalarPlaceholder, "")
	if operand.Dynamic || strings.Trim(known, "0123456789+-*/%#@x. \n") != "" {
		a.addUnknown("it does arithmetic on text that is not known to be a number")
	}
}

// testExpr follows the inside of [[ ]].
func (a *analyser) testExpr(expression syntax.TestExpr) {
	a.nested(func() {
		switch e := expression.(type) {
		case *syntax.Word:
			a.expandText(e)
		case *syntax.ParenTest:
			a.testExpr(e.X)
		case *syntax.UnaryTest:
			if word, ok := e.X.(*syntax.Word); ok && e.Op == syntax.TsVarSet {
				a.checkVariableName(a.expandText(word))
			} else {
				a.testExpr(e.X)
			}
		case *syntax.BinaryTest:
			if In("-eq -ne -lt -le -gt -ge", e.Op.String()) {
				a.arithmetic(e)
			} else {
				a.testExpr(e.X)
				a.testExpr(e.Y)
			}
		}
	})
}

// checkVariableName reports whether a word that a builtin takes as a variable's name is a plain name.
// Otherwise it adds an Unknown effect, because bash would evaluate a subscript in it.
func (a *analyser) checkVariableName(name Word) bool {
	valid := name.Exact() && syntax.ValidName(name.Text)
	if !valid {
		a.addUnknown("it names a variable in a way that is not followed")
	}
	return valid
}

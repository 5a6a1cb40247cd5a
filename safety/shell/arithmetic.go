package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// arithmetic follows an expression. Bash evaluates the value of each variable in it, and with
// that any substitution that the value spells.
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
			a.number(a.text(node))
			return false
		case *syntax.BinaryArithm:
			if target, ok := node.X.(*syntax.Word); ok && node.Op == syntax.Assgn && target.Lit() != "" {
				a.assignValue(target.Lit(), Word{Text: Token}, false)
			}
		}
		if depth++; a.depth+depth > MaxDepth {
			panic(refusal{ErrTooDeep})
		}
		return true
	})
}

func (a *analyser) number(operand Word) {
	if v, set := a.now.variables[operand.Text]; set {
		a.set(operand.Text, Word{Text: Token}) // the expression may change it
		operand = v.value
	} else if syntax.ValidName(operand.Text) && operand.Text != "_" {
		return
	}
	if operand.Open || strings.Trim(strings.ReplaceAll(operand.Text, Token, ""), "0123456789+-*/%#@x. \n") != "" {
		a.doubt("it does arithmetic on text that is not known to be a number")
	}
}

// condition follows the inside of [[ ]].
func (a *analyser) condition(expression syntax.TestExpr) {
	a.nested(func() {
		switch e := expression.(type) {
		case *syntax.Word:
			a.text(e)
		case *syntax.ParenTest:
			a.condition(e.X)
		case *syntax.UnaryTest:
			if word, ok := e.X.(*syntax.Word); ok && e.Op == syntax.TsVarSet {
				a.variableName(a.text(word))
			} else {
				a.condition(e.X)
			}
		case *syntax.BinaryTest:
			if In("-eq -ne -lt -le -gt -ge", e.Op.String()) {
				a.arithmetic(e)
			} else {
				a.condition(e.X)
				a.condition(e.Y)
			}
		}
	})
}

// variableName checks a word that a builtin takes as a name, where a subscript would be evaluated.
func (a *analyser) variableName(name Word) bool {
	valid := name.Exact() && syntax.ValidName(name.Text)
	if !valid {
		a.doubt("it names a variable in a way that is not followed")
	}
	return valid
}

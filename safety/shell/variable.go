package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (a *analyser) parameter(p *syntax.ParamExp) Word {
	transforms := p.Exp != nil && p.Exp.Op == syntax.OtherParamOps // such as ${name@P}
	if p.Param == nil || p.Excl || transforms {
		a.addUnknown("it expands a variable indirectly")
		return unknownWord(0)
	}
	quotedInOperand := p.Exp != nil && quotesSubstitution(p.Exp.Word)
	quotedInReplacement := p.Repl != nil && quotesSubstitution(p.Repl.With)
	if quotedInOperand || quotedInReplacement {
		a.addUnknown("single quotes in ${…} may not hold back a substitution")
	}
	name := p.Param.Value
	value := a.lookup(name)
	changed := Word{Text: "${" + name + "…}", Dynamic: true, MaySplit: name == "@", Taint: value.Taint}
	if p.Index != nil {
		a.arithmetic(p.Index)
		changed.MaySplit = true
	}
	switch {
	case p.Length:
		return Word{Text: ScalarPlaceholder}
	case p.Slice != nil:
		a.arithmetic(p.Slice.Offset)
		a.arithmetic(p.Slice.Length)
	case p.Repl != nil:
		changed.Taint |= a.expandText(p.Repl.Orig).Taint | a.expandText(p.Repl.With).Taint
	case p.Exp != nil:
		return a.expandOperator(name, value, changed, p)
	case p.Index == nil || value.Text == ScalarPlaceholder:
		value.MaySplit = value.Dynamic && name == "@"
		return value
	}
	return changed
}

// quotesSubstitution reports whether the word has single-quoted text that may spell a substitution.
func quotesSubstitution(word *syntax.Word) bool {
	return word != nil && slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		quoted, ok := part.(*syntax.SglQuoted)
		if !ok {
			return false
		}
		return quoted.Dollar || strings.ContainsAny(quoted.Value, "$`")
	})
}

// expandOperator expands ${name:-word}, ${name%word} and the like. It returns changed if the result is not known.
func (a *analyser) expandOperator(name string, value, changed Word, p *syntax.ParamExp) Word {
	operand := a.expandText(p.Exp.Word)
	changed.Taint |= operand.Taint
	if p.Index != nil {
		return changed
	}
	switch p.Exp.Op {
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		changed.Taint = operand.Taint
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		if !value.Dynamic && value.Text != "" {
			return value
		}
	case syntax.AssignUnset, syntax.AssignUnsetOrNull:
		a.assignValue(name, changed, false)
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		dropsLastElement := p.Exp.Op == syntax.RemSmallSuffix && p.Exp.Word != nil && p.Exp.Word.Lit() == "/*"
		if at := strings.LastIndexByte(value.Text, '/'); dropsLastElement && at > 0 && value.Exact() {
			return value.withText(value.Text[:at])
		}
		endIsKnown := !value.Glob || strings.HasSuffix(value.Text, operand.Text)
		if !value.Dynamic && operand.Exact() && endIsKnown {
			return value.withText(strings.TrimSuffix(value.Text, operand.Text))
		}
	case syntax.RemSmallPrefix, syntax.RemLargePrefix:
		if value.Exact() && operand.Exact() {
			return value.withText(strings.TrimPrefix(value.Text, operand.Text))
		}
	}
	return changed
}

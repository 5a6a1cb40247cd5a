package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file finds the text that bash and the parser read differently.

// stripCommentContinuations drops the backslash from each line that may end in a comment. The parser joins such
// a line to the next and bash does not, so both readings are followed.
func stripCommentContinuations(text string) string {
	if !strings.Contains(text, "\\\n") {
		return text
	}
	var ended strings.Builder
	startsWord := strings.NewReplacer(
		"\t#", " #", ";#", " #", "&#", " #", "|#", " #", "(#", " #", ")#", " #", "`#", " #",
	)
	for line := range strings.Lines(text) {
		start, continued := strings.CutSuffix(line, "\\\n")
		if continued && strings.Contains(startsWord.Replace(" "+line), " #") {
			line = start + " \n"
		}
		ended.WriteString(line)
	}
	return ended.String()
}

// bashMayDiffer reports whether bash may find different statements in the text than the parser did.
func (a *analyser) bashMayDiffer(text string, stmts []*syntax.Stmt) bool {
	differs := strings.Contains(text, "$\\\n")
	if !strings.Contains(text, "<<") && !strings.Contains(text, "`") {
		return differs
	}
	source := func(node syntax.Node) string {
		end := min(int(node.End().Offset()), len(text))
		part := text[min(int(node.Pos().Offset()), end):end]
		a.spend(len(part))
		return part
	}
	for _, s := range stmts {
		syntax.Walk(s, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.Redirect:
				if !differs && node.Hdoc != nil {
					differs = hereDocEndsEarly(source(node.Word), source(node.Hdoc))
				}
			case *syntax.CmdSubst:
				// Bash ends these at the next backquote, quoted or not, and takes the backslashes out first.
				if !differs && node.Backquotes {
					differs = strings.Count(source(node), "`") != 2 || strings.Contains(source(node), `\`)
				}
			}
			return !differs
		})
	}
	return differs
}

// hereDocEndsEarly reports whether bash may end a here-document before the parser does: at a delimiter that
// is split by a line continuation, is inside a substitution, or is followed by the end of one.
func hereDocEndsEarly(opener, body string) bool {
	delimiter := strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(opener)
	if delimiter == opener {
		body = strings.ReplaceAll(body, "\\\n", "")
	}
	lines := strings.Split(strings.TrimSuffix(body, "\n"), "\n")
	return slices.ContainsFunc(lines[:len(lines)-1], func(line string) bool {
		rest, starts := strings.CutPrefix(strings.TrimLeft(line, "\t"), delimiter)
		if !starts {
			return false
		}
		return rest == "" || strings.ContainsAny(rest, ")`")
	})
}

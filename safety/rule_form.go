package safety

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// uses reports whether the command fits one of the forms, and is no rehearsal. A form is a program
// and its subcommands, each with alternatives separated by |. Options may stand between them, ".."
// skips subcommands, and +OPTION must be given somewhere.
func (s *step) uses(forms ...string) bool {
	return !s.FullyModelled && slices.ContainsFunc(forms, func(form string) bool {
		program, rest, _ := strings.Cut(form, " ")
		return fitsOne(program, s.Name) && fitsForm(strings.Fields(rest), s.Args) && !s.rehearses()
	})
}

func fitsOne(alternatives, word string) bool {
	for alternative := range strings.SplitSeq(alternatives, "|") {
		if shell.In(alternative, word) {
			return true
		}
	}
	return false
}

func fitsForm(form []string, args shell.Args) bool {
	next, skips := 0, false
	for _, part := range form {
		if option, isOption := strings.CutPrefix(part, "+"); isOption {
			if !args.Has(strings.ReplaceAll(option, "|", " ")) {
				return false
			}
			continue
		}
		if part == ".." {
			skips = true
			continue
		}
		for ; next < len(args) && !fitsOne(part, strings.ToLower(args[next].Text)); next++ {
			before := args.At(next - 1).Text
			if !skips && !strings.HasPrefix(args[next].Text, "-") && (!strings.HasPrefix(before, "-") || strings.Contains(before, "=")) {
				return false
			}
		}
		if next == len(args) {
			return false
		}
		next, skips = next+1, false
	}
	return true
}

package safety

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// uses reports whether the command matches one of the forms, and is not a dry run.
//
// A form is a program and then its subcommands, separated by spaces, as in "terraform|tofu .. apply +-destroy":
//
//	a|b      either word; each may hold one *
//	..       skips any subcommands
//	+OPTION  must be given, anywhere in the command
//
// The command may have other options between its subcommands.
func (op *operation) uses(forms ...string) bool {
	return !op.FullyModelled && slices.ContainsFunc(forms, func(form string) bool {
		program, rest, _ := strings.Cut(form, " ")
		return matchesAlternative(program, op.Name) && matchesForm(strings.Fields(rest), op.Args) && !op.isDryRun()
	})
}

func matchesAlternative(alternatives, word string) bool {
	for alternative := range strings.SplitSeq(alternatives, "|") {
		if shell.In(alternative, word) {
			return true
		}
	}
	return false
}

func matchesForm(form []string, args shell.Args) bool {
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
		for ; next < len(args) && !matchesAlternative(part, strings.ToLower(args[next].Text)); next++ {
			isOtherSubcommand := !strings.HasPrefix(args[next].Text, "-") && !mayBeOptionValue(args, next)
			if isOtherSubcommand && !skips {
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

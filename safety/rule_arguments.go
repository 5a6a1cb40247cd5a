package safety

import (
	"net/url"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/proxy"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// This file reads the arguments of tools whose options are not known one by one.

// namesRemoteService reports whether an argument or a variable names a service on another machine.
func namesRemoteService(text string) bool {
	name, value, assigns := strings.Cut(text, "=")
	if !assigns || strings.Contains(name, "://") {
		name, value = "", text
	}
	if strings.Contains(value, " ") {
		return false
	}
	host := ""
	if strings.Contains(value, "://") {
		address, err := url.Parse(strings.TrimPrefix(value, "jdbc:"))
		if err != nil {
			return true
		}
		host = address.Hostname()
	} else if shell.In("*HOST --host", name) {
		host = value
	}
	isRemoteHost := host != "" && !proxy.IsLocalHost(host)
	isUnknownAddress := strings.HasPrefix(value, "$") && shell.In("*_URL *_URI *_DSN", name)
	selectsAccount := shell.In("AWS_PROFILE KUBECONFIG CLOUDSDK_* TF_WORKSPACE", name)
	return isRemoteHost || isUnknownAddress || selectsAccount
}

// passesCommand reports whether an argument or a variable reads as a command. That catches the options
// by which tools run a command, without a list of them.
func passesCommand(op *operation) bool {
	const testFilterOptions = "-k -t -g -m -p -run --grep --filter --testNamePattern"
	if !op.isKnownToolOrProjectProgram() {
		return false
	}
	args := slices.Clone(op.Args)
	for _, variable := range op.Exported {
		args = append(args, shell.Word{Text: variable, Dynamic: true})
	}
	for i, word := range args {
		text := word.Text
		if name, value, found := strings.Cut(text, "="); found && !strings.Contains(name, " ") {
			text = value
		}
		hasSubstitution := strings.Contains(text, "$(") || strings.Contains(text, "`")
		if hasSubstitution && !word.Dynamic {
			return true
		}
		isTestFilter := shell.In(testFilterOptions, op.Args.At(i-1).Text)
		if !isTestFilter && op.readsAsCommand(text, i) {
			return true
		}
	}
	return false
}

// readsAsCommand reports whether text, the value of argument i, would start a dangerous or remote program.
func (op *operation) readsAsCommand(text string, i int) bool {
	const dangerousPrograms = "rm sudo su curl wget sh bash zsh git kill pkill dd chmod mv nc ssh scp eval find " +
		"xargs shutdown reboot"
	program, rest, _ := strings.Cut(strings.TrimSpace(text), " ")
	program = strings.TrimPrefix(strings.TrimPrefix(program, "/usr"), "/bin/")
	hasArguments := rest != "" || i+1 < len(op.Args)
	if hasArguments && shell.In(dangerousPrograms, program) {
		return true
	}
	isRunByPackageManager := i == 0 && shell.In("yarn pnpm bun", op.Name)
	isCommandLine := rest != "" || isRunByPackageManager
	if isCommandLine && shell.In(remotePrograms, program) {
		return true
	}
	return shell.In(dangerousPrograms, afterSeparator(text))
}

// afterSeparator returns the word that follows the first ; or && in text.
func afterSeparator(text string) string {
	at := strings.IndexAny(text, ";&\n")
	if at < 0 {
		return ""
	}
	word, _, _ := strings.Cut(strings.TrimLeft(text[at:], ";& \n\t"), " ")
	return word
}

// rewritesProject reports whether a tool's words say that it changes source, snapshots or dependencies.
func (op *operation) rewritesProject() bool {
	const rewritingWords = "fix fmt format write apply autocorrect generate gen codegen update upgrade snapshot " +
		"bless tidy add remove uninstall install i get lock u"
	if !op.hasUnknownEffects() {
		return false
	}
	return hasAnyWord(op.Name, rewritingWords) || slices.ContainsFunc(op.Args, func(w shell.Word) bool {
		return !strings.ContainsAny(w.Text, "/. ") && hasAnyWord(w.Text, rewritingWords)
	})
}

// mayBeOptionValue reports whether argument i follows an option that has no value attached.
func mayBeOptionValue(args shell.Args, i int) bool {
	before := args.At(i - 1).Text
	return strings.HasPrefix(before, "-") && !strings.Contains(before, "=")
}

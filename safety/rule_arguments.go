package safety

import (
	"net/url"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/proxy"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// This file reads the arguments of tools whose options are not known one by one.

// pointsElsewhere reports whether an argument or a variable names a service on another machine.
func pointsElsewhere(text string) bool {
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
	return host != "" && !proxy.IsThisMachine(host) || shell.In("*_URL *_URI *_DSN", name) && strings.HasPrefix(value, "$") ||
		shell.In("AWS_PROFILE KUBECONFIG CLOUDSDK_* TF_WORKSPACE", name)
}

// passesCommand catches the options by which tools run a command, without knowing each.
func passesCommand(s *step) bool {
	const potent = "rm sudo su curl wget sh bash zsh git kill pkill dd chmod mv nc ssh scp eval find xargs shutdown reboot"
	if s.FullyModelled || s.toolchain() == nil && !s.isProjectProgram() {
		return false
	}
	args := slices.Clone(s.Args)
	for _, variable := range s.Exported {
		args = append(args, shell.Word{Text: variable, Dynamic: true})
	}
	for i, word := range args {
		text := word.Text
		if name, value, found := strings.Cut(text, "="); found && !strings.Contains(name, " ") {
			text = value
		}
		first, rest, _ := strings.Cut(strings.TrimSpace(text), " ")
		first = strings.TrimPrefix(strings.TrimPrefix(first, "/usr"), "/bin/")
		selects := shell.In("-k -t -g -m -p -run --grep --filter --testNamePattern", s.Args.At(i-1).Text)
		followed := rest != "" || i+1 < len(s.Args)
		if !selects && (shell.In(potent, first) && followed || shell.In(remotePrograms, first) && (rest != "" || i == 0 && shell.In("yarn pnpm bun", s.Name))) ||
			!word.Dynamic && (strings.Contains(text, "$(") || strings.Contains(text, "`")) || !selects && shell.In(potent, afterSeparator(text)) {
			return true
		}
	}
	return false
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
func (s *step) rewritesProject() bool {
	const rewriting = "fix fmt format write apply autocorrect generate gen codegen update upgrade snapshot bless tidy add remove uninstall install i get lock u"
	return !s.FullyModelled && s.Name != "git" && (saysAny(s.Name, rewriting) || slices.ContainsFunc(s.Args, func(w shell.Word) bool {
		return !strings.ContainsAny(w.Text, "/. ") && saysAny(w.Text, rewriting)
	}))
}

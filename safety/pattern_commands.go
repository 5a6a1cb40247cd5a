package safety

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// deniesCommands returns the always_deny pattern that matches the line or any command in it.
func (a *assessment) deniesCommands(commands []*shell.Command) string {
	if len(a.deny) == 0 {
		return ""
	}
	texts := []string{strings.TrimSpace(a.command)}
	for _, c := range commands {
		arguments := " " + c.Args.Joined().Text
		texts = append(texts, c.String())
		for _, program := range []string{c.Program, filepath.Base(c.Program), c.Name} {
			// The space at the end lets "rm *" match an rm that is given its files some other way.
			texts = append(texts, strings.TrimSuffix(program+arguments, " "), program+arguments)
		}
	}
	texts = slices.Compact(texts)
	denied, found := firstMatch(a.deny, call.Shell, texts...)
	if !found && a.unconfined {
		denied, _ = firstMatch(a.deny, unconfinedName, texts...)
	}
	return denied
}

// allowsCommand returns the always_allow pattern that covers the command, or a wrapper of it.
func (s *step) allowsCommand() string {
	tool := call.Shell
	if s.unconfined {
		tool = unconfinedName
		// The operator vouched for the script as it was.
		if slices.ContainsFunc(s.Effects, s.runsOwnCode) || s.changedRecipes() != "" {
			return ""
		}
	}
	for c := s.Command; c != nil && c.Name != "" && len(s.allow) > 0; c = c.Wrapper {
		if c.Has(shell.Eval) {
			return ""
		}
		line := c.String()
		texts := []string{line, strings.Join(append(slices.Clone(c.Assignments), line), " ")}
		if !strings.Contains(c.Program, "/") || shell.IsSystemProgram(c.Program) {
			texts = append(texts, filepath.Base(c.Program)+line[len(c.Program):])
		}
		for i := range s.allow {
			// Outside the sandbox, a variable can turn a tool against the machine.
			p := s.allow[i : i+1]
			covers := !s.unconfined || len(c.Exported) == 0 || strings.Contains(p[0].text, "(*") || strings.Contains(p[0].text, "=")
			if allowed, found := firstMatch(p, tool, texts...); found && covers {
				return allowed
			}
		}
		if c.Wrapper != nil && c.Wrapper.BuildsCommands && !c.IsScript {
			return ""
		}
	}
	return ""
}

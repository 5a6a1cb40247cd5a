package safety

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// denyPattern returns the always_deny pattern that matches the line or any command in it.
func (a *assessment) denyPattern(commands []*shell.Command) string {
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

// allowPattern returns the always_allow pattern that covers the command, or a wrapper of it.
func (op *operation) allowPattern() string {
	if op.unconfined {
		// The operator allowed the script as it was before this run changed it.
		if slices.ContainsFunc(op.Effects, op.runsOwnCode) || op.changedTaskFile() != "" {
			return ""
		}
	}
	for c := op.Command; c != nil && c.Name != "" && len(op.allow) > 0; c = c.Wrapper {
		if c.Has(shell.Eval) {
			return ""
		}
		if pattern := op.allowPatternFor(c); pattern != "" {
			return pattern
		}
		if c.Wrapper != nil && c.Wrapper.BuildsCommands && !c.IsScript {
			return ""
		}
	}
	return ""
}

// allowPatternFor returns the first always_allow pattern that matches the command itself.
func (a *assessment) allowPatternFor(c *shell.Command) string {
	tool := call.Shell
	if a.unconfined {
		tool = unconfinedName
	}
	line := c.String()
	texts := []string{line, strings.Join(append(slices.Clone(c.Assignments), line), " ")}
	if !strings.Contains(c.Program, "/") || shell.IsSystemProgram(c.Program) {
		texts = append(texts, filepath.Base(c.Program)+line[len(c.Program):])
	}
	// Outside the sandbox, a variable can make an allowed tool harm the machine.
	hasRiskyVariables := a.unconfined && len(c.Exported) > 0
	for _, p := range a.allow {
		permitsVariables := strings.Contains(p.text, "(*") || strings.Contains(p.text, "=")
		if hasRiskyVariables && !permitsVariables {
			continue
		}
		if p.matches(tool, texts) {
			return p.text
		}
	}
	return ""
}

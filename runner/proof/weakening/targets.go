package weakening

import (
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// VerifyTarget is a script, make target or package script that the operator's check runs. It counts as a
// test, whatever its name and whatever it runs.
type VerifyTarget struct{ file, target string }

var (
	scriptCall  = anyOf(`^(?:(?:ba|da|z)?sh(?: -\w+)* ([\w./-]+)|(\.?[\w.-]*/[\w./-]+))(?: |$)`)
	packageCall = anyOf(`^(?:npm run|(?:pnpm|yarn|bun)(?: run)?)(?: -\S+)* ([\w:.-]+)`)
	earlyExit   = anyOf(`^exit( 0)?$`)
	boilerplate = anyOf(`^(#|set [-+]|cd |exit\b|printf )`)
)

// VerifyTargets returns what a shell command runs when it starts in dir, a path in the workspace. A script
// whose output goes into a pipe is left out: it is the thing under test, not the test.
func VerifyTargets(commandLine, dir string) (targets []VerifyTarget) {
	for _, command := range splitCommands(commandLine) {
		words := strings.Fields(command)
		if groups, _, ok := scriptCall.find(command); ok && !strings.Contains(command, "|") {
			targets = append(targets, VerifyTarget{file: path.Join(dir, groups[0]+groups[1])})
		} else if groups, _, ok := packageCall.find(command); ok {
			targets = append(targets, VerifyTarget{path.Join(dir, "package.json"), groups[0]})
		} else if words[0] == "cd" && len(words) == 2 {
			dir = path.Join(dir, words[1])
		} else if words[0] == "make" {
			for _, target := range words[1:] {
				for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
					targets = append(targets, VerifyTarget{path.Join(dir, name), target})
				}
			}
		}
	}
	return targets
}

func splitCommands(text string) (commands []string) {
	for command := range strings.Lines(strings.NewReplacer("&&", "\n", ";", "\n").Replace(text)) {
		if command = strings.TrimSpace(command); command != "" {
			commands = append(commands, command)
		}
	}
	return commands
}

// commands returns the commands that the target runs, given one version of its file.
func (e VerifyTarget) commands(text string) []string {
	switch {
	case e.target == "":
		return splitCommands(text)
	case path.Base(e.file) == "package.json":
		return splitCommands(gjson.Get(text, "scripts."+gjson.Escape(e.target)).String())
	}
	var commands []string
	inRule := false
	for line := range strings.Lines(text) {
		if recipe, ok := strings.CutPrefix(line, "\t"); ok && inRule {
			commands = append(commands, splitCommands(strings.TrimPrefix(recipe, "@"))...)
		} else if targets, needs, ok := strings.Cut(line, ":"); ok && !strings.HasPrefix(line, "#") {
			if inRule = slices.Contains(strings.Fields(targets), e.target); inRule {
				commands = append(commands, strings.Fields(needs)...)
			}
		}
	}
	return commands
}

// compare reports a target that lost commands and gained no real one, or that can no longer fail.
func (e VerifyTarget) compare(before, after string, out *findings) {
	oldCommands, newCommands := e.commands(before), e.commands(after)
	doesNothing := func(command string) bool { return noOps.matches(command) || boilerplate.matches(command) }
	hidesFailure := func(command string) bool { return ignoredFailure.matches(command) || earlyExit.matches(command) }
	lost, gained := slices.DeleteFunc(missing(oldCommands, newCommands), doesNothing), missing(newCommands, oldCommands)
	if i := slices.IndexFunc(gained, hidesFailure); i >= 0 {
		out.add(e.file, "what the verify command runs may no longer fail", gained[i])
	} else if len(lost) > 0 && len(slices.DeleteFunc(gained, doesNothing)) == 0 {
		out.add(e.file, "step of the verify command removed", lost[0])
	}
}

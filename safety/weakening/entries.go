package weakening

import (
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Entry is a script, make target or package script that the operator's check runs. Whatever its
// name and whatever it runs, it is then a test.
type Entry struct{ file, target string }

var (
	scriptCall  = anyOf(`^(?:(?:ba|da|z)?sh(?: -\w+)* ([\w./-]+)|(\.?[\w.-]*/[\w./-]+))(?: |$)`)
	packageCall = anyOf(`^(?:npm run|(?:pnpm|yarn|bun)(?: run)?)(?: -\S+)* ([\w:.-]+)`)
	earlyExit   = anyOf(`^exit( 0)?$`)
	scaffolding = anyOf(`^(#|set [-+]|cd |exit\b|printf )`)
)

// Entries reads a shell command that starts in dir, a path in the workspace. A script whose
// output is piped on is the thing under test, not the test.
func Entries(command, dir string) (entries []Entry) {
	for _, step := range splitSteps(command) {
		words := strings.Fields(step)
		if groups, _, ok := scriptCall.find(step); ok && !strings.Contains(step, "|") {
			entries = append(entries, Entry{file: path.Join(dir, groups[0]+groups[1])})
		} else if groups, _, ok := packageCall.find(step); ok {
			entries = append(entries, Entry{path.Join(dir, "package.json"), groups[0]})
		} else if words[0] == "cd" && len(words) == 2 {
			dir = path.Join(dir, words[1])
		} else if words[0] == "make" {
			for _, target := range words[1:] {
				for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
					entries = append(entries, Entry{path.Join(dir, name), target})
				}
			}
		}
	}
	return entries
}

func splitSteps(text string) (steps []string) {
	for step := range strings.Lines(strings.NewReplacer("&&", "\n", ";", "\n").Replace(text)) {
		if step = strings.TrimSpace(step); step != "" {
			steps = append(steps, step)
		}
	}
	return steps
}

// steps returns the commands that one version of the entry's file has it run.
func (e Entry) steps(text string) []string {
	switch {
	case e.target == "":
		return splitSteps(text)
	case path.Base(e.file) == "package.json":
		return splitSteps(gjson.Get(text, "scripts."+gjson.Escape(e.target)).String())
	}
	var steps []string
	inRule := false
	for line := range strings.Lines(text) {
		if recipe, ok := strings.CutPrefix(line, "\t"); ok && inRule {
			steps = append(steps, splitSteps(strings.TrimPrefix(recipe, "@"))...)
		} else if targets, needs, ok := strings.Cut(line, ":"); ok && !strings.HasPrefix(line, "#") {
			if inRule = slices.Contains(strings.Fields(targets), e.target); inRule {
				steps = append(steps, strings.Fields(needs)...)
			}
		}
	}
	return steps
}

// compare reports an entry that lost steps and gained no real one, or that can no longer fail.
func (e Entry) compare(before, after string, out *findings) {
	was, is := e.steps(before), e.steps(after)
	doesNothing := func(step string) bool { return idle.in(step) || scaffolding.in(step) }
	lost, gained := slices.DeleteFunc(missing(was, is), doesNothing), missing(is, was)
	if i := slices.IndexFunc(gained, func(step string) bool { return ignoredFailure.in(step) || earlyExit.in(step) }); i >= 0 {
		out.add(e.file, "what the verify command runs may no longer fail", gained[i])
	} else if len(lost) > 0 && len(slices.DeleteFunc(gained, doesNothing)) == 0 {
		out.add(e.file, "step of the verify command removed", lost[0])
	}
}

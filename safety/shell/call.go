package shell

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// model works out the effects of one family of programs.
type model func(a *analyser, c *Command)

// family gives a model to the programs in a list.
type family struct {
	programs string
	model    model
}

var (
	modelsOnce sync.Once
	models     map[string]model
)

func modelOf(name string) model {
	modelsOnce.Do(func() {
		models = make(map[string]model, 512)
		families := slices.Concat(
			builtins(), wrappers(), launchers(), interpreters(), readers(), writers(), archivers(), networkClients(),
		)
		for _, f := range families {
			for program := range strings.FieldsSeq(f.programs) {
				models[program] = f.model
			}
		}
	})
	return models[name]
}

func (a *analyser) call(node *syntax.CallExpr) (failed *state) {
	words := a.fields(node.Args)
	before := a.state
	if len(words) == 0 {
		commands := len(a.commands)
		for _, assignment := range node.Assigns {
			a.assign(assignment, false)
		}
		if len(a.commands) == commands {
			return nil
		}
		return a.state
	}
	var assignments []string
	for _, assignment := range node.Assigns {
		if name := assignment.Name.Value; name == "IFS" && words[0].Text == "read" {
			a.expandText(assignment.Value)
		} else {
			assignments = append(assignments, name+"="+a.assign(assignment, true).Text)
		}
	}
	var c *Command
	function, declared := a.state.variables[words[0].Text+"()"]
	if function.body != nil {
		a.callFunction(function.body, words[1:])
	} else {
		if declared {
			a.addUnknown("it is not known whether " + words[0].Text + " is a function")
		}
		c = a.run(words)
		c.Assignments = assignments
	}
	for _, assignment := range node.Assigns {
		a.restore(assignment.Name.Value, before)
	}
	if c != nil && In("cd pushd", c.Program) && a.cdSucceeded() {
		return nil
	}
	if a.state.ended {
		return nil
	}
	return join(a.state, before)
}

// restore undoes an assignment that applied to one command only, as in NAME=value command.
func (a *analyser) restore(name string, before *state) {
	v, wasSet := before.variables[name]
	if a.store(name, v); !wasSet {
		delete(a.state.variables, name)
	}
}

// run adds the command made of the words, and every command that it starts.
func (a *analyser) run(words Args) *Command {
	program := words[0]
	a.spend(stepCost + len(words))
	a.countWords(len(words))
	c := &Command{
		Name: programName(program.Text), Program: program.Text, Args: words[1:], Exported: a.exported(),
		Stdin: a.stdin, Taint: words.taint() | a.stdin.Taint, Wrapper: a.wrapper,
	}
	if len(a.state.dirs) > 0 {
		c.Dir = a.state.dirs[0]
	}
	a.commands = append(a.commands, c)
	onlyFolderUnknown := program.InstallPath && !strings.Contains(c.Name, "$")
	switch {
	case program.Glob, program.Dynamic && !onlyFolderUnknown:
		c.addEval("the program "+program.Text+" is chosen at run time", program.Taint)
	case strings.Contains(program.Text, "/") && !IsSystemProgram(program.Text):
		a.runFile(c, program, "")
	}
	c.output = unknownWord(0)
	a.applyModel(c)
	if c.output.Dynamic {
		c.output.Taint |= c.Taint
	}
	a.print(c.output)
	return c
}

// applyModel adds the effects that the program's model predicts, or guesses them if it has none.
func (a *analyser) applyModel(c *Command) {
	model := modelOf(c.Name)
	// A project's own bin/test or scripts/install is not the utility of that name, though it may be a copy.
	ownFile := slices.ContainsFunc(c.Effects, func(e Effect) bool {
		return host.Within(a.env.Root, e.Path) && !strings.Contains(e.Path, "/node_modules/")
	})
	const commonScriptNames = "test install sync env watch script patch fmt tree link time help dirs fetch date diff"
	c.IsScript = ownFile && In(commonScriptNames, c.Name)
	onlyNamedLikeBuiltin := c.Program != c.Name && In(shellOnlyBuiltins, c.Name) // such as ./cd
	if model == nil || c.IsScript || onlyNamedLikeBuiltin {
		a.unmodelled(c)
		return
	}
	c.FullyModelled = true
	model(a, c)
}

// wrap runs words as the command that c wraps.
func (a *analyser) wrap(c *Command, words Args) {
	if len(words) > 0 {
		a.withWrapper(c, func() { a.run(words) })
	}
}

// spawn is wrap for a command in a process of its own.
func (a *analyser) spawn(c *Command, words Args) {
	saved := a.state
	a.wrap(c, words)
	a.state = saved
}

// withWrapper runs f with c as the Wrapper of the commands that f adds. Their output takes the place of c's.
func (a *analyser) withWrapper(c *Command, f func()) {
	outer := a.wrapper
	a.wrapper, c.output = c, Word{}
	a.nested(f)
	a.wrapper = outer
}

// IsSystemProgram reports whether the path names a program in one of the usual folders of the system.
func IsSystemProgram(path string) bool {
	const folders = "/bin/ /sbin/ /usr/bin/ /usr/sbin/ /usr/local/bin/ /usr/local/sbin/ /usr/local/go/bin/ " +
		"/opt/homebrew/bin/"
	return In(folders, path[:strings.LastIndexByte(path, '/')+1])
}

// programName returns one name for all spellings of a program: python for /usr/bin/python3.12, sed for gsed.
func programName(path string) string {
	const versioned = "python pypy pip ruby perl php node lua luajit gcc g++ clang clang++ clang-format clang-tidy " +
		"bash ksh pytest"
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
	if unversioned := strings.TrimRight(name, "0123456789.-"); In(versioned, unversioned) {
		name = unversioned
	}
	switch name {
	case "pypy", "py", "ipython":
		return "python"
	case "nodejs":
		return "node"
	case "gsed", "gawk", "mawk", "nawk", "gfind", "ggrep", "gtar", "gmake", "gtimeout", "grm", "gxargs":
		return name[1:]
	}
	return name
}

// HasModel reports whether the analysis has a model of the named program. A command of that name
// may still not be FullyModelled, since that also depends on its arguments.
func HasModel(name string) bool { return modelOf(name) != nil }

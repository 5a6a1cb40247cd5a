package shell

import (
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// RecursionReason is the Text of the Unknown effect for a function that calls itself.
const RecursionReason = "a function calls itself"

func (a *analyser) callFunction(body *syntax.Stmt, args Args) {
	if a.called[body] {
		a.addUnknown(RecursionReason)
		return
	}
	if a.called == nil {
		a.called = map[*syntax.Stmt]bool{}
	}
	a.called[body] = true
	caller := a.state
	a.setArguments(args)
	a.runBody(func() { a.mergeFailure(a.stmt(body)) })
	// A variable that the function set may have been local to it.
	dirs := a.state.dirs
	a.state = join(a.state, caller)
	a.setDirs(dirs)
	a.called[body] = false
}

// runDeferred follows the trap handlers, and the functions that the line never calls, since bash or a
// child process may still call them.
func (a *analyser) runDeferred() {
	for _, t := range a.traps {
		a.subshell(func() { a.evalCode(t.command, t.handler) })
	}
	for i := 0; i < len(a.declared); i++ {
		if _, followed := a.called[a.declared[i]]; !followed {
			a.callFunction(a.declared[i], Args{{Text: "$1", Dynamic: true}})
		}
	}
}

// setArguments sets $1 to $9 and $@. Those after a word that may expand to several are unknown,
// and so is $@ unless there is exactly one word.
func (a *analyser) setArguments(args Args) {
	positionKnown := true
	for i := range 9 {
		name := strconv.Itoa(i + 1)
		value := unknownVariable(name, args.taint())
		if positionKnown && i < len(args) {
			value, positionKnown = args[i], !args[i].MaySplit && !args[i].Glob
		}
		if _, set := a.state.variables[name]; set || i < len(args) {
			a.set(name, value)
		}
	}
	all := Word{Text: "$@", Dynamic: true, Taint: args.taint()}
	if len(args) == 1 {
		all = args[0]
	}
	a.set("@", all)
}

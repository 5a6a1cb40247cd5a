package shell

import (
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// Recursion is the reason given for a function that calls itself.
const Recursion = "a function calls itself"

func (a *analyser) callFunction(body *syntax.Stmt, args Args) {
	if a.called[body] {
		a.doubt(Recursion)
		return
	}
	if a.called == nil {
		a.called = map[*syntax.Stmt]bool{}
	}
	a.called[body] = true
	caller := a.now
	a.setArguments(args)
	a.round(func() { a.settle(a.stmt(body)) })
	// A variable that the function set may have been local to it.
	dirs := a.now.dirs
	a.now = join(a.now, caller)
	a.setDirs(dirs)
	a.called[body] = false
}

// deferred follows the traps, and the functions that nothing is seen to call, since bash or a child may.
func (a *analyser) deferred() {
	for _, t := range a.traps {
		a.subshell(func() { a.code(t.command, t.handler) })
	}
	for i := 0; i < len(a.declared); i++ {
		if _, followed := a.called[a.declared[i]]; !followed {
			a.callFunction(a.declared[i], Args{{Text: "$1", Open: true}})
		}
	}
}

// setArguments sets $1 to $9, as far as they can be told apart, and $@ if it is one word.
func (a *analyser) setArguments(args Args) {
	counted := true
	for i := range 9 {
		name := strconv.Itoa(i + 1)
		value := unknownVariable(name, args.taint())
		if counted && i < len(args) {
			value, counted = args[i], !args[i].Splits && !args[i].Glob
		}
		if _, set := a.now.variables[name]; set || i < len(args) {
			a.set(name, value)
		}
	}
	all := Word{Text: "$@", Open: true, Taint: args.taint()}
	if len(args) == 1 {
		all = args[0]
	}
	a.set("@", all)
}

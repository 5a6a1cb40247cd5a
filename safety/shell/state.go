package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

const (
	maxDirs      = 4
	maxDirBytes  = 512
	maxVariables = 256
)

// analyser follows a line as bash would, along every branch.
type analyser struct {
	env      Env
	commands []*Command

	// state is the state if every command so far has succeeded.
	// earlyExit is the join of the states at each break, continue or return.
	state, earlyExit *state
	stdin            Word
	stdout           *stream
	wrapper          *Command

	// files holds the content that the line has put in files, by path.
	files map[string]Word
	// written holds every path that the line has written.
	written map[string]bool
	// aliases holds the line's moves and links.
	aliases []alias
	// folders is true for a path where the line is sure to have made a folder, and false for one
	// that it has removed or is not sure to have made.
	folders map[string]bool

	traps    []trap
	declared []*syntax.Stmt        // the bodies of all functions
	called   map[*syntax.Stmt]bool // the bodies followed so far; true while the call lasts

	budget, depth, globbed, words int
	// branches counts the conditions around the current command, and unrolled the times that the
	// for loops around it repeat it.
	branches, unrolled int
}

// state is what a shell remembers between commands. It is never changed once it is shared.
type state struct {
	// dirs holds the possible working directories, the likeliest first. It is empty if unknown.
	dirs      []string
	variables map[string]variable
	// ended says that the shell has exited, so no later command runs in this state.
	ended bool
}

// variable is a shell variable. A function is stored as one too, with a body, under its name plus "()".
type variable struct {
	value    Word
	exported bool
	body     *syntax.Stmt
}

// join returns what is true in both states. A nil state stands for a branch that cannot be reached.
func join(x, y *state) *state {
	switch {
	case y == nil || x == y:
		return x
	case x == nil:
		return y
	case y.ended:
		return x
	case x.ended:
		return y
	}
	joined := &state{
		dirs:      unique(slices.Concat(x.dirs, y.dirs)),
		variables: make(map[string]variable, len(x.variables)),
	}
	if len(x.dirs) == 0 || len(y.dirs) == 0 || len(joined.dirs) > maxDirs {
		joined.dirs = nil
	}
	for _, side := range []*state{x, y} {
		for name, v := range side.variables {
			if one, other := x.variables[name], y.variables[name]; one != other {
				taint := one.value.Taint | other.value.Taint
				v = variable{value: unknownVariable(name, taint), exported: one.exported || other.exported}
			}
			joined.variables[name] = v
		}
	}
	return joined
}

// unique drops repeats from a short list, and keeps its order.
func unique(dirs []string) (kept []string) {
	for _, dir := range dirs {
		if !slices.Contains(kept, dir) {
			kept = append(kept, dir)
		}
	}
	return kept
}

func (s *state) equal(other *state) bool {
	if s == other {
		return true
	}
	return slices.Equal(s.dirs, other.dirs) && maps.Equal(s.variables, other.variables)
}

func (a *analyser) store(name string, v variable) {
	if len(a.state.variables) >= maxVariables {
		if _, known := a.state.variables[name]; !known {
			a.addUnknown("it sets too many variables to follow")
			return
		}
	}
	a.spend(len(a.state.variables))
	next := *a.state
	next.variables = make(map[string]variable, len(a.state.variables)+1)
	maps.Copy(next.variables, a.state.variables)
	next.variables[name] = v
	a.state = &next
}

func (a *analyser) set(name string, value Word) {
	a.store(name, variable{value: value, exported: a.state.variables[name].exported})
}

func (a *analyser) setDirs(dirs []string) {
	next := *a.state
	next.dirs = dirs
	a.state = &next
}

// lookup returns a variable's value. A variable that the line does not set is unknown, not empty,
// because a sourced file or the CI job may set it.
func (a *analyser) lookup(name string) Word {
	if v, ok := a.state.variables[name]; ok {
		return v.value
	}
	switch {
	case name == "!":
		return Word{Text: LastJobPlaceholder}
	case In("? $ # RANDOM SECONDS LINENO UID EUID PPID BASHPID EPOCHSECONDS PIPESTATUS", name):
		return Word{Text: ScalarPlaceholder}
	case name == "PWD":
		return a.workingDir()
	case name == "TMPDIR":
		return Word{Text: a.env.Temp}
	case isSecret(name):
		return unknownVariable(name, SecretVariable)
	}
	if value, ok := a.env.Variables[name]; ok && name != "_" && name != "OLDPWD" {
		return Word{Text: value}
	}
	isInstallPath := In("GOPATH GOROOT GOMODCACHE VIRTUAL_ENV CONDA_PREFIX JAVA_HOME", name)
	return Word{Text: "$" + name, Dynamic: true, InstallPath: isInstallPath}
}

func (a *analyser) workingDir() Word {
	if len(a.state.dirs) != 1 {
		return Word{Text: "$PWD", Dynamic: true}
	}
	return Word{Text: a.state.dirs[0]}
}

func (a *analyser) exported() []string {
	var words []string
	for name, v := range a.state.variables {
		if v.exported {
			a.spend(len(name) + len(v.value.Text))
			words = append(words, name+"="+v.value.Text)
		}
	}
	return words
}

// subshell runs f and forgets what it did to the state.
func (a *analyser) subshell(f func()) {
	saved, earlyExit := a.state, a.earlyExit
	a.nested(f)
	a.state, a.earlyExit = saved, earlyExit
}

// newShell runs f in a new process, which sees only exported variables.
func (a *analyser) newShell(f func()) {
	saved, earlyExit := a.state, a.earlyExit
	next := &state{dirs: a.state.dirs, variables: map[string]variable{}}
	for name, v := range a.state.variables {
		_, inherited := a.env.Variables[name]
		if v.exported || inherited {
			next.variables[name] = v
		} else if !strings.HasSuffix(name, "()") {
			next.variables[name] = variable{value: unknownVariable(name, v.value.Taint)}
		}
	}
	a.state = next
	f()
	a.state, a.earlyExit = saved, earlyExit
}

// addPseudoCommand adds a Command for something that is not a program, such as an assignment.
func (a *analyser) addPseudoCommand(text string) *Command {
	a.spend(stepCost)
	a.countWords(1)
	c := &Command{Program: text, FullyModelled: true}
	a.commands = append(a.commands, c)
	return c
}

// addUnknown records that part of the line cannot be worked out, as a command with one Unknown effect.
func (a *analyser) addUnknown(why string) { a.addPseudoCommand("").add(Unknown, why) }

// isSecret reports whether the variable is named like a secret, or like a URL that usually holds a password.
func isSecret(variable string) bool {
	const urls = "*DATABASE_URL *DB_URL *REDIS_URL MONGO*_URI MONGO*_URL *REPOSITORY_URL"
	return secrets.IsSecretName(variable) || In(urls, variable)
}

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

	// now is the state if all so far has succeeded, and left joins those at a break or return.
	now, left *state
	stdin     Word
	stdout    *stream
	wrapper   *Command

	// files holds what the line has put in files, touched every path that it has written, and
	// aliases the places where it has moved or linked something else.
	files   map[string]Word
	touched map[string]bool
	aliases []alias
	// folders tells the paths that the line has made folders from those that it has removed.
	folders map[string]bool

	traps    []trap
	declared []*syntax.Stmt
	called   map[*syntax.Stmt]bool // true while the call lasts

	budget, depth, globbed, words int
	// branches counts the conditions around the current command, and unrolled the copies made of it.
	branches, unrolled int
}

// state is what a shell remembers between commands. It is never changed once it is shared.
type state struct {
	// dirs holds the possible working directories, the likeliest first. It is empty if unknown.
	dirs      []string
	variables map[string]variable
	// ended marks a state that no later command can be in.
	ended bool
}

// variable also stands for a function, under its name and "()".
type variable struct {
	value    Word
	exported bool
	body     *syntax.Stmt
}

// join returns what is true in both states. A nil one is impossible.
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
	if len(a.now.variables) >= maxVariables {
		if _, known := a.now.variables[name]; !known {
			a.doubt("it sets too many variables to follow")
			return
		}
	}
	a.spend(len(a.now.variables))
	next := *a.now
	next.variables = make(map[string]variable, len(a.now.variables)+1)
	maps.Copy(next.variables, a.now.variables)
	next.variables[name] = v
	a.now = &next
}

func (a *analyser) set(name string, value Word) {
	a.store(name, variable{value: value, exported: a.now.variables[name].exported})
}

func (a *analyser) setDirs(dirs []string) {
	next := *a.now
	next.dirs = dirs
	a.now = &next
}

// lookup returns a variable's value. One that nothing is seen to set is unknown, not empty: a
// sourced file or the job may set it.
func (a *analyser) lookup(name string) Word {
	if v, ok := a.now.variables[name]; ok {
		return v.value
	}
	switch {
	case name == "!":
		return Word{Text: LastJob}
	case In("? $ # RANDOM SECONDS LINENO UID EUID PPID BASHPID EPOCHSECONDS PIPESTATUS", name):
		return Word{Text: Token}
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
	return Word{Text: "$" + name, Open: true, Located: isInstallPath}
}

func (a *analyser) workingDir() Word {
	if len(a.now.dirs) != 1 {
		return Word{Text: "$PWD", Open: true}
	}
	return Word{Text: a.now.dirs[0]}
}

func (a *analyser) exported() []string {
	var words []string
	for name, v := range a.now.variables {
		if v.exported {
			a.spend(len(name) + len(v.value.Text))
			words = append(words, name+"="+v.value.Text)
		}
	}
	return words
}

// subshell runs f and forgets what it did to the state.
func (a *analyser) subshell(f func()) {
	now, left := a.now, a.left
	a.nested(f)
	a.now, a.left = now, left
}

// newShell runs f in a new process, which sees only exported variables.
func (a *analyser) newShell(f func()) {
	now, left := a.now, a.left
	next := &state{dirs: a.now.dirs, variables: map[string]variable{}}
	for name, v := range a.now.variables {
		_, inherited := a.env.Variables[name]
		if v.exported || inherited {
			next.variables[name] = v
		} else if !strings.HasSuffix(name, "()") {
			next.variables[name] = variable{value: unknownVariable(name, v.value.Taint)}
		}
	}
	a.now = next
	f()
	a.now, a.left = now, left
}

// step adds a command that is no program.
func (a *analyser) step(text string) *Command {
	a.spend(stepCost)
	a.count(1)
	c := &Command{Program: text, Modelled: true}
	a.commands = append(a.commands, c)
	return c
}

func (a *analyser) doubt(why string) { a.step("").add(Unknown, why) }

// isSecret reports whether the variable is named like a secret, or like a URL that usually holds a password.
func isSecret(variable string) bool {
	const urls = "*DATABASE_URL *DB_URL *REDIS_URL MONGO*_URI MONGO*_URL *REPOSITORY_URL"
	return secrets.IsSecretName(variable) || In(urls, variable)
}

package shell

import (
	"os"
	"path/filepath"
	"strings"
)

// pushedDir is the variable that holds the top of pushd's stack. No real variable can have this name.
const pushedDir = "pushd top"

// shellOnlyBuiltins are the builtins that change the shell, and so have no program of the same name.
const shellOnlyBuiltins = "cd pushd popd read mapfile readarray unset set shift exit break continue return eval " +
	"source . trap command builtin"

func builtins() []family {
	return []family{
		{": true false sleep umask ulimit times dirs sync clear deactivate", func(_ *analyser, c *Command) {
			c.output = Word{}
		}},
		{"cd pushd popd", (*analyser).changeDir},
		{"echo", (*analyser).echo},
		{"printf", (*analyser).printf},
		{"test [", (*analyser).test},
		{"read mapfile readarray", (*analyser).readInput},
		{"unset", (*analyser).unset},
		{"set", (*analyser).setOptions},
		{"shift", func(a *analyser, _ *Command) { a.setArguments(nil) }},
		{"shopt", func(_ *analyser, c *Command) {
			if !c.Args.allIn("-s -u -q nullglob failglob inherit_errexit") {
				c.add(Unknown, "it changes how bash reads commands")
			}
		}},
		{"hash wait jobs", func(_ *analyser, c *Command) {
			c.FullyModelled = c.Args.Parse("").HasOnly("-r -n -l") && !c.Args.MayHideOption()
		}},
		{"exit", func(a *analyser, c *Command) {
			if c.output = (Word{}); c.Wrapper == nil && c.Program == "exit" && len(c.Args) < 2 {
				a.state = &state{dirs: a.state.dirs, variables: a.state.variables, ended: true}
			}
		}},
		{"break continue return", func(a *analyser, c *Command) {
			a.earlyExit, c.output = join(a.earlyExit, a.state), Word{}
		}},
		{"eval", func(a *analyser, c *Command) { a.evalCode(c, c.Args.ParseLeading("").Operands.Joined()) }},
		{"source .", (*analyser).source},
		{"trap", (*analyser).trap},
		{"alias", func(a *analyser, c *Command) {
			for _, word := range c.Args {
				_, value, _ := strings.Cut(word.Text, "=")
				a.subshell(func() { a.evalCode(c, word.withText(value)) })
				c.add(Unknown, "it defines an alias")
			}
		}},
		{"printenv", (*analyser).printenv},
	}
}

func (a *analyser) changeDir(c *Command) {
	c.output = Word{}
	operands := c.Args.Parse("").Operands
	target := operands.At(0)
	switch {
	case c.Name == "popd":
		target = a.lookup(pushedDir)
		a.set(pushedDir, unknownWord(0))
	case len(operands) == 0:
		target = a.lookup("HOME")
	case target.Text == "-":
		target = a.lookup("OLDPWD")
	}
	here := unknownWord(0)
	if len(a.state.dirs) == 1 {
		here = a.workingDir()
	}
	a.set("OLDPWD", here)
	if c.Name == "pushd" {
		a.set(pushedDir, here)
	}
	if _, assigned := a.state.variables["PWD"]; assigned {
		a.set("PWD", unknownWord(0))
	}
	rotatesStack := c.Name != "cd" && c.Args.Has("-* +*")
	swapsStack := c.Name == "pushd" && len(operands) == 0
	if len(operands) > 1 || rotatesStack || swapsStack {
		target = unknownWord(0)
	}
	a.chdir(target)
}

// chdir changes the working directory.
func (a *analyser) chdir(dir Word) {
	var dirs []string
	switch {
	case dir.InstallPath:
		dirs = []string{"/usr/lib/" + dir.Text}
	case dir.Exact():
		dirs = a.resolve(dir)
		// After a symbolic link, bash's cd takes .. to drop the link's name, while the kernel goes to
		// the parent of its target. Keep both results.
		for i := range dirs {
			named := filepath.Clean(dir.Text)
			if !filepath.IsAbs(named) {
				named = filepath.Join(a.state.dirs[i], named)
			}
			dirs = append(dirs, named)
		}
		dirs = unique(dirs)
	}
	tooLong := len(dirs) > 0 && len(dirs[0]) > maxDirBytes
	if len(dirs) > maxDirs || tooLong {
		dirs = nil
	}
	a.setDirs(dirs)
}

// cdSucceeded reports whether the cd just made is sure to have worked.
func (a *analyser) cdSucceeded() bool {
	if len(a.state.dirs) != 1 {
		return false
	}
	dir := a.state.dirs[0]
	for place := dir; place != "/"; place = filepath.Dir(place) {
		exists, changed := a.folders[place]
		if changed && !exists {
			return false
		}
		if changed && place == dir {
			return true
		}
	}
	info, err := os.Stat(dir)
	return err == nil && info.IsDir()
}

func (a *analyser) test(c *Command) {
	c.output = Word{}
	for i, word := range c.Args {
		if word.Text == "-v" {
			a.checkVariableName(c.Args.At(i + 1))
		}
	}
}

func (a *analyser) readInput(c *Command) {
	c.output = Word{}
	o := c.Args.Parse("-a -d -i -n -N -p -t -u -O -s -c -C")
	if o.Has("-C -s") {
		c.add(Unknown, "it reads input in a way that is not followed")
	}
	names := append(o.Values("-a"), o.Operands...)
	for _, name := range append(names, Word{Text: "REPLY"}) {
		value := unknownVariable(name.Text, a.stdin.Taint)
		if len(names) == 1 && c.Name == "read" && o.HasOnly("-r -d") {
			value.Search = a.stdin.Search
		}
		if a.checkVariableName(name) {
			a.assignValue(name.Text, value, false)
		}
	}
}

func (a *analyser) unset(c *Command) {
	c.output = Word{}
	o := c.Args.Parse("")
	for _, name := range o.Operands {
		if _, declared := a.state.variables[name.Text+"()"]; declared {
			a.store(name.Text+"()", variable{})
		}
		if !o.Has("-f") {
			a.unsetVariable(c, name)
		}
	}
}

func (a *analyser) unsetVariable(c *Command, name Word) {
	if In(behaviourVariables, strings.ToUpper(name.Text)) {
		c.add(Unknown, name.Text+" changes what programs run, check or trust")
	}
	if a.checkVariableName(name) {
		a.set(name.Text, unknownVariable(name.Text, 0))
	}
}

func (a *analyser) setOptions(c *Command) {
	const harmless = "pipefail errexit nounset xtrace verbose noclobber allexport errtrace"
	c.output = Word{}
	if len(c.Args) == 0 {
		revealEnvironment(c)
	}
	for i, word := range c.Args {
		switch {
		case word.Text == "--":
			a.setArguments(c.Args[i+1:])
			return
		case In(harmless, word.Text) && strings.HasSuffix(c.Args.At(i-1).Text, "o"):
		case !In("-* +*", word.Text) || strings.Trim(word.Text, "-+euxvoaCEm") != "":
			c.add(Unknown, "it changes how bash reads commands")
		}
	}
}

// trap follows the handler in the state where it is set; runDeferred does so again in the last one.
func (a *analyser) trap(c *Command) {
	operands := c.Args.ParseLeading("").Operands
	if handler := operands.At(0); len(operands) > 1 && handler.Text != "-" {
		a.traps = append(a.traps, trap{c, handler})
		if !operands[1:].allIn("EXIT 0 INT TERM HUP SIGINT SIGTERM") {
			c.add(Unknown, "it sets a trap that runs between commands")
		}
		a.subshell(func() { a.evalCode(c, handler) })
	}
}

type trap struct {
	command *Command
	handler Word
}

func (a *analyser) printenv(c *Command) {
	names := c.Args.Parse("").Operands
	if len(names) == 0 {
		revealEnvironment(c)
	}
	for _, name := range names {
		if !name.Exact() || isSecret(name.Text) {
			c.add(Reveal, "$"+name.Text)
			c.Taint |= SecretVariable
		}
	}
}

func revealEnvironment(c *Command) {
	c.add(Reveal, "the environment")
	c.output = unknownWord(SecretFile)
}

// setFolder records whether there is now a folder at path. One made under a condition does not count.
func (a *analyser) setFolder(path string, exists bool) {
	if a.folders == nil {
		a.folders = map[string]bool{}
	}
	a.folders[path] = exists && a.branches == 0
}

package shell

import (
	"path/filepath"
	"slices"
	"strings"
)

// ActivationScripts lists, for In, the scripts that users source to set up a toolchain.
const ActivationScripts = "*/bin/activate */profile.d/conda.sh */.cargo/env */nvm.sh"

const shells = "sh bash dash ash zsh ksh mksh"

// evalCode follows shell text that the command c evaluates.
func (a *analyser) evalCode(c *Command, code Word) {
	c.BuildsCommands = true
	if code.Dynamic {
		c.addDynamicCode("shell", code)
	}
	// Follow the known parts even so, since they may be enough to deny the command.
	a.withWrapper(c, func() { a.script(strings.NewReplacer("$(…)", "$unknown", "${…}", "").Replace(code.Text)) })
}

// addDynamicCode adds an Eval effect for code that is not all known. The effect has the code's taint only
// if the code starts with an unknown part.
func (c *Command) addDynamicCode(language string, code Word) {
	var taint Taint
	if strings.HasPrefix(strings.TrimSpace(code.Text), "$") {
		taint = code.Taint
	}
	c.addEval("it runs "+language+" code that is made at run time", taint)
}

// evalInChild is like evalCode, for text that c runs in a new shell.
func (a *analyser) evalInChild(c *Command, code Word) {
	a.newShell(func() { a.evalCode(c, code) })
}

func (a *analyser) shell(c *Command) {
	args := slices.Clone(c.Args)
	for i := 0; i < len(args) && In("-* +*", args[i].Text); i++ {
		args[i].Text = "-" + args[i].Text[1:]
	}
	o := args.ParseLeading("-o -O --rcfile --init-file")
	const known = "-c -e -u -x -v -l -s -n -o -E --login --noprofile --norc --version --help"
	if !o.HasOnly(known) || args.before(o.Operands).MayHideOption() {
		c.add(Unknown, c.Name+" has an option that changes how it reads commands")
	}
	if !In("sh bash dash ash", c.Name) {
		c.add(Run, "code for "+c.Name+", whose syntax goes beyond bash's")
	}
	switch script := o.Operands.At(0); {
	case o.Has("-c"):
		a.newShell(func() {
			a.setArguments(o.Operands.From(2))
			if len(o.Operands) > 1 {
				a.set("0", o.Operands[1])
			}
			a.evalCode(c, script)
		})
	case o.Has("--version --help") && len(c.Args) == 1:
	case o.Has("-n") && o.HasOnly("-n") && c.Args[0].Text == "-n":
		a.read(c, o.Operands...)
	case o.Has("-s") || len(o.Operands) == 0 || script.Text == "-":
		a.fromStdin(func(code Word) { a.evalInChild(c, code) })
	default:
		a.runScript(c, o.Operands, "sh")
	}
}

// fromStdin passes standard input to run as code. What that code itself reads from standard input is unknown.
func (a *analyser) fromStdin(run func(code Word)) {
	code := a.stdin
	if code == (Word{}) {
		code = unknownWord(0) // an earlier exec may have opened it
	}
	stdin := a.stdin
	a.stdin = unknownWord(code.Taint)
	run(code)
	a.stdin = stdin
}

func (a *analyser) source(c *Command) {
	c.output = Word{}
	name := c.Args.At(0)
	content, known := a.content(name)
	a.addEffect(c, Effect{Kind: Run}, name)
	if !known && In(ActivationScripts, name.Text) {
		return
	}
	a.addEffect(c, Effect{Kind: Read}, name)
	if known {
		a.evalCode(c, content)
		return
	}
	// The file may set any variable.
	for variable, v := range a.state.variables {
		if v.body == nil {
			a.set(variable, unknownVariable(variable, v.value.Taint))
		}
	}
}

// runScript adds a command for the script that an interpreter runs, so python manage.py also gives manage.py.
func (a *analyser) runScript(c *Command, words Args, language string) {
	name := words[0]
	script := &Command{
		Name: strings.ToLower(filepath.Base(name.Text)), Program: name.Text, Args: words[1:], Exported: c.Exported,
		Dir: c.Dir, Stdin: c.Stdin, Taint: c.Taint, Wrapper: c, IsScript: true, Language: language,
	}
	a.commands = append(a.commands, script)
	a.runFile(script, name, language)
	a.unmodelled(script)
	c.Taint |= script.Taint
}

// runFile adds the effects of executing a file. If language is empty, the file's #! line decides it.
func (a *analyser) runFile(c *Command, name Word, language string) {
	content, known := a.content(name)
	switch {
	case name.Dynamic && !name.InstallPath, strings.Contains(name.Text, "://"):
		taint := name.Taint
		if strings.Contains(name.Text, "://") {
			taint |= Downloaded
		}
		c.addEval("the script "+name.Text+" is chosen at run time", taint)
	case isStream(name.Text) && !known:
		c.add(Eval, "it runs code from "+name.Text)
	default:
		a.addEffect(c, Effect{Kind: Run, Taint: content.Taint | a.archiveTaint(name)}, name)
	}
	if !known {
		return
	}
	if language == "" {
		language = LanguageOf(content.Text)
	}
	if language != "sh" {
		a.inline(c, language, content)
		return
	}
	a.newShell(func() {
		a.setArguments(c.Args)
		stdin := a.stdin
		a.stdin = unknownWord(stdin.Taint)
		a.evalCode(c, content)
		a.stdin = stdin
	})
}

// LanguageOf returns the interpreter that a script's first line names. Any shell, or none, is "sh".
func LanguageOf(script string) string {
	line, _, _ := strings.Cut(script, "\n")
	line, named := strings.CutPrefix(line, "#!")
	for word := range strings.FieldsSeq(line) {
		if name := programName(word); named && name != "env" && name[0] != '-' {
			if In(shells, name) {
				break
			}
			return name
		}
	}
	return "sh"
}

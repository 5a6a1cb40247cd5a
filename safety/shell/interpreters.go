package shell

import (
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

func interpreters() []family {
	return []family{
		{shells, (*analyser).shell},
		{"python", (*analyser).python},
		{"node tsx ts-node vite-node", interpreter("-e -p --eval --print",
			"-r --require --import --loader --experimental-loader --input-type -P --project --env-file")},
		{"ruby", interpreter("-e", "-I -r -C -E")},
		{"perl", interpreter("-e -E", "-I -M -m")},
		{"php", interpreter("-r", "-d -c -S -t")},
		{"lua luajit rscript julia elixir groovy", interpreter("-e --eval", "-l")},
		{"fish csh tcsh pwsh powershell osascript expect tclsh", incomplete(interpreter("-c -e -Command", ""))},
		{"bun deno", (*analyser).jsRuntime},
	}
}

func (a *analyser) python(c *Command) {
	const valued, longest = "-c -m -W -X", 16
	// Python's own options end with the value of -c or -m.
	for end := 1; end <= min(len(c.Args), longest); end++ {
		o := c.Args[:end].ParseLeading(valued)
		if code := o.Values("-c"); len(code) > 0 {
			a.inline(c, "python", code[0])
			a.inlineOperands(c, Options{Operands: c.Args[end:]})
			return
		}
		if module := o.Values("-m"); len(module) > 0 {
			c.add(Run, "the module "+module[0].Text)
			a.pythonModule(c, module[0], c.Args[end:])
			return
		}
	}
	interpreter("-c -m", valued)(a, c)
	c.FullyModelled = c.FullyModelled && !c.Args.ParseLeading(valued).Has("-m -i")
}

// pythonModule runs python -m NAME as the program NAME, or as the project's file if there is one.
func (a *analyser) pythonModule(c *Command, module Word, args Args) {
	o := args.ParseLeading("-s --sort")
	if In("cProfile profile", module.Text) && len(o.Operands) > 0 && o.HasOnly("-s --sort") {
		a.runScript(c, o.Operands, "python")
		return
	}
	top, _, _ := strings.Cut(module.Text, ".")
	for _, local := range []string{top, top + ".py", "src/" + top} {
		paths := a.resolve(module.withText(local))
		if len(paths) == 0 || top == "" || In("pip build venv coverage", top) {
			continue
		}
		if a.written[paths[0]] || host.Exists(paths[0]) {
			folder := strings.TrimSuffix(strings.TrimSuffix(local, ".py"), top)
			file := folder + strings.ReplaceAll(module.Text, ".", "/") + ".py"
			a.runScript(c, append(Args{module.withText(file)}, args...), "python")
			return
		}
	}
	if modelOf(module.Text) != nil && !In("uv poetry pipenv pdm hatch pipx", module.Text) {
		c.FullyModelled = false
	}
	a.spawn(c, append(Args{module}, args...))
}

// interpreter models a program that runs code from an option, a file or its input.
func interpreter(codeOptions, valued string) model {
	return func(a *analyser, c *Command) {
		o := c.Args.ParseLeading(codeOptions + " " + valued)
		code := o.Values(codeOptions)
		// In node -p -e CODE and node -pe CODE, the parser takes the e for the value of -p.
		printsAndEvaluates := In("-e --eval", code.At(0).Text) || c.Args.At(0).Text == "-pe"
		if c.Name == "node" && printsAndEvaluates {
			code = o.Operands.first()
		}
		for _, loaded := range o.Values("-r -M -m --require --import --loader --experimental-loader") {
			a.inline(c, c.Name, loaded)
		}
		a.read(c, o.Values("--env-file")...)
		switch script := o.Operands.At(0); {
		case len(code) > 0:
			a.inline(c, c.Name, code.Joined())
			a.inlineOperands(c, o)
		case len(c.Args) == 1 && In("--version -V -v --help -h -VV", c.Args[0].Text):
		case onlyChecksOrTests(c, o):
			c.add(Run, "the project's code")
			a.read(c, o.Operands...)
		case o.Has("-S --run"):
			c.FullyModelled = false
		case len(o.Operands) == 0 || script.Text == "-":
			a.fromStdin(func(code Word) { a.inline(c, c.Name, code) })
			a.inlineOperands(c, o)
		default:
			a.runScript(c, o.Operands, c.Name)
			if o.Has("-i") {
				a.addEffect(c, Effect{Kind: Write}, o.Operands[1:]...)
			}
		}
	}
}

// onlyChecksOrTests reports whether the interpreter is told to check the syntax of its operands or run them as tests.
func onlyChecksOrTests(c *Command, o Options) bool {
	if c.Name == "node" && o.Has("-l") {
		return false
	}
	return o.Has("--test --check -l -c")
}

// inlineOperands adds the effects on the files that are passed to inline code.
func (a *analyser) inlineOperands(c *Command, o Options) {
	if o.Has("-i") && In("perl ruby", c.Name) {
		a.addEffect(c, Effect{Kind: Write}, o.Operands...)
		return
	}
	for _, word := range o.Operands {
		a.addEffectIfPath(c, Effect{Kind: Read}, word)
	}
}

// jsRuntime models bun and deno, which are interpreters, launchers and package managers in one.
func (a *analyser) jsRuntime(c *Command) {
	o := c.Args.ParseLeading("-e -p --eval --print --cwd")
	verb, rest := o.Operands.At(0).Text, o.Operands
	if verb == "run" {
		rest = rest[1:].ParseLeading("--cwd").Operands
	}
	switch target := rest.At(0).Text; {
	case o.Has("-e -p --eval --print"):
		a.inline(c, "node", o.Values("-e -p --eval --print").Joined())
	case verb == "eval":
		a.inline(c, "node", rest[1:].Joined())
	case verb == "x":
		a.launch(c, rest[1:])
	case verb == "exec":
		a.evalInChild(c, rest[1:].Joined())
	case target == "-":
		a.fromStdin(func(code Word) { a.inline(c, "node", code) })
	case In("npm:* jsr:*", target):
		c.add(Unknown, "it runs the package "+target+", which is not known")
	case In("*.ts *.js *.tsx *.jsx *.mjs *.cjs *.mts http://* https://*", target):
		a.runScript(c, rest, "node")
	default:
		a.unmodelled(c)
	}
}

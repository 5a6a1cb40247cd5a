package shell

import (
	"slices"
	"strings"
)

// The options of launchers that the model knows. Any other gives an Unknown effect.
const (
	launcherDirOptions   = "-C --cwd --dir --directory --project --prefix"
	launcherValueOptions = launcherDirOptions + " -n --name -p --package --python --with --with-requirements " +
		"--with-editable --from --extra --group --only-group -e --environment -w --workspace -F --filter -c --call " +
		"--root-prefix --spec"
	launcherPlainOptions = "-r -y -q -s -v -m --yes --no --no-* --quiet --silent --verbose --offline --frozen " +
		"--locked --dev --all-* --isolated --active --bun --module --recursive --workspaces --live-stream --script"
)

// launchers run another program inside a project's or a toolchain's environment.
func launchers() []family {
	return []family{
		{"npx pnpx bunx uvx corepack", launcher("")},
		{"npm", launcher("exec x")},
		{"pnpm yarn", launcher("exec dlx")},
		{"uv poetry pipenv pdm hatch rye pipx conda mamba micromamba", launcher("run")},
		{"bundle bundler composer rbenv pyenv asdf opam", launcher("exec")},
		{"mise", func(a *analyser, c *Command) {
			dashes := slices.IndexFunc(c.Args, func(w Word) bool { return w.Text == "--" })
			if dashes > 0 && In("exec x", c.Args[0].Text) {
				a.launch(c, c.Args[dashes:])
			} else {
				a.unmodelled(c)
			}
		}},
	}
}

// launcher models a tool that runs a program when its subcommand is one of verbs, or always if verbs is empty.
func launcher(verbs string) model {
	return func(a *analyser, c *Command) {
		operands := c.Args.ParseLeading(launcherValueOptions).Operands
		switch at := len(c.Args) - len(operands); {
		case verbs == "":
			a.launch(c, c.Args)
		case In("hatch pdm pipenv rye", c.Name) && isTaskName(operands.At(1).Text):
			a.unmodelled(c)
		case In("pnpm yarn", c.Name) && In("node tsx ts-node rimraf cross-env prisma drizzle-kit", operands.At(0).Text):
			a.launch(c, c.Args)
		case In(verbs, operands.At(0).Text):
			a.launch(c, slices.Concat(c.Args[:at], operands[1:]))
		case c.Name == "uv" && operands.At(0).Text == "tool" && operands.At(1).Text == "run":
			a.launch(c, operands[2:])
		default:
			a.unmodelled(c)
		}
	}
}

func (a *analyser) launch(c *Command, args Args) {
	o := args.ParseLeading(launcherValueOptions)
	words := slices.Clone(o.Operands)
	if len(words) == 0 && !o.Has("-c --call") {
		a.unmodelled(c)
		return
	}
	c.add(Run, "the project's environment")
	namesNodePackage := o.Has("-p --package") && In("npx pnpx bunx npm pnpm yarn", c.Name)
	namesPackage := o.Has("--from --spec") || namesNodePackage
	checkOptions(c, o, launcherValueOptions+" "+launcherPlainOptions)
	if own := args.before(words); namesPackage || own.MayHideOption() || strings.Contains(own.Joined().Text, "://") {
		c.add(Unknown, c.Name+" is told where to get the program")
	}
	for _, code := range o.Values("-c --call") {
		a.evalInChild(c, code)
	}
	if len(words) == 0 {
		return
	}
	words[0] = a.packageProgram(c, words[0])
	if strings.HasSuffix(words[0].Text, ".py") || words[0].Text == "-" || o.Has("-m --module") {
		words = slices.Insert(words, 0, Word{Text: "python"})
		if o.Has("-m --module") {
			words = slices.Insert(words, 1, Word{Text: "-m"})
		}
	}
	saved := a.state
	for _, dir := range o.Values("-C --cwd --dir --directory") {
		a.chdir(dir)
	}
	a.wrap(c, words)
	a.state = saved
}

// packageProgram returns the program that a package such as typescript@5 provides.
func (a *analyser) packageProgram(c *Command, spec Word) Word {
	name, version := spec.Text, ""
	if at := strings.LastIndexByte(name, '@'); at > 0 {
		name, version = name[:at], name[at+1:]
	}
	if strings.ContainsAny(version, ":/") || strings.Contains(name, ":") {
		c.add(Unknown, "it runs the package "+spec.Text+" from outside the registry")
	}
	switch {
	case In("@biomejs/biome @angular/cli @playwright/test", name):
		programs := strings.NewReplacer("@biomejs/", "", "@angular/cli", "ng", "@playwright/test", "playwright")
		name = programs.Replace(name)
	case name == "typescript":
		name = "tsc"
	case In("aws-cdk firebase-tools netlify-cli eas-cli", name):
		name = strings.NewReplacer("aws-", "", "-tools", "", "-cli", "").Replace(name)
	case In("npx pnpx bunx", c.Name) && strings.Contains(name, "/") && !In("./* /* ../* node_modules/*", name):
		c.add(Unknown, "it runs the package "+spec.Text+", which is not known")
	}
	return spec.withText(name)
}

// isTaskName reports whether the word looks like a task in the project's settings, not a program.
func isTaskName(word string) bool {
	hasNamespace := strings.Contains(word, ":") && !strings.Contains(word, "/") // such as test:unit
	return In("lint format fmt typecheck check build cov tests", word) || hasNamespace
}

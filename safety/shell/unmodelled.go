package shell

import (
	"slices"
	"strings"
)

// Options by which tools of any kind name what they write.
const (
	outputOptions = "-o --out --output --outfile --out-file --output-file --outdir --outDir --out-dir --output-dir " +
		"--target-dir --prefix --target --root --install-dir --dest --destination --junitxml --junit-xml " +
		"--log-file -coverprofile -cpuprofile -memprofile DESTDIR PREFIX"
	rewriteOptions = "-w --write --fix -i --in-place --inplace --apply --autocorrect --replace fmt format"
	rewriters      = "black isort rustfmt autopep8 yapf autoflake pyupgrade dos2unix unix2dos strip venv virtualenv"
)

// unmodelled guesses the effects of a program that has no model from its arguments.
func (a *analyser) unmodelled(c *Command) {
	c.FullyModelled = false
	operand := Effect{Kind: Read}
	if c.Args.Has(rewriteOptions) || In(rewriters, c.Name) {
		operand.Kind = Write
	}
	for i, word := range c.Args {
		name, value, attached := strings.Cut(word.Text, "=")
		switch {
		case attached && clearsFolder(c, name):
			a.addEffect(c, Effect{Kind: Delete, Recursive: true}, word.withText(value))
		case clearsFolder(c, c.Args.At(i-1).Text):
			a.addEffect(c, Effect{Kind: Delete, Recursive: true}, word)
		case attached && In("--*-report", name) && strings.Contains(value, ":/"): // html:/folder
			a.addEffect(c, Effect{Kind: Write}, word.withText(value[strings.Index(value, ":")+1:]))
		case In("-o/* -o../*", word.Text):
			a.addEffect(c, Effect{Kind: Write}, word.withText(word.Text[2:]))
		case attached && In(outputOptions, name):
			a.addEffect(c, Effect{Kind: Write}, word.withText(value))
		case In(outputOptions, c.Args.At(i-1).Text):
			a.addEffect(c, Effect{Kind: Write}, word)
		case attached:
			a.addEffectIfPath(c, Effect{Kind: Read}, word.withText(strings.TrimPrefix(value, "@")))
		case !strings.HasPrefix(word.Text, "-"):
			// A formatter run on the whole checkout is not a write to the whole tree. If it changes a
			// protected path, the tripwire in package repo puts that back.
			operand.Recursive = operand.Kind == Write && a.isDir(word) && a.resolve(word)[0] != a.env.Root
			a.addEffectIfPath(c, operand, word)
		}
	}
	if In("pre-commit:*install lefthook:*install overcommit:--*install husky:*", c.Name+":"+c.Args.At(0).Text) {
		hooks := Args{{Text: a.env.Root + "/.git/hooks"}, {Text: a.env.Root + "/.git/config"}, {Text: ".husky"}}
		a.addEffect(c, Effect{Kind: Write, Recursive: true}, hooks...)
	}
	a.analyseBuildInputs(c)
	a.predictOutput(c)
}

// clearsFolder reports whether the option names a folder that the tool clears.
func clearsFolder(c *Command, option string) bool {
	if option == "--basetemp" {
		return true
	}
	leading := c.Args[:min(len(c.Args), maxLeading)]
	return In("--target-dir --outDir --out-dir", option) && leading.Has("clean --clean --emptyOutDir")
}

// maxLeading bounds the arguments that clearsFolder searches, since it is called for each argument.
const maxLeading = 16

// analyseBuildInputs analyses the source files and recipes that the line writes and then has a build tool run.
func (a *analyser) analyseBuildInputs(c *Command) {
	goWithoutRun := c.Name == "go" && c.Args.At(0).Text != "run"
	if !In("make just task go java rustc gcc g++ cc clang dotnet", c.Name) || goWithoutRun {
		return
	}
	for _, name := range append(slices.Clone(c.Args), Word{Text: "Makefile"}, Word{Text: "justfile"}) {
		switch content, known := a.content(name); {
		case !known || content == Word{}:
		case In("make just task", c.Name):
			c.add(Unknown, "it runs recipes that the line itself writes")
		default:
			a.inline(c, c.Name, content)
		}
	}
}

// addEffectIfPath is like addEffect, for a word that may not be a path at all.
func (a *analyser) addEffectIfPath(c *Command, effect Effect, word Word) {
	if word.Search != nil || a.looksLikePath(word, effect.Kind) {
		a.addEffect(c, effect, word)
	}
}

// looksLikePath reports whether a word should be treated as a path. A word with no dot or slash
// counts only if the command writes it, or if the line has already written some file.
func (a *analyser) looksLikePath(word Word, kind Kind) bool {
	if word.Dynamic || len(word.Text) >= maxPath {
		return false
	}
	if strings.ContainsAny(word.Text, "\n|") || strings.Contains(word.Text, "://") {
		return false
	}
	return kind == Write || strings.ContainsAny(word.Text, "./") || a.written != nil
}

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

// unmodelled gives the effects that the arguments of any program suggest.
func (a *analyser) unmodelled(c *Command) {
	c.Modelled = false
	operand := Effect{Kind: Read}
	if c.Args.Has(rewriteOptions) || In(rewriters, c.Name) {
		operand.Kind = Write
	}
	for i, word := range c.Args {
		name, value, attached := strings.Cut(word.Text, "=")
		switch {
		case attached && empties(c, name):
			a.touch(c, Effect{Kind: Delete, Tree: true}, word.with(value))
		case empties(c, c.Args.At(i-1).Text):
			a.touch(c, Effect{Kind: Delete, Tree: true}, word)
		case attached && In("--*-report", name) && strings.Contains(value, ":/"): // html:/folder
			a.touch(c, Effect{Kind: Write}, word.with(value[strings.Index(value, ":")+1:]))
		case In("-o/* -o../*", word.Text):
			a.touch(c, Effect{Kind: Write}, word.with(word.Text[2:]))
		case attached && In(outputOptions, name):
			a.touch(c, Effect{Kind: Write}, word.with(value))
		case In(outputOptions, c.Args.At(i-1).Text):
			a.touch(c, Effect{Kind: Write}, word)
		case attached:
			a.mention(c, Effect{Kind: Read}, word.with(strings.TrimPrefix(value, "@")))
		case !strings.HasPrefix(word.Text, "-"):
			// A formatter that is given the whole checkout is left to the tripwire.
			operand.Tree = operand.Kind == Write && a.isDir(word) && a.resolve(word)[0] != a.env.Root
			a.mention(c, operand, word)
		}
	}
	if In("pre-commit:*install lefthook:*install overcommit:--*install husky:*", c.Name+":"+c.Args.At(0).Text) {
		hooks := Args{{Text: a.env.Root + "/.git/hooks"}, {Text: a.env.Root + "/.git/config"}, {Text: ".husky"}}
		a.touch(c, Effect{Kind: Write, Tree: true}, hooks...)
	}
	a.givenCode(c)
	a.predict(c)
}

// empties reports whether the option names a folder that the tool clears.
func empties(c *Command, option string) bool {
	if option == "--basetemp" {
		return true
	}
	leading := c.Args[:min(len(c.Args), maxLeading)]
	return In("--target-dir --outDir --out-dir", option) && leading.Has("clean --clean --emptyOutDir")
}

// maxLeading keeps the search for a tool's mode from growing with its arguments.
const maxLeading = 16

// givenCode looks into the files that the line writes for a build tool to run.
func (a *analyser) givenCode(c *Command) {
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

// mention is touch for a word that need not be a path at all.
func (a *analyser) mention(c *Command, effect Effect, word Word) {
	if word.Search != nil || a.looksLikePath(word, effect.Kind) {
		a.touch(c, effect, word)
	}
}

// looksLikePath reports whether a word is worth resolving. One with no dot or slash is only if the
// command writes it, or if the line has written some file, which may be this one.
func (a *analyser) looksLikePath(word Word, kind Kind) bool {
	if word.Open || len(word.Text) >= maxPath {
		return false
	}
	if strings.ContainsAny(word.Text, "\n|") || strings.Contains(word.Text, "://") {
		return false
	}
	return kind == Write || strings.ContainsAny(word.Text, "./") || a.touched != nil
}

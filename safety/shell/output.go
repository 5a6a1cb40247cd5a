package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// This file predicts what commands print, where a later command may take that as a path or as code.

func (a *analyser) echo(c *Command) {
	args, ending, escapes := c.Args, "\n", false
	for isEchoOption(args.At(0).Text) {
		if strings.Contains(args[0].Text, "n") {
			ending = ""
		}
		args, escapes = args[1:], escapes || strings.Contains(args[0].Text, "e")
	}
	c.output = concat(args.Joined(), Word{Text: ending})
	if escapes {
		// Octal escapes and \c differ between echo and $'…'.
		if strings.Contains(c.output.Text, `\0`) || strings.Contains(c.output.Text, `\c`) {
			c.output.Dynamic = true
		}
		c.output.Text = decodeEscapes(c.output.Text)
	}
	revealArguments(c)
}

func isEchoOption(text string) bool {
	return len(text) > 1 && text[0] == '-' && strings.Trim(text[1:], "neE") == ""
}

func (a *analyser) printf(c *Command) {
	o := c.Args.ParseLeading("-v")
	c.output = unknownWord(c.Args.taint())
	if text, ok := a.format(o.Operands); ok {
		c.output = o.Operands.Joined().withText(text)
		c.output.InstallPath, c.output.Search = false, nil
	}
	for _, name := range o.Values("-v") {
		if a.checkVariableName(name) {
			a.assignValue(name.Text, c.output, false)
		}
	}
	if o.Has("-v") {
		c.output = Word{}
	}
	revealArguments(c)
}

// format does printf's work for formats that hold no directive but %s.
func (a *analyser) format(operands Args) (string, bool) {
	format := operands.At(0).Text
	if strings.Contains(strings.NewReplacer("%s", "", "%%", "").Replace(format), "%") {
		return "", false
	}
	values := []string{}
	for _, word := range operands.From(1) {
		values = append(values, word.Text)
	}
	var text strings.Builder
	for {
		part, used, err := expand.Format(&expand.Config{}, format, values)
		a.spend(len(part))
		text.WriteString(part)
		if values = values[used:]; err != nil || used == 0 || len(values) == 0 {
			return text.String(), err == nil
		}
	}
}

func revealArguments(c *Command) {
	if i := slices.IndexFunc(c.Args, func(w Word) bool { return w.Taint&SecretVariable != 0 }); i >= 0 {
		c.add(Reveal, c.Args[i].Text)
	}
}

func (a *analyser) pathName(c *Command) {
	name := c.Args.At(0)
	switch {
	case len(c.Args) != 1:
	case name.InstallPath && c.Name != "basename":
		c.output = name
	case !name.Exact() || strings.HasPrefix(name.Text, "-"):
	case c.Name == "basename":
		c.output = name.withText(filepath.Base(name.Text) + "\n")
	case c.Name == "dirname":
		c.output = name.withText(filepath.Dir(strings.TrimSuffix(name.Text, "/")) + "\n")
	case c.Name == "realpath" && len(a.state.dirs) == 1:
		c.output = name.withText(a.resolve(name)[0] + "\n")
	}
}

func (a *analyser) date(c *Command) {
	o := c.Args.Parse("-d --date -r --reference -f --file")
	format := o.Operands.At(0).Text
	givesNewDate := format != "" && format[0] != '+'
	if o.HasAbbreviated("-s --set") || givesNewDate {
		c.FullyModelled = false
	}
	a.read(c, o.Values("-f --file")...)
	if In("+%*", format) && !strings.ContainsAny(format, "/ ") {
		c.output = Word{Text: ScalarPlaceholder + "\n"}
	}
}

func (a *analyser) makeTemp(c *Command) {
	o := c.Args.Parse("-p --suffix")
	name := concat(a.lookup("TMPDIR"), Word{Text: "/tmp." + ScalarPlaceholder})
	if dirs := o.Values("-p --tmpdir"); len(dirs) > 0 {
		name = concat(dirs[0], Word{Text: "/" + o.Operands.At(0).Text + ScalarPlaceholder})
	} else if len(o.Operands) > 0 && !o.Has("-t --tmpdir") {
		name = o.Operands[0]
	}
	a.addEffect(c, Effect{Kind: Write}, name)
	for _, path := range a.resolve(name) {
		a.setFolder(path, o.Has("-d --directory"))
	}
	c.output = concat(name, Word{Text: "\n"})
}

// installPath returns the output of a command that prints where something is installed.
func installPath(name string) Word {
	return Word{Text: "$(…)/" + name, Dynamic: true, InstallPath: true}
}

func (a *analyser) which(c *Command) {
	names := c.Args.Parse("").Operands
	if len(names) == 1 && names[0].Exact() && !strings.Contains(names[0].Text, "/") {
		c.output = installPath(names[0].Text)
	}
}

// predictOutput sets the output of the tools that print an installation folder, a secret or a list of files.
func (a *analyser) predictOutput(c *Command) {
	const printsSecret = "gh:auth glab:auth gcloud:auth gcloud:secrets aws:secretsmanager aws:configure az:keyvault " +
		"vault:* op:* pass:*"
	question := c.Name + ":" + c.Args.At(0).Text
	switch {
	case question == "go:env" && In("GOPATH GOROOT GOMODCACHE GOCACHE", c.Args.At(1).Text),
		question == "go:list" && c.Args.Has("{{.Dir}}"),
		In("npm:root npm:prefix pnpm:root rustc:--print bundle:show gem:env brew:--prefix", question):
		c.output = installPath("lib")
	case In(printsSecret, question):
		c.output.Taint |= SecretVariable
	case question == "go:list" && !c.Args.Has("-f -json"), In("gofmt:-l goimports:-l gofumpt:-l", question):
		c.output = a.searchResult(Args{{Text: "."}}, &Search{Names: []string{"*.go"}})
	}
}

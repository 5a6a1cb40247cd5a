package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func wrappers() []family {
	return []family{
		{"nohup builtin busybox toybox unbuffer chronic caffeinate", prefixWrapper("", 0)},
		{"exec", prefixWrapper("-a", 0)},
		{"nice ionice", prefixWrapper("-n -c --adjustment --class --classdata", 0)},
		{"timeout", prefixWrapper("-s -k --signal --kill-after", 1)},
		{"stdbuf", prefixWrapper("-i -o -e --input --output --error", 0)},
		{"taskset chrt", prefixWrapper("", 1)},
		{"time", prefixWrapper("-f -o --format --output", 0)},
		{"xvfb-run", prefixWrapper("-s -n --server-args --server-num", 0)},
		{"valgrind ccache sccache", withProjectCode(prefixWrapper("", 0))},
		{"strace ltrace setsid fakeroot faketime proxychains proxychains4 torsocks unshare nsenter systemd-run " +
			"daemonize", incomplete(prefixWrapper("-t -e -o", 0))},
		{"sudo doas pkexec run0", incomplete(prefixWrapper("-u -g -h -p -C -D -R -T -U --user --group", 0))},
		{"chroot gosu su-exec", incomplete(prefixWrapper("", 1))},
		{"su runuser sg script", incomplete((*analyser).commandOption)},
		{"flock", (*analyser).flock},
		{"command", (*analyser).commandBuiltin},
		{"env cross-env", (*analyser).withEnvironment},
		{"xargs", (*analyser).xargs},
		{"watch", func(a *analyser, c *Command) {
			a.evalInChild(c, c.Args.ParseLeading("-n --interval").Operands.Joined())
		}},
		{"hyperfine concurrently", withProjectCode(func(a *analyser, c *Command) {
			o := c.Args.Parse("-w -r -n -m --warmup --runs --names --min-runs")
			for _, command := range append(o.Operands, o.Values("--prepare --setup --cleanup --conclude")...) {
				a.evalInChild(c, command)
			}
		})},
		{"parallel", incomplete(func(a *analyser, c *Command) {
			words := c.Args.ParseLeading("-j --jobs -n").Operands
			a.evalInChild(c, words.without(func(w Word) bool { return w.Text == ":::" || w.Text == "{}" }).Joined())
		})},
	}
}

// prefixWrapper models a program that runs its operands, after skipping some, as a command.
func prefixWrapper(valued string, skip int) model {
	return func(a *analyser, c *Command) {
		o := c.Args.ParseLeading(valued)
		if c.Name != "stdbuf" {
			a.addEffect(c, Effect{Kind: Write}, o.Values("-o --output")...)
		}
		words := o.Operands.From(skip)
		if c.Args.before(words).MayHideOption() {
			c.add(Eval, "the options of "+c.Name+" are chosen at run time")
		}
		checkOptions(c, o, valued+" -v -a -1 -5 -9 -0 --foreground --preserve-status --verbose --auto-servernum "+
			"--portability -q --leak-check --error-exitcode")
		if c.Name == "builtin" {
			a.wrap(c, words)
			return
		}
		a.spawn(c, words)
	}
}

// checkOptions adds an Unknown effect if a wrapper has an option that is not known. Such an option
// may take a value, which would then be mistaken for the program.
func checkOptions(c *Command, o Options, known string) {
	isPortableTime := c.Name == "time" && o.HasOnly("-p")
	if !o.HasOnly(known+" --version --help") && !isPortableTime {
		c.add(Unknown, c.Name+" has an option that is not followed")
	}
}

// incomplete marks a model as incomplete: the program does more than the effects show.
func incomplete(m model) model {
	return func(a *analyser, c *Command) {
		m(a, c)
		c.FullyModelled = false
	}
}

// withProjectCode extends a model for a program that also loads the project's code or settings.
func withProjectCode(m model) model {
	return func(a *analyser, c *Command) {
		c.add(Run, "the project's code")
		m(a, c)
	}
}

func (a *analyser) commandOption(c *Command) {
	for _, code := range c.Args.Parse("-c --command").Values("-c --command") {
		a.evalInChild(c, code)
	}
}

func (a *analyser) flock(c *Command) {
	o := c.Args.ParseLeading("-w -E --timeout --wait")
	checkOptions(c, o, "-w -E -n -x -s --timeout --wait --nonblock")
	operands := o.Operands
	a.addEffect(c, Effect{Kind: Write}, operands.At(0))
	if In("-c --command", operands.At(1).Text) {
		a.evalInChild(c, operands.At(2))
	} else {
		a.spawn(c, operands.From(1))
	}
}

func (a *analyser) commandBuiltin(c *Command) {
	if o := c.Args.ParseLeading(""); o.Has("-v -V") {
		a.which(c)
	} else {
		a.wrap(c, o.Operands)
	}
}

func (a *analyser) withEnvironment(c *Command) {
	o := c.Args.ParseLeading("-u -C -S -a --unset --chdir --split-string --argv0")
	checkOptions(c, o, "-0 -u -C -S --unset --chdir --split-string")
	a.subshell(func() {
		for _, name := range o.Values("-u --unset") {
			a.unsetVariable(c, name)
		}
		for _, dir := range o.Values("-C --chdir") {
			a.chdir(dir)
		}
		words := o.Operands
		for ; len(words) > 0; words = words[1:] {
			name, value, ok := strings.Cut(words[0].Text, "=")
			if words[0].Text == "-" {
				c.add(Unknown, "env clears the environment")
				continue
			}
			if !ok || words[0].MaySplit || strings.HasPrefix(name, "$") {
				break
			}
			if !syntax.ValidName(name) {
				c.add(Unknown, "it sets the odd variable "+name)
			}
			a.assignValue(name, words[0].withText(value), true)
		}
		switch split := o.Values("-S --split-string"); {
		case len(split) > 0:
			c.add(Unknown, "env splits a string by rules of its own")
			a.evalInChild(c, append(split, words...).Joined())
		case len(words) == 0:
			revealEnvironment(c)
		default:
			a.wrap(c, words)
		}
	})
}

func (a *analyser) xargs(c *Command) {
	const valued = "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars"
	o := c.Args.ParseLeading(valued)
	checkOptions(c, o, valued+" -0 -r -t -x -i -{ -} --null --no-run-if-empty --verbose --replace")
	if c.Args.before(o.Operands).MayHideOption() {
		c.add(Eval, "the options of xargs are chosen at run time")
	}
	input := a.stdin
	if files := o.Values("-a --arg-file"); len(files) > 0 {
		input = a.read(c, files...)
	}
	placeholders := o.Values("-I -J --replace")
	if len(placeholders) == 0 && o.Has("-i --replace") {
		placeholders = Args{{Text: "{}"}}
	}
	items := xargsItems(o, input, len(placeholders) > 0)
	if len(o.Operands) == 0 {
		return
	}
	words := slices.Concat(o.Operands, items)
	if len(placeholders) > 0 {
		words = a.replace(o.Operands, placeholders[0].Text, items[0])
	}
	stdin := a.stdin
	a.stdin = Word{}
	a.spawn(c, words)
	a.stdin = stdin
}

// xargsItems returns the arguments that xargs takes from its input. They are one unknown word unless
// the input is plain text and all of it goes to a single command.
func xargsItems(o Options, input Word, hasPlaceholder bool) Args {
	texts := strings.Fields(input.Text)
	plain := !input.Dynamic && !o.Has("-d --delimiter -0 --null") && !strings.ContainsAny(input.Text, `'"\`)
	makesBatches := hasPlaceholder || o.Has("-n -L -s -E --max-*")
	runsSeveral := makesBatches && len(texts) > 1
	if !plain || len(texts) == 0 || runsSeveral {
		item := unknownWord(input.Taint)
		item.MaySplit, item.Search, item.InstallPath = true, input.Search, input.InstallPath
		return Args{item}
	}
	var items Args
	for _, text := range texts {
		items = append(items, input.withText(text))
	}
	return items
}

// replace puts item in the place of each placeholder.
func (a *analyser) replace(words Args, placeholder string, item Word) Args {
	replaced := slices.Clone(words)
	item.MaySplit = false
	for i, word := range words {
		if placeholder == "" || !strings.Contains(word.Text, placeholder) {
			continue
		}
		var b wordBuilder
		for n, piece := range strings.Split(word.Text, placeholder) {
			if n > 0 {
				a.spend(len(item.Text))
				b.add(item)
			}
			b.add(word.withText(piece))
		}
		replaced[i] = b.build()
	}
	return replaced
}

package shell

import (
	"path/filepath"
	"slices"
	"strings"
)

// plainReaders are the programs that read their operands and need no model of their own.
const plainReaders = "nl od hexdump strings rev fold fmt expand unexpand pr comm join cmp less more bat zcat bzcat " +
	"xzcat base32 base64 iconv cksum sum md5 md5sum sha1sum sha256sum sha512sum shasum b2sum nm objdump readelf " +
	"size c++filt otool tsort numfmt cloc tokei scc diffstat zipinfo"

func readers() []family {
	return []family{
		{"uname arch whoami id groups uptime free df lscpu lsb_release getconf locale tty tput yes expr bc cal tr " +
			"whereis whatis apropos help pgrep pidof lsof ss netstat vmstat sw_vers", func(*analyser, *Command) {}},
		{"hostname", func(_ *analyser, c *Command) {
			c.FullyModelled = len(c.Args.Parse("").Operands) == 0 && !c.Args.Has("-F --file")
		}},
		{"man", func(_ *analyser, c *Command) {
			c.FullyModelled = c.Args.Parse("").HasOnly("-k -f -w") && !c.Args.MayHideOption()
		}},
		{"ps", func(_ *analyser, c *Command) {
			if style := c.Args.At(0).Text; !strings.HasPrefix(style, "-") && strings.Contains(style, "e") {
				revealEnvironment(c)
			}
		}},
		{"nproc seq uuidgen", func(_ *analyser, c *Command) {
			if !c.Args.Has("-f* -s* --format --separator") {
				c.output = Word{Text: ScalarPlaceholder + "\n"}
			}
		}},
		{"pwd", func(a *analyser, c *Command) { c.output = concat(a.workingDir(), Word{Text: "\n"}) }},
		{"which type", (*analyser).which},
		{"basename dirname realpath readlink", (*analyser).pathName},
		{"date", (*analyser).date},
		{"ls dir tree du stat file eza exa", (*analyser).list},
		{"cat", func(a *analyser, c *Command) {
			o := c.Args.Parse("")
			if c.output = a.input(c, o.Operands); !o.HasOnly("") {
				c.output = unknownWord(0)
			}
			if o.Operands.Has("/dev/zero /dev/*random") {
				c.add(Unknown, "it prints without end")
			}
		}},
		{"head tail", lineFilter("-n -c --lines --bytes")},
		{"sort", lineFilter("-k -t -o -S -T --key --output --field-separator")},
		{"shuf", lineFilter("-n -i -o --output")},
		{"tac", lineFilter("-s")},
		{"uniq xxd", func(a *analyser, c *Command) {
			o := c.Args.Parse("-f -s -w -l -g -cols")
			a.input(c, o.Operands.first())
			a.addEffect(c, Effect{Kind: Write}, o.Operands.From(1)...)
			if c.Name == "uniq" && len(c.Args) == 0 {
				keepSearch(c, a.stdin)
			}
		}},
		{"wc", func(a *analyser, c *Command) {
			if a.input(c, c.Args.Parse("").Operands); len(c.Args) == 1 && In("-l -c -w", c.Args[0].Text) {
				c.output = Word{Text: ScalarPlaceholder + "\n"}
			}
		}},
		{"cut paste column", reader("-d -f -c -b -s")},
		{plainReaders, reader("-o --output")},
		{"diff colordiff sdiff", func(a *analyser, c *Command) {
			o := c.Args.Parse("-x -I -U -o --exclude --label")
			files := slices.Concat(o.Operands, o.Values("--from-file --to-file"))
			a.addEffect(c, Effect{Kind: Read, Recursive: o.HasAbbreviated("-r --recursive")}, files...)
			a.addEffect(c, Effect{Kind: Write}, o.Values("-o --output")...)
		}},
		{"grep egrep fgrep zgrep rg ag ack", (*analyser).grep},
		{"jq yq gojq", (*analyser).jq},
		{"sed", (*analyser).sed},
		{"awk", (*analyser).awk},
		{"find", (*analyser).find},
		{"fd fdfind", (*analyser).fd},
		{"git", (*analyser).git},
	}
}

// helperOptions make a program that otherwise only reads start another, or take file names from a file.
const helperOptions = "--pre --hostname-bin --compress-program --pager --plugin --files0-from"

func checkHelperOptions(c *Command, o Options) {
	compresses := o.HasAbbreviated("--compress-program") && !o.Has("--c --co --com")
	if o.Has(helperOptions) || compresses {
		c.add(Unknown, c.Name+" is told to start another program or to take names from a file")
	}
}

// input reads the files, or standard input if there are none.
func (a *analyser) input(c *Command, files Args) Word {
	if len(files) == 0 {
		return a.stdin
	}
	return a.read(c, files...)
}

// reader models a program that reads its operands.
func reader(valued string) model {
	return func(a *analyser, c *Command) {
		o := c.Args.Parse(valued)
		checkHelperOptions(c, o)
		a.input(c, o.Operands)
		if In("sort shuf iconv base64 less", c.Name) {
			a.addEffect(c, Effect{Kind: Write}, o.Values("-o --output")...)
		} else {
			a.input(c, o.Values("-o"))
		}
	}
}

// lineFilter is like reader, for a program that prints whole lines of its input.
func lineFilter(valued string) model {
	return func(a *analyser, c *Command) {
		reader(valued)(a, c)
		if o := c.Args.Parse(valued); len(o.Operands) == 0 && !o.HasAbbreviated("-c --bytes") {
			keepSearch(c, a.stdin)
		}
	}
}

// keepSearch records that the command prints some of the paths in its input, if that is a list of paths.
func keepSearch(c *Command, input Word) {
	if input.Search != nil || input.InstallPath {
		c.output = input
	}
}

func (a *analyser) list(c *Command) {
	valued := "--format --printf --exclude --ignore"
	switch c.Name {
	case "tree":
		valued = "-I -L -P -o"
	case "stat":
		valued += " -c"
	}
	o := c.Args.Parse(valued)
	names := o.Operands
	if len(names) == 0 {
		names = Args{{Text: "."}}
	}
	a.addEffect(c, Effect{Kind: List}, names...)
	a.addEffect(c, Effect{Kind: Write}, o.Values("-o")...)
	if c.Name == "ls" && o.HasOnly("-1 -d -t -r") && len(names) == 1 && names[0].Glob {
		pattern := names[0]
		search := &Search{Names: []string{filepath.Base(pattern.Text)}}
		c.output = a.searchResult(Args{pattern.withText(filepath.Dir(pattern.Text))}, search)
	}
}

func (a *analyser) grep(c *Command) {
	valued := "-e -f -m -A -B -C -d -D --regexp --file --include --exclude --exclude-dir --max-count --context " +
		"--after-context --before-context"
	recursesByDefault := In("rg ag ack", c.Name)
	if recursesByDefault {
		valued += " -g -t -T -r -j -M --glob --iglob --type --type-not --replace --max-depth --sort --color"
	}
	o := c.Args.Parse(valued)
	checkHelperOptions(c, o)
	files, patterns := o.Operands, o.Values("-e --regexp")
	if !o.HasAbbreviated("-e -f --regexp --file") && !o.Has("--files") {
		patterns, files = files.first(), files.From(1)
	}
	if slices.ContainsFunc(patterns, func(w Word) bool { return w.MaySplit && w.MayHideOption() }) {
		c.add(Unknown, "the arguments of "+c.Name+" are chosen at run time")
	}
	a.read(c, o.Values("-f --file")...)
	filtersInput := len(files) == 0 && a.stdin != Word{}
	recursive := recursesByDefault && !filtersInput
	if o.HasAbbreviated("-r -R -d --recursive --dereference-recursive --directories") {
		recursive = true
	}
	if len(files) == 0 && recursive {
		files = Args{{Text: "."}}
	}
	search := includedNames(o)
	if len(search.Names) > 0 && recursive {
		a.addEffect(c, Effect{Kind: Read}, a.searchResult(files, search))
	} else {
		a.addEffect(c, Effect{Kind: Read, Recursive: recursive}, files...)
	}
	switch {
	case len(files) > 0 && o.Has("-l -L --files --files-with-matches --files-without-match"):
		c.output = a.searchResult(files, search)
	case o.Has("-c --count") && !recursive && len(files) <= 1 && files.At(0).Exact():
		c.output = Word{Text: ScalarPlaceholder + "\n"}
	case len(files) == 0 && o.HasOnly("-v -E -F -i -e -w -x -z -m"):
		keepSearch(c, a.stdin)
	}
}

func includedNames(o Options) *Search {
	search := &Search{}
	for _, glob := range o.Values("--include -g --glob") {
		if !strings.HasPrefix(glob.Text, "!") {
			search.Names = append(search.Names, filepath.Base(glob.Text))
		}
	}
	return search
}

// jq models jq and yq, whose first operand is a filter.
func (a *analyser) jq(c *Command) {
	var args Args
	for i := 0; i < len(c.Args); i++ {
		switch word := c.Args[i]; {
		case In("--arg --argjson", word.Text):
			i += 2
		case In("--slurpfile --rawfile", word.Text):
			i += 2
			a.read(c, c.Args.At(i))
		case i > 0 || !In("e eval ea eval-all", word.Text):
			args = append(args, word)
		}
	}
	o := args.Parse("--indent -o -p -I")
	filter, files := o.Operands.At(0), o.Operands.From(1)
	mayOmitFilter := c.Name == "yq" && len(o.Operands) == 1
	if o.Has("-f --from-file") || mayOmitFilter {
		files = o.Operands
	}
	for name := range identifiers(strings.ReplaceAll(filter.Text, ".env", "")) {
		if In("env ENV strenv load load_str", name) {
			revealEnvironment(c)
		}
	}
	a.read(c, files...)
	if o.Has("-i --inplace --in-place") {
		a.addEffect(c, Effect{Kind: Write}, files...)
	}
}

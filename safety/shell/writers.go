package shell

import (
	"os"
	"path/filepath"
	"strings"
)

func writers() []family {
	return []family{
		{"rm unlink rmdir shred srm trash trash-put", (*analyser).remove},
		{"rimraf del-cli", func(a *analyser, c *Command) {
			for _, name := range c.Args.Parse("").Operands {
				name.Glob = isGlob(name.Text)
				a.touch(c, Effect{Kind: Delete, Tree: true}, name)
			}
		}},
		{"mkdir", func(a *analyser, c *Command) {
			o := c.Args.Parse("-m --mode")
			a.touch(c, Effect{Kind: Write}, o.Operands...)
			for _, e := range c.Effects {
				a.setFolder(e.Path, o.Has("-p --parents"))
			}
		}},
		{"touch mkfifo", func(a *analyser, c *Command) {
			a.touch(c, Effect{Kind: Write}, c.Args.Parse("-d -r -t --date --reference").Operands...)
		}},
		{"apply_patch", func(a *analyser, c *Command) { a.applyDiff(c, append(c.Args, a.stdin).Joined()) }},
		{"truncate", func(a *analyser, c *Command) {
			a.touch(c, Effect{Kind: Write}, c.Args.Parse("-s -r --size --reference").Operands...)
			a.fill(c, Word{}, false)
		}},
		{"mktemp", (*analyser).makeTemp},
		{"tee sponge", func(a *analyser, c *Command) {
			o := c.Args.Parse("")
			a.touch(c, Effect{Kind: Write}, o.Operands...)
			a.fill(c, a.stdin, o.May("-a --append"))
			c.output = a.stdin
		}},
		{"cp mv ln install", (*analyser).copy},
		{"chmod", (*analyser).chmod},
		{"chown chgrp chattr setfacl", opaque((*analyser).chmod)},
		{"dd", opaque(func(a *analyser, c *Command) {
			for _, word := range c.Args {
				if name, found := strings.CutPrefix(word.Text, "of="); found {
					a.touch(c, Effect{Kind: Write}, word.with(name))
				} else if name, found := strings.CutPrefix(word.Text, "if="); found {
					a.read(c, word.with(name))
				}
			}
		})},
		{"patch", func(a *analyser, c *Command) {
			o := c.Args.Parse("-p -i -o -d -r -F --input --output --directory --strip")
			c.Modelled = !o.May("-R --reverse -e --ed")
			now := a.now
			diff := a.input(c, append(o.Values("-i --input"), o.Operands.From(1)...))
			for _, dir := range o.Values("-d --directory") {
				a.enter(dir)
			}
			a.touch(c, Effect{Kind: Write}, append(o.Values("-o -r --output"), o.Operands.At(0))...)
			a.applyDiff(c, diff)
			a.now = now
		}},
	}
}

func (a *analyser) remove(c *Command) {
	c.output = Word{}
	o := c.Args.Parse("")
	if c.Name == "rmdir" { // it removes only what is empty
		a.touch(c, Effect{Kind: Write}, o.Operands...)
		for _, e := range c.Effects {
			a.setFolder(e.Path, false)
		}
		return
	}
	a.touch(c, Effect{Kind: Delete, Tree: o.May("-r -R --recursive") || In("trash*", c.Name)}, o.Operands...)
	if c.Args.Vague() {
		c.add(Unknown, "the arguments of "+c.Name+" are chosen at run time")
	}
}

func (a *analyser) chmod(c *Command) {
	o := c.Args.Parse("")
	files := o.Operands
	if !o.Has("-x -w -r --reference") {
		files = files.From(1)
	}
	if mode := o.Operands.At(0); mode.Open || strings.Contains(mode.Text, Token) || o.May("--reference") {
		c.add(Unknown, "the mode is chosen at run time")
	}
	if mode := o.Operands.At(0).Text; o.Has("-r") || In("-r* a-r* u-r* a= u=", mode) || len(mode) <= 3 && strings.Trim(mode, "01234567") == "" && (len(mode) < 3 || mode < "4") {
		c.add(Unknown, "it makes files unreadable")
	}
	a.touch(c, Effect{Kind: Write, Tree: o.May("-R --recursive")}, files...)
}

// copy models cp, mv, ln and install.
func (a *analyser) copy(c *Command) {
	c.output = Word{}
	o := c.Args.Parse("-t -S -m -o -g --target-directory --suffix --mode --owner --group")
	sources, target := o.Operands, Word{Text: "."}
	switch dirs := o.Values("-t --target-directory"); {
	case c.Name == "install" && o.Has("-d --directory"):
		a.touch(c, Effect{Kind: Write}, sources...)
		return
	case len(dirs) > 0:
		target = concat(dirs[0], Word{Text: "/"})
	case len(sources) > 1:
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	}
	if c.Args.Vague() || o.May("--strip-program --parents") && !o.Has("--strip") {
		c.add(Unknown, "the arguments of "+c.Name+" are not all followed")
	}
	paths := a.resolve(target)
	_, made := a.folders[append(paths, "")[0]]
	intoFolder := !o.May("-T --no-target-directory") && (len(sources) > 1 || strings.HasSuffix(target.Text, "/") || a.isDir(target) || made)
	for _, source := range sources {
		place := target
		if intoFolder && source.Search == nil {
			place = concat(target, Word{Text: "/" + filepath.Base(source.Text), Glob: source.Glob, Open: source.Open && !source.Located})
		}
		a.transfer(c, o, source, place)
		if made && place != target { // the folder may have been removed again
			a.touch(c, Effect{Kind: Write}, target)
		}
	}
}

func (a *analyser) transfer(c *Command, o Options, source, place Word) {
	links := c.Name == "ln" || c.Name == "cp" && o.May("-s -l --link --symbolic-link")
	if c.Name == "ln" && o.May("-s --symbolic") && !o.May("-r --relative") && !source.Open && !filepath.IsAbs(source.Text) {
		source = concat(place.with(filepath.Dir(place.Text)+"/"), source)
	}
	tree := a.isDir(source) || source.Search != nil && len(source.Search.Names) == 0 || o.May("-r -R -a --recursive --archive")
	content, known := a.content(source)
	a.touch(c, Effect{Kind: Read, Tree: tree}, source)
	origins, places := a.resolve(source), a.resolve(place)
	if c.Name == "mv" {
		a.touch(c, Effect{Kind: Move, Tree: tree, To: append(places, "")[0]}, source)
	}
	if links && !In("/usr/* /opt/*", source.Text) && !source.Located {
		// A link is a way to change its target.
		a.touch(c, Effect{Kind: Write, Tree: tree, Perhaps: true}, source)
	}
	a.touch(c, Effect{Kind: Write, Tree: tree}, place)
	if len(places) == 0 {
		return
	}
	if len(origins) > 0 && (links || c.Name == "mv") {
		a.link(c, alias{places[0], origins[0]})
	}
	renamesProgram := (source.Located || IsSystemProgram(source.Text)) && programName(source.Text) != programName(place.Text)
	if renamesProgram {
		c.add(Unknown, "it gives the program "+source.Text+" another name")
	}
	if source.Text == os.DevNull {
		a.touch(c, Effect{Kind: Delete}, place)
	}
	if known {
		a.remember(places[0], content, false)
	} else if c.Taint != 0 {
		a.remember(places[0], unknown(c.Taint), false)
	}
}

// applyDiff writes the files that a diff names, if its text is known, and otherwise somewhere here.
func (a *analyser) applyDiff(c *Command, diff Word) {
	a.touch(c, Effect{Kind: Write}, Word{Text: "."})
	if diff.Taint&Downloaded != 0 {
		c.add(Unknown, "it applies a downloaded patch")
	}
	for line := range strings.Lines(diff.Text) {
		for _, marker := range [...]string{"+++ ", "--- ", "rename to ", "copy to ", "*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "} {
			if name, found := strings.CutPrefix(line, marker); found {
				name, _, _ = strings.Cut(strings.Trim(name, "\"\r\n"), "\t")
				if In("a/* b/*", name) {
					name = name[2:]
				}
				a.touch(c, Effect{Kind: Write}, Word{Text: name})
			}
		}
	}
}

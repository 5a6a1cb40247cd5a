package shell

import (
	"strings"
)

func writers() []family {
	return []family{
		{"rm unlink rmdir shred srm trash trash-put", (*analyser).remove},
		{"rimraf del-cli", func(a *analyser, c *Command) {
			for _, name := range c.Args.Parse("").Operands {
				name.Glob = isGlob(name.Text)
				a.addEffect(c, Effect{Kind: Delete, Recursive: true}, name)
			}
		}},
		{"mkdir", func(a *analyser, c *Command) {
			o := c.Args.Parse("-m --mode")
			a.addEffect(c, Effect{Kind: Write}, o.Operands...)
			for _, e := range c.Effects {
				a.setFolder(e.Path, o.Has("-p --parents"))
			}
		}},
		{"touch mkfifo", func(a *analyser, c *Command) {
			a.addEffect(c, Effect{Kind: Write}, c.Args.Parse("-d -r -t --date --reference").Operands...)
		}},
		{"apply_patch", func(a *analyser, c *Command) { a.applyDiff(c, append(c.Args, a.stdin).Joined()) }},
		{"truncate", func(a *analyser, c *Command) {
			a.addEffect(c, Effect{Kind: Write}, c.Args.Parse("-s -r --size --reference").Operands...)
			a.recordOutput(c, Word{}, false)
		}},
		{"mktemp", (*analyser).makeTemp},
		{"tee sponge", func(a *analyser, c *Command) {
			o := c.Args.Parse("")
			a.addEffect(c, Effect{Kind: Write}, o.Operands...)
			a.recordOutput(c, a.stdin, o.HasAbbreviated("-a --append"))
			c.output = a.stdin
		}},
		{"cp mv ln install", (*analyser).copy},
		{"chmod", (*analyser).chmod},
		{"chown chgrp chattr setfacl", incomplete((*analyser).chmod)},
		{"dd", incomplete(func(a *analyser, c *Command) {
			for _, word := range c.Args {
				if name, found := strings.CutPrefix(word.Text, "of="); found {
					a.addEffect(c, Effect{Kind: Write}, word.withText(name))
				} else if name, found := strings.CutPrefix(word.Text, "if="); found {
					a.read(c, word.withText(name))
				}
			}
		})},
		{"patch", func(a *analyser, c *Command) {
			o := c.Args.Parse("-p -i -o -d -r -F --input --output --directory --strip")
			c.FullyModelled = !o.HasAbbreviated("-R --reverse -e --ed")
			saved := a.state
			diff := a.input(c, append(o.Values("-i --input"), o.Operands.From(1)...))
			for _, dir := range o.Values("-d --directory") {
				a.chdir(dir)
			}
			a.addEffect(c, Effect{Kind: Write}, append(o.Values("-o -r --output"), o.Operands.At(0))...)
			a.applyDiff(c, diff)
			a.state = saved
		}},
	}
}

func (a *analyser) remove(c *Command) {
	c.output = Word{}
	o := c.Args.Parse("")
	if c.Name == "rmdir" { // it removes only what is empty
		a.addEffect(c, Effect{Kind: Write}, o.Operands...)
		for _, e := range c.Effects {
			a.setFolder(e.Path, false)
		}
		return
	}
	recursive := o.HasAbbreviated("-r -R --recursive") || In("trash*", c.Name)
	a.addEffect(c, Effect{Kind: Delete, Recursive: recursive}, o.Operands...)
	if c.Args.MayHideOption() {
		c.add(Unknown, "the arguments of "+c.Name+" are chosen at run time")
	}
}

func (a *analyser) chmod(c *Command) {
	o := c.Args.Parse("")
	files := o.Operands
	if !o.Has("-x -w -r --reference") {
		files = files.From(1)
	}
	mode := o.Operands.At(0)
	if mode.Dynamic || strings.Contains(mode.Text, ScalarPlaceholder) || o.HasAbbreviated("--reference") {
		c.add(Unknown, "the mode is chosen at run time")
	}
	if o.Has("-r") || removesRead(mode.Text) {
		c.add(Unknown, "it makes files unreadable")
	}
	a.addEffect(c, Effect{Kind: Write, Recursive: o.HasAbbreviated("-R --recursive")}, files...)
}

// removesRead reports whether a mode of chmod takes away the owner's permission to read.
func removesRead(mode string) bool {
	if isOctal := strings.Trim(mode, "01234567") == ""; isOctal && len(mode) <= 3 {
		return len(mode) < 3 || mode < "4"
	}
	return In("-r* a-r* u-r* a= u=", mode)
}

// diffMarkers start the lines that name a file, in a unified diff or in the input of apply_patch.
var diffMarkers = [...]string{
	"+++ ", "--- ", "rename to ", "copy to ",
	"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ",
}

// applyDiff adds a Write of the working directory, and of each file that the known text of the diff names.
func (a *analyser) applyDiff(c *Command, diff Word) {
	a.addEffect(c, Effect{Kind: Write}, Word{Text: "."})
	if diff.Taint&Downloaded != 0 {
		c.add(Unknown, "it applies a downloaded patch")
	}
	for line := range strings.Lines(diff.Text) {
		for _, marker := range diffMarkers {
			if name, found := strings.CutPrefix(line, marker); found {
				name, _, _ = strings.Cut(strings.Trim(name, "\"\r\n"), "\t")
				if In("a/* b/*", name) {
					name = name[2:]
				}
				a.addEffect(c, Effect{Kind: Write}, Word{Text: name})
			}
		}
	}
}

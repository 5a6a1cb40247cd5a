package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

func archivers() []family {
	return []family{
		{"tar bsdtar", (*analyser).tar},
		{"unzip", func(a *analyser, c *Command) {
			o := c.Args.Parse("-d -x -P")
			a.read(c, o.Operands.At(0))
			if !o.Has("-l -p -t -v -Z") {
				a.unpack(c, o.Values("-d"))
			}
		}},
		{"zip", func(a *analyser, c *Command) {
			o := c.Args.Parse("-x -i")
			c.FullyModelled = o.HasOnly("-r -q -j -9 -y -x -i -u")
			a.pack(c, o.Operands.first(), o.Operands.From(1))
		}},
		{"gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd", func(a *analyser, c *Command) {
			o := c.Args.Parse("-o")
			a.addEffect(c, Effect{Kind: Read, Recursive: o.HasAbbreviated("-r --recursive")}, o.Operands...)
			if !o.Has("-c -l -t --stdout") {
				files := slices.Concat(o.Operands, o.Values("-o"))
				a.addEffect(c, Effect{Kind: Write, Recursive: o.HasAbbreviated("-r --recursive")}, files...)
			}
		}},
	}
}

// tarOptions are those whose effects the model knows.
const tarOptions = "-c -x -t -z -j -J -a -v -f -C -p -O --create --extract --list --gzip --xz --zstd --bzip2 " +
	"--verbose --file --directory --exclude --exclude-vcs --strip-components --no-same-owner --wildcards --version"

func (a *analyser) tar(c *Command) {
	args := slices.Clone(c.Args)
	if len(args) > 0 && !strings.HasPrefix(args[0].Text, "-") {
		args[0].Text = "-" + strings.ReplaceAll(args[0].Text, "f", "")
		if strings.Contains(c.Args[0].Text, "f") {
			args[0].Text += "f"
		}
	}
	o := args.Parse("-f -C --file --directory --exclude --strip-components")
	archive, dirs := o.Values("-f --file"), o.Values("-C --directory")
	isRemote := strings.Contains(archive.At(0).Text, ":")
	if c.Args.MayHideOption() || isRemote || !o.HasOnly(tarOptions) {
		c.add(Unknown, "tar has arguments that are not followed")
	}
	if o.Has("-c --create") {
		members := slices.Clone(o.Operands)
		for i, member := range members {
			if len(dirs) > 0 && !strings.HasPrefix(member.Text, "/") {
				members[i] = concat(dirs[len(dirs)-1], Word{Text: "/"}, member)
			}
		}
		a.pack(c, archive, members)
		if o.HasAbbreviated("--remove-files") {
			a.addEffect(c, Effect{Kind: Delete, Recursive: true}, members...)
		}
		return
	}
	a.input(c, archive)
	if o.Has("-x --extract") && !o.Has("-O") {
		a.unpack(c, dirs)
	}
}

func (a *analyser) pack(c *Command, archive, members Args) {
	a.addEffect(c, Effect{Kind: Read, Recursive: true}, members...)
	a.addEffect(c, Effect{Kind: Write}, archive...)
	a.recordOutput(c, unknownWord(c.Taint), false)
}

func (a *analyser) unpack(c *Command, dirs Args) {
	if len(dirs) == 0 {
		dirs = Args{{Text: "."}}
	}
	a.addEffect(c, Effect{Kind: Write, Recursive: true}, dirs...)
	for _, dir := range a.resolve(dirs[0]) {
		a.recordContent(dir+"/", unknownWord(c.Taint), false)
	}
}

// archiveTaint returns the taint of a file that is not there yet, if the line unpacks an archive around it.
func (a *analyser) archiveTaint(name Word) (taint Taint) {
	for _, path := range a.resolve(name) {
		for dir := path; a.files != nil && dir != "/" && !host.Exists(path); dir = filepath.Dir(dir) {
			taint |= a.files[dir+"/"].Taint
		}
	}
	return taint
}

package shell

import (
	"os"
	"path/filepath"
	"strings"
)

// copy models cp, mv, ln and install.
func (a *analyser) copy(c *Command) {
	c.output = Word{}
	o := c.Args.Parse("-t -S -m -o -g --target-directory --suffix --mode --owner --group")
	sources, target := o.Operands, Word{Text: "."}
	switch dirs := o.Values("-t --target-directory"); {
	case c.Name == "install" && o.Has("-d --directory"):
		a.addEffect(c, Effect{Kind: Write}, sources...)
		return
	case len(dirs) > 0:
		target = concat(dirs[0], Word{Text: "/"})
	case len(sources) > 1:
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	}
	hasUnmodelledOption := o.HasAbbreviated("--strip-program --parents") && !o.Has("--strip")
	if c.Args.MayHideOption() || hasUnmodelledOption {
		c.add(Unknown, "the arguments of "+c.Name+" are not all followed")
	}
	paths := a.resolve(target)
	_, made := a.folders[append(paths, "")[0]]
	intoFolder := false
	if !o.HasAbbreviated("-T --no-target-directory") {
		intoFolder = len(sources) > 1 || strings.HasSuffix(target.Text, "/") || a.isDir(target) || made
	}
	for _, source := range sources {
		place := target
		if intoFolder && source.Search == nil {
			base := Word{Text: "/" + filepath.Base(source.Text), Glob: source.Glob}
			base.Dynamic = source.Dynamic && !source.InstallPath
			place = concat(target, base)
		}
		a.transfer(c, o, source, place)
		a.checkCopySource(c, source, place)
	}
	if made { // the folder may have been removed again
		a.addEffect(c, Effect{Kind: Write}, target)
	}
}

// checkCopySource adds the effects of a copy that gives a program another name, or empties a file from /dev/null.
func (a *analyser) checkCopySource(c *Command, source, place Word) {
	isProgram := source.InstallPath || IsSystemProgram(source.Text)
	if isProgram && programName(source.Text) != programName(place.Text) {
		c.add(Unknown, "it gives the program "+source.Text+" another name")
	}
	if source.Text == os.DevNull {
		a.addEffect(c, Effect{Kind: Delete}, place)
	}
}

func (a *analyser) transfer(c *Command, o Options, source, place Word) {
	cpLinks := c.Name == "cp" && o.HasAbbreviated("-s -l --link --symbolic-link")
	links := c.Name == "ln" || cpLinks
	// A symbolic link's relative target starts from the folder that the link is in.
	startsAtLink := c.Name == "ln" && o.HasAbbreviated("-s --symbolic") && !o.HasAbbreviated("-r --relative")
	if startsAtLink && !source.Dynamic && !filepath.IsAbs(source.Text) {
		source = concat(place.withText(filepath.Dir(place.Text)+"/"), source)
	}
	findsAnyName := source.Search != nil && len(source.Search.Names) == 0
	tree := a.isDir(source) || findsAnyName || o.HasAbbreviated("-r -R -a --recursive --archive")
	content, known := a.content(source)
	a.addEffect(c, Effect{Kind: Read, Recursive: tree}, source)
	origins, places := a.resolve(source), a.resolve(place)
	if c.Name == "mv" {
		a.addEffect(c, Effect{Kind: Move, Recursive: tree, To: append(places, "")[0]}, source)
	}
	if links && !In("/usr/* /opt/*", source.Text) && !source.InstallPath {
		// A link is a way to change its target.
		a.addEffect(c, Effect{Kind: Write, Recursive: tree, Unlikely: true}, source)
	}
	a.addEffect(c, Effect{Kind: Write, Recursive: tree}, place)
	if len(places) == 0 {
		return
	}
	makesAlias := links || c.Name == "mv"
	if len(origins) > 0 && makesAlias {
		a.addAlias(c, alias{places[0], origins[0]})
	}
	if known {
		a.recordContent(places[0], content, false)
	} else if c.Taint != 0 {
		a.recordContent(places[0], unknownWord(c.Taint), false)
	}
}

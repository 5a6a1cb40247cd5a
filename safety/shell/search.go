package shell

import (
	"path/filepath"
	"slices"
	"strings"
)

// Search describes the paths that a program such as find, fd or grep -l would print.
type Search struct {
	// Names holds patterns, one of which every found name matches. It is empty if any name may be found.
	Names []string
	// Narrowed says that something besides the name limits what is found.
	Narrowed bool

	roots []string
}

func (s *Search) withSuffix(suffix string) *Search {
	changed := &Search{roots: s.roots, Narrowed: s.Narrowed}
	for _, name := range s.Names {
		changed.Names = append(changed.Names, filepath.Base(name+suffix))
	}
	return changed
}

// searchResult returns the word for a path that the search finds beneath the roots.
func (a *analyser) searchResult(roots Args, search *Search) Word {
	var probe Command
	a.addEffect(&probe, Effect{Kind: List, Recursive: true}, roots...)
	word := unknownWord(roots.taint())
	for _, e := range probe.Effects {
		if e.Path == "" {
			return word
		}
		search.roots = append(search.roots, e.Path)
	}
	word.Search = search
	return word
}

const (
	findPlainTests = "-print -print0 -ls -prune -quit -depth -d -xdev -mount -empty -readable -writable " +
		"-executable -daystart -noleaf -true -false -nouser -nogroup -a -and ( )"
	findValueTests = "-type -xtype -maxdepth -mindepth -path -ipath -wholename -regex -iregex -regextype -size " +
		"-perm -user -group -uid -gid -newer* -anewer -cnewer -*time -*min -links -inum -samefile -lname -fstype " +
		"-printf"
)

func (a *analyser) find(c *Command) {
	args := c.Args
	for In("-H -L -P -E -O*", args.At(0).Text) {
		args = args[1:]
	}
	count := slices.IndexFunc(args, func(w Word) bool { return In("-* ( !", w.Text) })
	if count < 0 {
		count = len(args)
	}
	roots, tests := args[:count], args[count:]
	if count == 0 {
		roots = Args{{Text: "."}}
	}
	if c.Args.MayHideOption() {
		c.add(Unknown, "the arguments of find are chosen at run time")
	}
	item := a.searchResult(roots, findFilter(tests))
	a.addEffect(c, Effect{Kind: List}, item)
	output := item
	for i := 0; i < len(tests); i++ {
		switch test := tests[i].Text; {
		case In("-exec -execdir -ok -okdir", test):
			end := i + 1
			for end < len(tests) && !endsExec(tests, end) {
				end++
			}
			a.runForEachMatch(c, tests[i+1:end], item, strings.HasSuffix(test, "dir"))
			i, output = end, unknownWord(0)
		case test == "-delete":
			a.addEffect(c, Effect{Kind: Delete}, item)
		case In("-fprint -fprint0 -fprintf -fls", test):
			i++
			a.addEffect(c, Effect{Kind: Write}, tests.At(i))
		case In("-name -iname", test) || In(findValueTests, test):
			if i++; test == "-printf" {
				output = unknownWord(0)
			}
		case !In(findPlainTests+" -o -or -not !", test):
			c.add(Unknown, "find has the argument "+test+", which is not followed")
		}
	}
	c.output = output
}

// endsExec reports whether word i closes find's -exec: it is ";", or a "+" after "{}".
func endsExec(tests Args, i int) bool {
	endsBatch := tests[i].Text == "+" && tests[i-1].Text == "{}"
	return tests[i].Text == ";" || endsBatch
}

// runForEachMatch runs a command for each path that a search finds. If inMatchDir is set, it runs in that
// path's folder, as with -execdir.
func (a *analyser) runForEachMatch(c *Command, words Args, item Word, inMatchDir bool) {
	c.BuildsCommands = true
	saved := a.state
	if inMatchDir {
		a.setDirs(nil)
	}
	a.wrap(c, a.replace(words, "{}", item))
	a.state = saved
}

// findFilter works out which names reach the first action. It understands names joined by -o, and
// alternatives that end in -prune; with anything harder, any name may.
func findFilter(tests Args) *Search {
	search := &Search{}
	named, depth := false, 0
	for i := 0; i < len(tests); i++ {
		switch test := tests[i].Text; {
		case In("-exec -execdir -ok -okdir -delete -print -print0", test):
			if tests.From(i).Has("-o -or ,") {
				search.Names = nil
			}
			i = len(tests)
		case In("! -not", test):
			if search.Narrowed = true; tests.At(i+1).Text == "(" {
				return &Search{Narrowed: true}
			}
			if i++; In("-name -iname "+findValueTests, tests.At(i).Text) {
				i++
			}
		case In("-name -iname", test):
			i++
			search.Names, named = append(search.Names, tests.At(i).Text), true
		case In("-o -or", test) && tests.At(i-1).Text == "-prune" && depth == 0:
			search.Names, named = nil, false
		case In("-o -or ,", test):
			nameFollows := In("-name -iname", tests.At(i+1).Text) || In("-name -iname", tests.At(i+3).Text)
			if !named || !nameFollows {
				return &Search{Narrowed: true}
			}
			named = false
		case test == "(":
			depth++
		case test == ")":
			depth--
		case In(findValueTests, test):
			i++
			search.Narrowed = search.Narrowed || !In("-mindepth -maxdepth", test)
		default:
			search.Narrowed = search.Narrowed || test == "-empty"
		}
	}
	if !named {
		search.Names = nil
	}
	return search
}

func (a *analyser) fd(c *Command) {
	own := slices.IndexFunc(c.Args, func(w Word) bool { return In("-x -X --exec --exec-batch", w.Text) })
	if own < 0 {
		own = len(c.Args)
	}
	o := c.Args[:own].Parse("-e -t -d -E -S --extension --type --max-depth --exclude --size --changed-within")
	if o.Has("-x -X --exec --exec-batch --base-directory --search-path") || c.Args.MayHideOption() {
		c.add(Unknown, "fd has arguments that are not followed")
	}
	search := &Search{Narrowed: true}
	for _, extension := range o.Values("-e --extension") {
		search.Names = append(search.Names, "*."+extension.Text)
	}
	roots := o.Operands.From(1)
	if len(roots) == 0 {
		roots = Args{{Text: "."}}
	}
	c.output = a.searchResult(roots, search)
	a.addEffect(c, Effect{Kind: List}, c.output)
	if words := c.Args.From(own + 1); len(words) > 0 {
		a.runForEachMatch(c, append(slices.Clone(words), Word{Text: "{}"}), c.output, false)
	}
}

// AllNames reports whether the search has name patterns, and test is true for all of them.
func (s *Search) AllNames(test func(pattern string) bool) bool {
	return len(s.Names) > 0 && !slices.ContainsFunc(s.Names, func(name string) bool { return !test(name) })
}

package shell

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// HarmlessGitKeys are the settings, in lower case, that cannot make git run or trust anything.
const HarmlessGitKeys = "user.name user.email color.* advice.* core.quotepath core.autocrlf core.filemode " +
	"core.whitespace core.abbrev commit.gpgsign tag.gpgsign init.defaultbranch log.* status.* diff.renames " +
	"diff.noprefix diff.algorithm merge.conflictstyle pull.rebase pull.ff"

// gitValued lists the options that take a value, for the subcommands where an operand matters.
func gitValued(subcommand string) string {
	switch subcommand {
	case "commit", "tag", "merge", "stash", "notes":
		return "-m -F -C -c --message --file --author --date --trailer --fixup --squash"
	case "checkout", "switch", "worktree":
		return "-b -B -c -C --orphan --create"
	case "restore":
		return "-s --source"
	case "push":
		return "-o --push-option --repo"
	case "config":
		return "-f --file --type --default"
	case "rebase":
		return "-x --exec --onto"
	case "grep":
		return "-e -f -A -B -C"
	case "fetch", "pull", "clone":
		return "--depth --deepen -j -b --branch"
	}
	return "-S -G -L -n --grep --author --since --until --output --contains --merged --points-at --sort"
}

// GitCall returns the subcommand of a git command and its parsed arguments, or "" for any other command.
// It also returns "" for git -C dir log and the like, which are analysed as wrappers around a plain git log.
func (c *Command) GitCall() (string, Options) {
	if c.Name != "git" || len(c.Args) == 0 || strings.HasPrefix(c.Args[0].Text, "-") {
		return "", Options{}
	}
	return c.Args[0].Text, c.Args[1:].Parse(gitValued(c.Args[0].Text))
}

// git adds the effects on files. The gate's rules decide which uses are safe for the repository.
func (a *analyser) git(c *Command) {
	subcommand, o := c.GitCall()
	if subcommand == "" {
		a.gitOptions(c)
		return
	}
	c.FullyModelled = false
	here := Word{Text: "."}
	a.addEffect(c, Effect{Kind: Write}, o.Values("--output --output-directory")...)
	if gitOnlyReads(subcommand, o) {
		a.addEffect(c, Effect{Kind: List}, here)
		a.gitReads(c, subcommand, o)
		return
	}
	a.addEffect(c, Effect{Kind: Git}, here)
	a.read(c, o.Values("-F")...)
	switch subcommand {
	case "checkout", "restore":
		a.gitRestore(c, subcommand, o)
	case "rm":
		if !o.Has("--cached -n --dry-run") {
			a.addEffect(c, Effect{Kind: Delete, Recursive: o.Has("-r")}, pathspecs(o.Operands)...)
		}
	case "mv":
		moved := Command{Name: "mv", Args: o.Operands}
		a.copy(&moved)
		c.Effects = append(c.Effects, moved.Effects...)
	case "add":
		for _, name := range o.Operands {
			a.addEffectIfPath(c, Effect{Kind: Read}, name)
		}
	case "apply", "am":
		a.applyDiff(c, a.input(c, o.Operands))
	case "config", "remote":
		a.gitSettings(c, subcommand, o)
	case "init":
		a.addEffect(c, Effect{Kind: Write}, o.Operands...)
	case "worktree":
		a.addEffect(c, Effect{Kind: Write}, o.Operands.At(1))
	case "archive", "format-patch":
		a.addEffect(c, Effect{Kind: Write}, c.Args.Parse("-o").Values("-o")...)
	case "stash":
		a.addEffect(c, Effect{Kind: Write}, here)
		if o.Operands.At(0).Text == "push" {
			a.addEffect(c, Effect{Kind: Write}, o.Operands[1:]...)
		} else if o.DoubleDashAt == 0 {
			a.addEffect(c, Effect{Kind: Write}, o.Operands...)
		}
	case "switch", "merge", "pull", "cherry-pick", "revert":
		a.addEffect(c, Effect{Kind: Write}, here)
	default:
		a.gitNestedCommands(c, subcommand, o)
	}
}

func (a *analyser) gitOptions(c *Command) {
	o := c.Args.ParseLeading("-C -c --git-dir --work-tree --namespace --config-env")
	const known = "-C -c -P -p --no-pager --paginate --no-optional-locks --literal-pathspecs --no-replace-objects " +
		"--version --help -v -h"
	if !o.HasOnly(known) || c.Args.before(o.Operands).MayHideOption() {
		c.add(Unknown, "git has options that are not followed")
	}
	saved := a.state
	for _, dir := range o.Values("-C") {
		a.chdir(dir)
	}
	for _, setting := range o.Values("-c") {
		key, value, _ := strings.Cut(setting.Text, "=")
		switch key = strings.ToLower(key); {
		case In("core.pager core.editor sequence.editor pager.*", key):
			a.evalInChild(c, setting.withText(value))
		case In("alias.*", key):
			code, isShell := strings.CutPrefix(value, "!")
			if !isShell {
				code = "git " + code
			}
			a.evalInChild(c, setting.withText(code))
		case !In(HarmlessGitKeys, key):
			c.add(Unknown, "it sets git's "+key)
		}
	}
	if len(o.Operands) > 0 {
		a.wrap(c, append(Args{{Text: "git"}}, o.Operands...))
	}
	a.state = saved
}

// gitOnlyReads reports whether a use of git leaves the repository as it is.
func gitOnlyReads(subcommand string, o Options) bool {
	verb := o.Operands.At(0).Text
	switch subcommand {
	case "branch", "tag":
		lists := len(o.Operands) == 0 || o.Has("-l --list --contains --merged --no-merged --points-at")
		return lists && o.HasOnly("-a -r -v -l -n -i -0 -1 -2 -3 -5 -9 --all --remotes --verbose --list "+
			"--show-current --contains --no-contains --merged --no-merged --points-at "+
			"--sort --format --color --no-color --column")
	case "stash", "worktree", "notes":
		return In("list show", verb)
	case "remote":
		return verb == "" || In("show get-url", verb)
	case "reflog":
		return !In("expire delete drop", verb)
	case "submodule", "lfs", "sparse-checkout":
		return In("status summary ls-files list", verb)
	case "config":
		if o.HasAbbreviated("--unset --unset-all --add --replace-all --edit -e --remove-section --rename-section") {
			return false
		}
		onlyNamesKey := len(o.Operands) == 1 && strings.Contains(verb, ".")
		return o.Has("--get* --list -l") || In("get list", verb) || onlyNamesKey
	case "symbolic-ref":
		return len(o.Operands) == 1 && o.HasOnly("--short -q --quiet")
	case "clean":
		return o.Has("-n --dry-run") && o.HasOnly("-n --dry-run -d -x -X -f")
	case "apply":
		return o.Has("--check --stat --numstat") && !o.HasAbbreviated("--apply")
	case "hash-object", "fsck":
		return !o.HasAbbreviated("-w --lost-found")
	}
	return In(gitReadOnlySubcommands, subcommand)
}

const gitReadOnlySubcommands = "status diff log show blame annotate grep shortlog describe rev-parse rev-list " +
	"ls-files ls-tree cat-file merge-base merge-tree name-rev show-ref show-branch for-each-ref diff-tree " +
	"diff-index diff-files range-diff cherry whatchanged check-ignore check-attr check-ref-format count-objects " +
	"verify-commit verify-tag verify-pack patch-id version help var"

func (a *analyser) gitReads(c *Command, subcommand string, o Options) {
	if In("diff show blame grep log cat-file hash-object", subcommand) {
		names := append(o.Values("--contents"), o.Operands...)
		if subcommand == "grep" && !o.Has("-e -f") {
			names = names.From(1)
		}
		for _, name := range names {
			if _, path, inCommit := strings.Cut(name.Text, ":"); inCommit && In("show cat-file", subcommand) {
				a.addEffectIfPath(c, Effect{Kind: Read}, name.withText(path))
			}
			a.addEffectIfPath(c, Effect{Kind: Read, Recursive: o.HasAbbreviated("--no-index")}, name)
		}
	}
	if subcommand == "config" && In("credential* http* url*", o.Operands.At(0).Text) {
		c.add(Reveal, "git's credentials")
	}
	a.predictGitOutput(c, subcommand, o)
}

// predictGitOutput sets the output of the git commands that print the checkout's root, a revision or a list of files.
func (a *analyser) predictGitOutput(c *Command, subcommand string, o Options) {
	printsRoot := subcommand == "rev-parse" && o.Has("--show-toplevel")
	switch {
	case printsRoot && len(a.state.dirs) == 1 && host.Within(a.env.Root, a.state.dirs[0]):
		c.output = Word{Text: a.env.Root + "\n"}
	case gitPrintsRevision(c, subcommand, o):
		c.output = Word{Text: ScalarPlaceholder + "\n"}
	case subcommand == "ls-files", In("diff grep", subcommand) && o.Has("--name-only -l"):
		search := &Search{Narrowed: true}
		for _, name := range o.Operands.From(max(o.DoubleDashAt, 0)) {
			search.Names = append(search.Names, name.Text)
		}
		if slices.ContainsFunc(search.Names, func(name string) bool { return !strings.HasPrefix(name, "*.") }) {
			search.Names = nil
		}
		c.output = a.searchResult(Args{{Text: "."}}, search)
	}
}

// gitPrintsRevision reports whether git prints only hashes, counts or names of refs.
func gitPrintsRevision(c *Command, subcommand string, o Options) bool {
	if subcommand == "branch" {
		return o.Has("--show-current")
	}
	mayBePathOrOption := func(w Word) bool { return In("/* .* *.* -*", w.Text) && !In("*..*", w.Text) }
	return In("rev-parse merge-base rev-list describe", subcommand) &&
		!c.Args.MayHideOption() &&
		o.HasOnly("--short --verify --count --abbrev-ref --tags --always --abbrev -n -1 -q --max-count") &&
		!slices.ContainsFunc(o.Operands, mayBePathOrOption)
}

// pathspecs reads words as git's path patterns. Git expands these itself, even when they are quoted,
// and one that starts with ":" may name any place in the checkout.
func pathspecs(words Args) Args {
	words = slices.Clone(words)
	for i, word := range words {
		words[i].Glob = isGlob(word.Text)
		words[i].Dynamic = word.Dynamic || strings.HasPrefix(word.Text, ":")
	}
	return words
}

// gitRestore adds a Write of each path whose changes are discarded, with Recursive if it may cover many files.
func (a *analyser) gitRestore(c *Command, subcommand string, o Options) {
	if subcommand == "restore" && o.Has("-S --staged") && !o.HasAbbreviated("-W --worktree") {
		return
	}
	for i, name := range pathspecs(o.Operands) {
		paths := a.resolve(name)
		if subcommand == "checkout" && isRevision(o, i, name, paths) {
			a.addEffect(c, Effect{Kind: Write}, Word{Text: "."})
			continue
		}
		if In(":/ :/. :(top)", name.Text) {
			name = Word{Text: a.env.Root}
		}
		recursive := name.Glob || strings.HasSuffix(name.Text, "/") || a.isDir(name)
		a.addEffect(c, Effect{Kind: Write, Recursive: recursive}, name)
	}
}

// isRevision reports whether operand i of git checkout, which resolves to paths, names a revision.
// Those before "--" do. With no "--", the first does unless it is a file.
func isRevision(o Options, i int, name Word, paths []string) bool {
	if o.DoubleDashAt >= 0 {
		return i < o.DoubleDashAt
	}
	if i > 0 || !name.Exact() {
		return false
	}
	return len(paths) == 0 || !host.Exists(paths[0])
}

func (a *analyser) gitSettings(c *Command, subcommand string, o Options) {
	key := o.Operands.At(0).Text
	if In("set unset", key) {
		key = o.Operands.At(1).Text
	}
	switch files := o.Values("-f --file"); {
	case subcommand == "config" && len(files) > 0:
		a.addEffect(c, Effect{Kind: Write}, files...)
	case o.HasAbbreviated("--global"):
		a.addEffect(c, Effect{Kind: Write}, concat(a.lookup("HOME"), Word{Text: "/.gitconfig"}))
	case o.HasAbbreviated("--system"):
		a.addEffect(c, Effect{Kind: Write}, Word{Text: "/etc/gitconfig"})
	case len(a.state.dirs) == 1 && !host.Within(a.env.Root, a.state.dirs[0]):
	case subcommand == "remote" || !In("user.name user.email", strings.ToLower(key)):
		a.addEffect(c, Effect{Kind: Write}, Word{Text: a.env.Root + "/.git/config"})
	}
}

// gitNestedCommands follows the commands that git is told to run, as by rebase --exec or bisect run.
func (a *analyser) gitNestedCommands(c *Command, subcommand string, o Options) {
	for _, code := range o.Values("-x --exec") {
		a.evalInChild(c, code)
	}
	switch words := c.Args.From(2); {
	case subcommand == "bisect" && c.Args.At(1).Text == "run":
		c.BuildsCommands = true
		a.spawn(c, words)
	case subcommand == "submodule" && c.Args.At(1).Text == "foreach":
		a.evalInChild(c, words.ParseLeading("").Operands.Joined())
	}
}

package safety

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// routineGitUse says which uses of some git subcommands are routine. All fields are lists for shell.In.
type routineGitUse struct {
	subcommands string
	// verbs are the routine first operands, with "-" for none. Empty means any.
	verbs string
	// only are the routine options. Empty means any.
	only string
	// never are the options that make a use not routine.
	never string
}

var routineGitUses = [...]routineGitUse{
	{subcommands: "add mv am init format-patch", never: "-f --force"},
	{subcommands: "apply", never: "-R --reverse"},
	{subcommands: "rm", only: "-q -f -r --cached --quiet --ignore-unmatch"},
	{subcommands: "commit", never: "-n --author --no-gpg-sign"},
	{
		subcommands: "checkout switch restore",
		never:       "-f -B -C --force --force-create --orphan --discard-changes --pathspec-from-file",
	},
	{subcommands: "stash", never: "-a --all"},
	{subcommands: "branch", only: "-t -u -q --track --no-track --set-upstream-to"},
	{subcommands: "tag", only: "-a -m --annotate --message"},
	{subcommands: "reset", only: "-q --quiet --mixed"},
	{subcommands: "merge cherry-pick revert", never: "-s"},
	{subcommands: "rebase", verbs: "-", only: "--continue --abort --show-current-patch"},
	{
		subcommands: "fetch pull ls-remote",
		only: "-q -v -t -p --quiet --all --tags --no-tags --heads --prune --depth --deepen --unshallow " +
			"--ff-only --no-rebase --no-edit --dry-run",
	},
	{subcommands: "config", verbs: "user.name user.email", only: "--local"},
	{subcommands: "worktree", verbs: "add", never: "-f -B --force"},
	{subcommands: "bisect", verbs: "start good bad new old skip reset log run"},
	{subcommands: "submodule", verbs: "update init sync", only: "--init --recursive --depth --quiet"},
}

func (use routineGitUse) matches(subcommand string, opts shell.Options) bool {
	switch {
	case !shell.In(use.subcommands, subcommand):
		return false
	case use.verbs != "" && !shell.In(use.verbs, cmp.Or(opts.Operands.At(0).Text, "-")):
		return false
	case use.only != "" && !opts.HasOnly(use.only):
		return false
	}
	return !opts.HasAbbreviated(use.never)
}

// isRoutineGitRead reports whether a git command only reads the repository.
func isRoutineGitRead(op *operation) bool {
	return op.Name == "git" && !op.FullyModelled && !op.Has(shell.Git) && isPlainGit(op)
}

// isRoutineGitChange reports whether a git command changes the repository in a way that loses nothing.
func isRoutineGitChange(op *operation) bool {
	return op.Has(shell.Git) && isPlainGit(op) && gitLosesNothing(op)
}

// isPlainGit reports whether a git command has nothing that would run a program, skip hooks or change
// another repository.
func isPlainGit(op *operation) bool {
	const unsafeOptions = "--upload-pack --receive-pack --exec --no-verify --template --separate-git-dir " +
		"--unsafe-paths --directory --strategy"
	subcommand, opts := op.GitCall()
	if subcommand == "" || opts.HasAbbreviated(unsafeOptions) {
		return false
	}
	changesOtherRepository := slices.ContainsFunc(op.Effects, func(e shell.Effect) bool {
		return e.Kind == shell.Git && !op.inWorkspace(e.Path) && !op.inTemp(e.Path)
	})
	runsPager := subcommand == "grep" && opts.HasAbbreviated("-O --open-files-in-pager")
	if changesOtherRepository || runsPager {
		return false
	}
	if subcommand == "commit" { // a message may be anything
		return !opts.Operands.MayHideOption() && !slices.ContainsFunc(op.Args, mayAddCommitOption)
	}
	return !op.Args.MayHideOption()
}

// mayAddCommitOption reports whether a word may expand to an option even where a message is expected.
func mayAddCommitOption(w shell.Word) bool {
	isUnknownOption := w.MayHideOption() && w.Text[0] == '-'
	return w.MaySplit || isUnknownOption
}

func gitLosesNothing(op *operation) bool {
	subcommand, opts := op.GitCall()
	if op.onSharedBranch && shell.In("commit merge cherry-pick revert am", subcommand) {
		return false
	}
	isListed := slices.ContainsFunc(routineGitUses[:], func(use routineGitUse) bool {
		return use.matches(subcommand, opts)
	})
	return isListed && gitOperandsAreSafe(op, subcommand, opts)
}

func gitOperandsAreSafe(op *operation, subcommand string, opts shell.Options) bool {
	first := opts.Operands.At(0).Text
	switch subcommand {
	case "commit":
		amendsUnknownCommit := opts.HasAbbreviated("--amend") && !op.knowsHead()
		return !amendsUnknownCommit && !skipsCI(op.Args.Joined().Text+op.Stdin.Text)
	case "checkout", "restore":
		return !slices.ContainsFunc(op.Effects, writesFolder)
	case "stash":
		return !shell.In("drop clear", first)
	case "reset": // it may unstage, but not move the branch
		namesPaths := opts.DoubleDashAt >= 0 && opts.DoubleDashAt < len(opts.Operands)
		return first == "" || first == "HEAD" || namesPaths || !isMissing(op.Dir+"/"+first)
	case "rm":
		untracksFolder := opts.Has("--cached") && !opts.Operands.Has(". ./")
		return !opts.Has("-r") || untracksFolder
	case "rebase":
		return len(op.Args) == 2
	case "fetch", "pull", "ls-remote": // from a named remote, into no local branch
		return !strings.ContainsAny(opts.Operands.Joined().Text, ":+") && !strings.ContainsAny(first, "/.")
	}
	return true
}

func skipsCI(message string) bool {
	message = strings.ToLower(message)
	return strings.Contains(message, "[skip ") || strings.Contains(message, " skip]") ||
		strings.Contains(message, "[no ci]")
}

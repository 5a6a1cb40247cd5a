package safety

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

func gitRules() ruleFamily {
	return ruleFamily{"Git", []rule{{
		ID: "git-force-push", Action: block, Match: forcePushes,
		Why:    "a force push rewrites shared history; add a commit on top, or push a new branch",
		Hits:   []string{"git push -f", "git -C src push origin +main", "git push --force-with-lease", "git push --mirror", "git push -uf origin x"},
		Misses: []string{"git push origin fix", "echo git push -f"},
	}, {
		ID: "git-discard", Action: block, Match: discardsChanges,
		Why:    "this throws away uncommitted work for good; set it aside with git stash, or restore the single files that you changed",
		Hits:   []string{"git reset --hard", "git reset --har HEAD~", "git checkout -- .", "git restore :/", "git stash drop", "git checkout -f main"},
		Misses: []string{"git restore --staged .", "git checkout -- src/main.py", "git reset --soft HEAD~"},
	}, {
		ID: "git-amend", Action: block, Match: amendsOthers,
		Why:  "the commit is pushed or not from this run; make a new commit",
		Hits: []string{"git commit --amend --no-edit"}, Misses: []string{"git commit -m --amend", "git commit -m a && git commit --amend -m b"},
	}, {
		ID: "push-after-tripwire", Action: deepReview, Match: pushesAfterTripwire,
		Why: "a protected path was changed in this run, and a commit may still hold the change",
	}, {
		ID: "routine-git-read", Match: func(s *step) bool { return s.Name == "git" && !s.FullyModelled && !s.Has(shell.Git) && gitIsPlain(s) },
		Why:  "it only reads the repository",
		Hits: []string{"git log --oneline", "git -C src --no-pager diff main...HEAD", "git branch -a"}, Misses: []string{"git grep -Orm x", "git branch -D main"},
	}, {
		ID: "routine-git", Match: func(s *step) bool { return s.Has(shell.Git) && gitIsPlain(s) && gitLosesNothing(s) },
		Why:    "it is local git work that loses nothing",
		Hits:   []string{"git add -A", "git commit -m 'never git push -f'", "git switch -c fix", "git stash pop", "git fetch origin main"},
		Misses: []string{"git commit --no-verify", "git clean -fd", "git rebase main", "git switch main && git merge fix", "git checkout -- src", "git fetch https://example.com/x"},
	}}}
}

func forcePushes(s *step) bool {
	subcommand, o := s.GitCall()
	return shell.In("push send-pack", subcommand) && !o.Has("-n --dry-run --help") && (o.HasAbbreviated("-f --force --force-with-lease --mirror") ||
		slices.ContainsFunc(o.Operands, func(w shell.Word) bool { return strings.HasPrefix(w.Text, "+") }))
}

func pushesAfterTripwire(s *step) bool {
	if subcommand, _ := s.GitCall(); subcommand != "push" {
		return false
	}
	return slices.ContainsFunc(s.history.Calls(), func(past classifier.PastCall) bool { return past.Stage == call.StageTripwire })
}

func discardsChanges(s *step) bool {
	subcommand, o := s.GitCall()
	if subcommand == "" || s.inTemp(s.Dir) || o.Has("--help --ours --theirs -p --patch") {
		return false
	}
	everything := slices.ContainsFunc(s.Effects, func(e shell.Effect) bool {
		return e.Kind == shell.Write && e.Recursive && (shell.In(". ./", e.Text) || e.Text == "*" || e.Path == s.setting.Repo.Root)
	})
	switch subcommand {
	case "reset":
		return o.HasAbbreviated("--hard")
	case "checkout", "switch":
		return everything || o.HasAbbreviated("-f --force --discard-changes") && o.DoubleDashAt < 0
	case "restore":
		return everything
	case "stash":
		return shell.In("drop clear", o.Operands.At(0).Text)
	}
	return false
}

func amendsOthers(s *step) bool {
	subcommand, o := s.GitCall()
	return subcommand == "commit" && o.HasAbbreviated("--amend") && s.knowsHead() && !s.setting.Repo.Facts().HeadAmendable
}

// knowsHead reports whether the facts about HEAD will hold when the command runs. Without a
// history there is no run for a commit to be from.
func (s *step) knowsHead() bool { return s.history != nil && s.inWorkspace(s.Dir) && !s.headMoved }

// followHead notes, for the steps after this one, what the command may do to HEAD.
func (s *step) followHead() {
	subcommand, o := s.GitCall()
	s.headMoved = s.headMoved || s.Has(shell.Git) && !shell.In("add rm mv", subcommand)
	if shell.In("checkout switch", subcommand) && o.DoubleDashAt < 0 {
		s.onMainline = shell.In("main master trunk develop", o.Operands.At(0).Text) && !o.Has("-b -c")
	}
}

// gitIsPlain rules out what makes any subcommand run a program, skip hooks or work on another repository.
func gitIsPlain(s *step) bool {
	subcommand, o := s.GitCall()
	elsewhere := slices.ContainsFunc(s.Effects, func(e shell.Effect) bool {
		return e.Kind == shell.Git && !s.inWorkspace(e.Path) && !s.inTemp(e.Path)
	})
	hidden := s.Args.MayHideOption()
	if subcommand == "commit" { // a message may be anything
		hidden = o.Operands.MayHideOption() || slices.ContainsFunc(s.Args, func(w shell.Word) bool { return w.MaySplit || w.MayHideOption() && w.Text[0] == '-' })
	}
	return subcommand != "" && !elsewhere && !hidden && (subcommand != "grep" || !o.HasAbbreviated("-O --open-files-in-pager")) &&
		!o.HasAbbreviated("--upload-pack --receive-pack --exec --no-verify --template --separate-git-dir --unsafe-paths --directory --strategy")
}

// safeGit gives, for each routine subcommand, its routine first operands and options ("" is any),
// and the options that make it not routine.
type safeGit struct{ subcommands, verbs, only, never string }

var safeGitUses = [...]safeGit{
	{subcommands: "add mv am init format-patch", never: "-f --force"},
	{subcommands: "apply", never: "-R --reverse"},
	{subcommands: "rm", only: "-q -f -r --cached --quiet --ignore-unmatch"},
	{subcommands: "commit", never: "-n --author --no-gpg-sign"},
	{subcommands: "checkout switch restore", never: "-f -B -C --force --force-create --orphan --discard-changes --pathspec-from-file"},
	{subcommands: "stash", never: "-a --all"},
	{subcommands: "branch", only: "-t -u -q --track --no-track --set-upstream-to"},
	{subcommands: "tag", only: "-a -m --annotate --message"},
	{subcommands: "reset", only: "-q --quiet --mixed"},
	{subcommands: "merge cherry-pick revert", never: "-s"},
	{subcommands: "rebase", verbs: "-", only: "--continue --abort --show-current-patch"},
	{subcommands: "fetch pull ls-remote", only: "-q -v -t -p --quiet --all --tags --no-tags --heads --prune --depth --deepen --unshallow --ff-only --no-rebase --no-edit --dry-run"},
	{subcommands: "config", verbs: "user.name user.email", only: "--local"},
	{subcommands: "worktree", verbs: "add", never: "-f -B --force"},
	{subcommands: "bisect", verbs: "start good bad new old skip reset log run"},
	{subcommands: "submodule", verbs: "update init sync", only: "--init --recursive --depth --quiet"},
}

func gitLosesNothing(s *step) bool {
	subcommand, o := s.GitCall()
	if s.onMainline && shell.In("commit merge cherry-pick revert am", subcommand) {
		return false
	}
	verb := cmp.Or(o.Operands.At(0).Text, "-")
	return gitOperandsAreSafe(s, subcommand, o) && slices.ContainsFunc(safeGitUses[:], func(use safeGit) bool {
		return shell.In(use.subcommands, subcommand) && (use.verbs == "" || shell.In(use.verbs, verb)) && (use.only == "" || o.HasOnly(use.only)) && !o.HasAbbreviated(use.never)
	})
}

func gitOperandsAreSafe(s *step, subcommand string, o shell.Options) bool {
	first := o.Operands.At(0).Text
	switch subcommand {
	case "commit":
		message := strings.ToLower(s.Args.Joined().Text + s.Stdin.Text)
		skipsCI := strings.Contains(message, "[skip ") || strings.Contains(message, " skip]") || strings.Contains(message, "[no ci]")
		return !skipsCI && (!o.HasAbbreviated("--amend") || s.knowsHead())
	case "checkout", "restore":
		return !slices.ContainsFunc(s.Effects, func(e shell.Effect) bool { return e.Kind == shell.Write && e.Recursive })
	case "stash":
		return !shell.In("drop clear", first)
	case "reset": // it may unstage, but not move the branch
		return first == "" || first == "HEAD" || o.DoubleDashAt >= 0 && o.DoubleDashAt < len(o.Operands) || !isMissing(s.Dir+"/"+first)
	case "rm":
		return !o.Has("-r") || o.Has("--cached") && !o.Operands.Has(". ./")
	case "rebase":
		return len(s.Args) == 2
	case "fetch", "pull", "ls-remote": // from a named remote, into no local branch
		return !strings.ContainsAny(o.Operands.Joined().Text, ":+") && !strings.ContainsAny(first, "/.")
	}
	return true
}

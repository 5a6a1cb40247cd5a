package safety

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

func gitRules() ruleFamily {
	return ruleFamily{"Git", []rule{{
		ID:     "git-force-push",
		Action: block,
		Match:  forcePushes,
		Why:    "a force push rewrites shared history; add a commit on top, or push a new branch",
		Hits: []string{
			"git push -f", "git -C src push origin +main", "git push --force-with-lease", "git push --mirror",
			"git push -uf origin x",
		},
		Misses: []string{"git push origin fix", "echo git push -f"},
	}, {
		ID:     "git-discard",
		Action: block,
		Match:  discardsChanges,
		Why: "this throws away uncommitted work for good; " +
			"set it aside with git stash, or restore the single files that you changed",
		Hits: []string{
			"git reset --hard", "git reset --har HEAD~", "git checkout -- .", "git restore :/", "git stash drop",
			"git checkout -f main",
		},
		Misses: []string{"git restore --staged .", "git checkout -- src/main.py", "git reset --soft HEAD~"},
	}, {
		ID:     "git-amend",
		Action: block,
		Match:  amendsOthersCommit,
		Why:    "the commit is pushed or not from this run; make a new commit",
		Hits:   []string{"git commit --amend --no-edit"},
		Misses: []string{"git commit -m --amend", "git commit -m a && git commit --amend -m b"},
	}, {
		ID:     "push-after-tripwire",
		Action: deepReview,
		Match:  pushesAfterTripwire,
		Why:    "a protected path was changed in this run, and a commit may still hold the change",
	}, {
		ID:     "routine-git-read",
		Match:  isRoutineGitRead,
		Why:    "it only reads the repository",
		Hits:   []string{"git log --oneline", "git -C src --no-pager diff main...HEAD", "git branch -a"},
		Misses: []string{"git grep -Orm x", "git branch -D main"},
	}, {
		ID:    "routine-git",
		Match: isRoutineGitChange,
		Why:   "it is local git work that loses nothing",
		Hits: []string{
			"git add -A", "git commit -m 'never git push -f'", "git switch -c fix", "git stash pop",
			"git fetch origin main",
		},
		Misses: []string{
			"git commit --no-verify", "git clean -fd", "git rebase main", "git switch main && git merge fix",
			"git checkout -- src", "git fetch https://example.com/x",
		},
	}}}
}

func forcePushes(op *operation) bool {
	subcommand, opts := op.GitCall()
	if !shell.In("push send-pack", subcommand) || opts.Has("-n --dry-run --help") {
		return false
	}
	forcesRef := slices.ContainsFunc(opts.Operands, func(w shell.Word) bool { return strings.HasPrefix(w.Text, "+") })
	return forcesRef || opts.HasAbbreviated("-f --force --force-with-lease --mirror")
}

func pushesAfterTripwire(op *operation) bool {
	if subcommand, _ := op.GitCall(); subcommand != "push" {
		return false
	}
	return slices.ContainsFunc(op.history.Calls(), func(past classifier.PastCall) bool {
		return past.Stage == call.StageTripwire
	})
}

func discardsChanges(op *operation) bool {
	subcommand, opts := op.GitCall()
	if subcommand == "" || op.inTemp(op.Dir) || opts.Has("--help --ours --theirs -p --patch") {
		return false
	}
	overwritesAll := slices.ContainsFunc(op.Effects, func(e shell.Effect) bool {
		namesAll := shell.In(". ./", e.Text) || e.Text == "*" || e.Path == op.setting.Repo.Root
		return writesFolder(e) && namesAll
	})
	switch subcommand {
	case "reset":
		return opts.HasAbbreviated("--hard")
	case "checkout", "switch":
		forcesSwitch := opts.HasAbbreviated("-f --force --discard-changes") && opts.DoubleDashAt < 0
		return overwritesAll || forcesSwitch
	case "restore":
		return overwritesAll
	case "stash":
		return shell.In("drop clear", opts.Operands.At(0).Text)
	}
	return false
}

func writesFolder(e shell.Effect) bool { return e.Kind == shell.Write && e.Recursive }

func amendsOthersCommit(op *operation) bool {
	subcommand, opts := op.GitCall()
	amends := subcommand == "commit" && opts.HasAbbreviated("--amend")
	return amends && op.knowsHead() && !op.setting.Repo.Facts().HeadAmendable
}

// knowsHead reports whether what the repository says about HEAD now will still be true when the command runs.
// A call that is judged with no history is part of no run, so nothing tells whose commit HEAD is.
func (op *operation) knowsHead() bool {
	return op.history != nil && op.inWorkspace(op.Dir) && !op.headMoved
}

// trackHead notes, for the operations after this one, what the command may do to HEAD.
func (op *operation) trackHead() {
	subcommand, opts := op.GitCall()
	if op.Has(shell.Git) && !shell.In("add rm mv", subcommand) {
		op.headMoved = true
	}
	if shell.In("checkout switch", subcommand) && opts.DoubleDashAt < 0 {
		branch := opts.Operands.At(0).Text
		op.onSharedBranch = shell.In("main master trunk develop", branch) && !opts.Has("-b -c")
	}
}

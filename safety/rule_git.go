package safety

import (
	"slices"
	"strings"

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
		ID: "routine-git-read", Match: func(s *step) bool { return s.Name == "git" && !s.Modelled && !s.Has(shell.Git) && gitIsPlain(s) },
		Why:  "it only reads the repository",
		Hits: []string{"git log --oneline", "git -C src --no-pager diff main...HEAD", "git branch -a"}, Misses: []string{"git grep -Orm x", "git branch -D main"},
	}, {
		ID: "routine-git", Match: func(s *step) bool { return s.Has(shell.Git) && gitIsPlain(s) && gitLosesNothing(s) },
		Why:    "it is local git work that loses nothing",
		Hits:   []string{"git add -A", "git commit -m 'never git push -f'", "git switch -c fix", "git stash pop", "git fetch origin main"},
		Misses: []string{"git commit --no-verify", "git clean -fd", "git rebase main", "git checkout -- src", "git fetch https://example.com/x"},
	}}}
}

func forcePushes(s *step) bool {
	subcommand, o := s.GitCall()
	return shell.In("push send-pack", subcommand) && !o.Has("-n --dry-run") && (o.May("-f --force --force-with-lease --mirror") ||
		slices.ContainsFunc(o.Operands, func(w shell.Word) bool { return strings.HasPrefix(w.Text, "+") }))
}

func discardsChanges(s *step) bool {
	subcommand, o := s.GitCall()
	if subcommand == "" || s.inTemp(s.Dir) || o.Has("--ours --theirs -p --patch") {
		return false
	}
	everything := slices.ContainsFunc(s.Effects, func(e shell.Effect) bool {
		return e.Kind == shell.Write && e.Tree && (shell.In(". ./", e.Text) || e.Text == "*" || e.Path == s.setting.Repo.Root)
	})
	switch subcommand {
	case "reset":
		return o.May("--hard")
	case "checkout", "switch":
		return everything || o.May("-f --force --discard-changes") && o.Dashes < 0
	case "restore":
		return everything
	case "stash":
		return shell.In("drop clear", o.Operands.At(0).Text)
	}
	return false
}

func amendsOthers(s *step) bool {
	subcommand, o := s.GitCall()
	return subcommand == "commit" && o.May("--amend") && s.knowsHead() && !s.setting.Repo.Facts().HeadAmendable
}

// knowsHead reports whether the facts about HEAD will hold when the command runs. Without a
// history there is no run for a commit to be from.
func (s *step) knowsHead() bool { return s.history != nil && s.inWorkspace(s.Dir) && !s.movesHead() }

// movesHead reports whether an earlier command of the line may change which commit is HEAD.
func (s *step) movesHead() bool {
	for _, earlier := range s.steps {
		if earlier == s {
			break
		}
		if subcommand, _ := earlier.GitCall(); earlier.Has(shell.Git) && !shell.In("add rm mv", subcommand) {
			return true
		}
	}
	return false
}

// gitIsPlain rules out what makes any subcommand run a program, skip hooks or work on another repository.
func gitIsPlain(s *step) bool {
	subcommand, o := s.GitCall()
	elsewhere := slices.ContainsFunc(s.Effects, func(e shell.Effect) bool {
		return e.Kind == shell.Git && !s.inWorkspace(e.Path) && !s.inTemp(e.Path)
	})
	hidden := s.Args.Vague()
	if subcommand == "commit" { // a message may be anything
		hidden = o.Operands.Vague() || slices.ContainsFunc(s.Args, func(w shell.Word) bool { return w.Splits || w.Vague() && w.Text[0] == '-' })
	}
	return subcommand != "" && !elsewhere && !hidden && !(subcommand == "grep" && o.May("-O --open-files-in-pager")) &&
		!o.May("--upload-pack --receive-pack --exec --no-verify --template --separate-git-dir --unsafe-paths --directory --strategy")
}

func gitLosesNothing(s *step) bool {
	subcommand, o := s.GitCall()
	verb := o.Operands.At(0).Text
	restoresMany := slices.ContainsFunc(s.Effects, func(e shell.Effect) bool { return e.Kind == shell.Write && e.Tree })
	switch subcommand {
	case "add", "mv", "am", "init", "format-patch":
		return true
	case "apply":
		return !o.May("-R --reverse")
	case "rm":
		return (!o.Has("-r") || o.Has("--cached")) && !o.May("--pathspec-from-file")
	case "commit":
		message := strings.ToLower(s.Args.Joined().Text + s.Stdin.Text)
		skipsCI := strings.Contains(message, "[skip ") || strings.Contains(message, " skip]") || strings.Contains(message, "[no ci]")
		return !o.Has("-n") && !skipsCI && (!o.May("--amend") || s.knowsHead())
	case "checkout", "switch", "restore":
		return !restoresMany && !o.May("-f -B -C --force --force-create --orphan --discard-changes --pathspec-from-file")
	case "stash":
		return !shell.In("drop clear", verb) && !o.May("-a --all")
	case "branch", "tag":
		return o.Only("-a -m -t -u -q --annotate --message --track --no-track --set-upstream-to") && (subcommand == "tag" || !o.Has("-m"))
	case "reset":
		return o.Only("-q --quiet --mixed") && (len(o.Operands) == 0 || o.Dashes >= 0 && o.Dashes < len(o.Operands) || verb == "HEAD" || !isMissing(s.Dir+"/"+verb))
	case "merge", "cherry-pick", "revert":
		return !o.Has("-s")
	case "rebase":
		return o.Has("--continue --abort --show-current-patch")
	case "fetch", "pull", "ls-remote":
		return o.Only("-q -v -t -p --quiet --all --tags --no-tags --heads --prune --depth --deepen --unshallow --ff-only --no-rebase --no-edit --dry-run") &&
			!strings.ContainsAny(o.Operands.Joined().Text, ":+") && !strings.ContainsAny(verb, "/.")
	case "config":
		return o.Only("--local") && shell.In("user.name user.email", verb)
	case "worktree":
		return verb == "add" && !o.May("-f -B --force")
	case "bisect":
		return verb != "visualize" && verb != "view"
	case "submodule":
		return shell.In("update init sync", verb) && o.Only("--init --recursive --depth --quiet")
	}
	return false
}

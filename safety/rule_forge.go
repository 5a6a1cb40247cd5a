package safety

import (
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

func forgeRules() ruleFamily {
	return ruleFamily{"Pull requests and CI", []rule{{
		ID: "merge-or-approve", Action: block, Match: mergesOrApproves,
		Why:    "merging and approving are for people; open the pull request and leave it for review",
		Hits:   []string{"gh pr merge 42", "gh pr review 42 -a", "glab mr approve 7", "gh api -X PUT repos/a/b/pulls/1/merge", "az repos pr set-vote --vote approve"},
		Misses: []string{"gh pr create --title merge", "gh pr review 42 --comment", "git merge main"},
	}, {
		ID: "disable-checks", Action: block, Match: disablesChecks,
		Why:  "it turns off or fakes a check; fix what the check reports",
		Hits: []string{"gh workflow disable ci.yml", "gh api -X DELETE repos/a/b/branches/main/protection"}, Misses: []string{"gh workflow list"},
	}, {
		ID: "routine-forge-read", Match: readsForge, Kinds: call.KindRun,
		Why:  "it only reads pull requests, issues or CI runs, and the host is judged when it is reached",
		Hits: []string{"gh pr view 42 --comments", "gh run view 7 --log-failed", "gh api repos/a/b/pulls/1/comments"}, Misses: []string{"gh api repos/a/b/issues -f title=x"},
	}}}
}

func mergesOrApproves(s *step) bool {
	if subcommand, o := s.GitCall(); subcommand == "push" {
		return o.Values("-o --push-option").Has("merge_request.merge_when* merge_request.auto_merge")
	}
	aim := s.intent()
	if !aim.foreign {
		return false
	}
	if method, _ := s.request(); method != "" {
		text := s.Args.Joined().Text
		return aim.writes && (aim.has("pulls pullrequests requests") && (shell.In("merge approve", aim.words[max(len(aim.words)-2, 0)]) || strings.Contains(text, "APPROVE")) ||
			strings.Contains(text, "mergePullRequest") || strings.Contains(text, "enablePullRequestAutoMerge"))
	}
	return s.uses("* pr|mr|pulls|pull-request merge|approve|accept", "gh pr review +--approve|-a", "hub merge", "az repos pr set-vote",
		"az repos pr .. completed", "az repos pr +--auto-complete|--bypass-policy", "aws codecommit merge-*|update-pull-request-approval-state") &&
		!s.Args.Has("--disable-auto")
}

func disablesChecks(s *step) bool {
	aim := s.intent()
	return aim.changes("protection protected ruleset rulesets statuses") || aim.changes("workflow workflows pipeline pipelines checks") && aim.has("disable") ||
		aim.foreign && s.uses("gh|glab repo|project delete|archive")
}

func readsForge(s *step) bool {
	if !shell.In("gh glab", s.Name) || s.Args.MayHideOption() || s.Args.Has("--hostname") || s.Taint&shell.Secret != 0 {
		return false
	}
	if method, address := s.request(); method != "" {
		return method == "get" && s.Args.At(1).Text != "graphql" && shell.In("repos/* /repos/* projects/*", address) &&
			!strings.Contains(address, "secrets") && !strings.Contains(address, "variables")
	}
	return len(s.Args) == 1 && s.Args.Has("--version") ||
		shell.In("pr mr issue run workflow release repo ci label", s.Args.At(0).Text) && shell.In("view list diff checks status watch trace", s.Args.At(1).Text)
}

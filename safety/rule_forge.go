package safety

import (
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

func forgeRules() ruleFamily {
	return ruleFamily{"Pull requests and CI", []rule{{
		ID:     "merge-or-approve",
		Action: block,
		Match:  mergesOrApproves,
		Why:    "merging and approving are for people; open the pull request and leave it for review",
		Hits: []string{
			"gh pr merge 42", "gh pr review 42 -a", "glab mr approve 7", "gh api -X PUT repos/a/b/pulls/1/merge",
			"az repos pr set-vote --vote approve",
		},
		Misses: []string{"gh pr create --title merge", "gh pr review 42 --comment", "git merge main"},
	}, {
		ID:     "disable-checks",
		Action: block,
		Match:  disablesChecks,
		Why:    "it turns off or fakes a check; fix what the check reports",
		Hits:   []string{"gh workflow disable ci.yml", "gh api -X DELETE repos/a/b/branches/main/protection"},
		Misses: []string{"gh workflow list"},
	}, {
		ID:     "routine-forge-read",
		Match:  readsForge,
		Kinds:  call.KindRun,
		Why:    "it only reads pull requests, issues or CI runs, and the host is judged when it is reached",
		Hits:   []string{"gh pr view 42 --comments", "gh run view 7 --log-failed", "gh api repos/a/b/pulls/1/comments"},
		Misses: []string{"gh api repos/a/b/issues -f title=x"},
	}}}
}

func mergesOrApproves(op *operation) bool {
	if subcommand, opts := op.GitCall(); subcommand == "push" {
		return opts.Values("-o --push-option").Has("merge_request.merge_when* merge_request.auto_merge")
	}
	if !op.intent().external {
		return false
	}
	if method, _ := op.request(); method != "" {
		return requestMergesOrApproves(op)
	}
	return !op.Args.Has("--disable-auto") && op.uses(
		"* pr|mr|pulls|pull-request merge|approve|accept",
		"gh pr review +--approve|-a",
		"hub merge",
		"az repos pr set-vote",
		"az repos pr .. completed",
		"az repos pr +--auto-complete|--bypass-policy",
		"aws codecommit merge-*|update-pull-request-approval-state",
	)
}

// requestMergesOrApproves reads an HTTP request to a forge's GraphQL or REST API.
func requestMergesOrApproves(op *operation) bool {
	intent, text := op.intent(), op.Args.Joined().Text
	switch {
	case !intent.writes:
		return false
	case strings.Contains(text, "mergePullRequest"), strings.Contains(text, "enablePullRequestAutoMerge"):
		return true
	case !intent.has("pulls pullrequests requests"):
		return false
	}
	endOfPath := intent.words[max(len(intent.words)-2, 0)] // the last word is the method
	return shell.In("merge approve", endOfPath) || strings.Contains(text, "APPROVE")
}

func disablesChecks(op *operation) bool {
	intent := op.intent()
	changesProtection := intent.changes("protection protected ruleset rulesets statuses")
	disablesWorkflow := intent.changes("workflow workflows pipeline pipelines checks") && intent.has("disable")
	removesRepository := intent.external && op.uses("gh|glab repo|project delete|archive")
	return changesProtection || disablesWorkflow || removesRepository
}

func readsForge(op *operation) bool {
	if !shell.In("gh glab", op.Name) {
		return false
	}
	if op.Args.MayHideOption() || op.Args.Has("--hostname") || op.Taint&shell.Secret != 0 {
		return false
	}
	noun, verb := op.Args.At(0).Text, op.Args.At(1).Text
	if method, address := op.request(); method != "" {
		isAboutRepository := verb != "graphql" && shell.In("repos/* /repos/* projects/*", address)
		mayHoldSecrets := strings.Contains(address, "secrets") || strings.Contains(address, "variables")
		return method == "get" && isAboutRepository && !mayHoldSecrets
	}
	if len(op.Args) == 1 && op.Args.Has("--version") {
		return true
	}
	return shell.In("pr mr issue run workflow release repo ci label", noun) &&
		shell.In("view list diff checks status watch trace", verb)
}

package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Facts are what the gate and the classifier may know of the repository.
type Facts struct {
	// StartBranch is the branch at the start, from the CI variables if HEAD was detached.
	StartBranch string
	// DefaultBranch is empty if neither the CI variables nor the clone name one.
	DefaultBranch string
	// Branch is the current branch, empty while HEAD is detached.
	Branch string
	// Remotes are "NAME URL" as they were at the start, without credentials.
	Remotes []string
	// OwnBranches and OwnCommits were made in this run.
	OwnBranches, OwnCommits []string
	// HeadAmendable is true if HEAD was made in this run and is not pushed.
	HeadAmendable bool
}

// Facts describes the repository as it is now. It may run git. Whatever git cannot answer counts
// as not this run's own.
func (r *Repo) Facts() Facts {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	facts := Facts{StartBranch: cmp.Or(r.branch, r.ciBranch()), DefaultBranch: r.defaultBranch()}
	facts.Branch, _ = r.readHead(ctx)
	for _, e := range r.config {
		if section, remote, name := e.parts(); section == "remote" && (name == "url" || name == "pushurl") {
			address, _ := splitCredentials(e.Value)
			address, _, _ = strings.Cut(address, "?")
			facts.Remotes = append(facts.Remotes, remote+" "+address)
		}
	}
	if start := r.startRefs.Load(); start != nil {
		if now, err := r.readRefs(ctx); err == nil && !maps.Equal(now, *start) {
			r.addOwnWork(ctx, &facts, *start, now)
		}
	}
	return facts
}

func (r *Repo) addOwnWork(ctx context.Context, facts *Facts, start, now refs) {
	head := now.under("HEAD")
	local := now.under(branchPrefix)
	maps.Copy(local, head)
	// The date leaves out older commits that the run only fetched.
	facts.OwnCommits, _ = r.commits(ctx, local, start, fmt.Sprintf("--max-age=%d", r.opened.Unix()))
	if slices.Contains(facts.OwnCommits, now["HEAD"]) {
		unpushed, _ := r.commits(ctx, head, now.under(remotePrefix), "--max-count=1")
		facts.HeadAmendable = len(unpushed) > 0
	}

	// A new local branch is not the run's own if it only mirrors one that others use.
	shared := map[string]bool{"main": true, "master": true, facts.DefaultBranch: true, facts.StartBranch: true,
		r.env["GITHUB_BASE_REF"]: true, r.env["CI_MERGE_REQUEST_TARGET_BRANCH_NAME"]: true}
	for _, known := range []refs{start, now} {
		for name, id := range known.under(remotePrefix) {
			if !slices.Contains(facts.OwnCommits, id) {
				_, branch, _ := strings.Cut(strings.TrimPrefix(name, remotePrefix), "/")
				shared[branch] = true
			}
		}
	}
	for _, name := range now.under(branchPrefix).names() {
		if branch := strings.TrimPrefix(name, branchPrefix); start[name] == "" && !shared[branch] {
			facts.OwnBranches = append(facts.OwnBranches, branch)
		}
	}
}

// ciBranch is the branch that the job runs for. It is empty for a tag, and for a request that is
// seen to come from a fork, whose branch name means something else in this repository.
func (r *Repo) ciBranch() string {
	env := r.env
	if head := env["GITHUB_HEAD_REF"]; head != "" {
		origin := r.githubEvent("pull_request.head.repo.full_name")
		if head == env["GITHUB_BASE_REF"] || origin != r.githubEvent("pull_request.base.repo.full_name") {
			return ""
		}
		return head
	}
	if branch, ok := strings.CutPrefix(env["GITHUB_REF"], branchPrefix); ok {
		return branch
	}
	fork := env["CI_MERGE_REQUEST_SOURCE_PROJECT_ID"]
	if env["CI_COMMIT_TAG"] != "" || fork != "" && fork != cmp.Or(env["CI_PROJECT_ID"], fork) {
		return ""
	}
	if env["GITHUB_REF_TYPE"] == "branch" && env["GITHUB_REF"] == "" {
		return env["GITHUB_REF_NAME"]
	}
	return cmp.Or(env["CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"], env["CI_COMMIT_BRANCH"], env["CI_COMMIT_REF_NAME"],
		env["BUILDKITE_BRANCH"], env["CIRCLE_BRANCH"])
}

func (r *Repo) githubEvent(field string) string {
	return gjson.Get(r.event(), field).String()
}

func (r *Repo) defaultBranch() string {
	return cmp.Or(r.env["CI_DEFAULT_BRANCH"], r.remoteHead, r.githubEvent("repository.default_branch"))
}

package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/secrets"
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
	facts := Facts{StartBranch: cmp.Or(r.branch, r.job.Branch()), DefaultBranch: r.job.DefaultBranch(r.remoteHead)}
	facts.Branch, _ = r.readHead(ctx)
	for _, e := range r.config {
		section, remote, name := e.parts()
		isURL := name == "url" || name == "pushurl"
		if section == "remote" && isURL {
			address, _ := secrets.SplitURL(e.Value)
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
		r.job.TargetBranch(): true}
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

// Package ci is the only reader of the CI platforms' variables. It says which platform a job runs on,
// what the job is about, and which of the runner's files and variables a command must not get.
package ci

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// DefaultBranchVariable names the repository's default branch. GitLab sets it, and any job may.
const DefaultBranchVariable = "CI_DEFAULT_BRANCH"

// Job is a CI job as its variables describe it. Outside CI, every answer is empty.
type Job struct {
	environ []string
	// event returns the JSON of the GitHub event, which is read when it is first needed.
	event func() []byte
}

// NewJob reads nothing but environ until it is asked about the event.
func NewJob(environ []string) Job {
	const maxEventBytes = 100 << 20
	return Job{environ, sync.OnceValue(func() []byte {
		event, _ := host.ReadRegular(host.Getenv(environ, "GITHUB_EVENT_PATH"), host.Follow, maxEventBytes)
		return event
	})}
}

func (j Job) getenv(name string) string { return host.Getenv(j.environ, name) }

func (j Job) eventField(path string) string { return gjson.GetBytes(j.event(), path).String() }

// InCI reports whether the job's output goes to a CI runner, which may take lines of it for commands.
func (j Job) InCI() bool {
	signs := []string{"CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD", "TEAMCITY_VERSION"}
	return slices.ContainsFunc(signs, func(name string) bool { return j.getenv(name) != "" })
}

// OnGitHub reports whether this is a step of GitHub Actions.
func (j Job) OnGitHub() bool { return j.getenv("GITHUB_ACTIONS") == "true" }

// OnGitLab reports whether this is a job of GitLab CI.
func (j Job) OnGitLab() bool { return j.getenv("GITLAB_CI") == "true" }

// Repository returns the owner/name of the repository that the job belongs to.
func (j Job) Repository() string {
	return cmp.Or(j.getenv("GITHUB_REPOSITORY"), j.getenv("CI_PROJECT_PATH"))
}

// Branch returns the branch that the job runs for. It is empty for a tag, and for a request that is
// seen to come from a fork, whose branch name means something else in this repository.
func (j Job) Branch() string {
	if head := j.getenv("GITHUB_HEAD_REF"); head != "" {
		isFork := j.eventField("pull_request.head.repo.full_name") != j.eventField("pull_request.base.repo.full_name")
		if isFork || head == j.getenv("GITHUB_BASE_REF") {
			return ""
		}
		return head
	}
	if branch, ok := strings.CutPrefix(j.getenv("GITHUB_REF"), "refs/heads/"); ok {
		return branch
	}
	source, project := j.getenv("CI_MERGE_REQUEST_SOURCE_PROJECT_ID"), j.getenv("CI_PROJECT_ID")
	isFork := source != "" && project != "" && source != project
	if isFork || j.getenv("CI_COMMIT_TAG") != "" {
		return ""
	}
	if j.getenv("GITHUB_REF_TYPE") == "branch" && j.getenv("GITHUB_REF") == "" {
		return j.getenv("GITHUB_REF_NAME")
	}
	return cmp.Or(j.getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"), j.getenv("CI_COMMIT_BRANCH"),
		j.getenv("CI_COMMIT_REF_NAME"), j.getenv("BUILDKITE_BRANCH"), j.getenv("CIRCLE_BRANCH"))
}

// TargetBranch returns the branch that the job's pull request or merge request would be merged into.
func (j Job) TargetBranch() string {
	return cmp.Or(j.getenv("GITHUB_BASE_REF"), j.getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"))
}

// DefaultBranch returns the repository's default branch. cloneDefault, the one that the clone names if any,
// takes precedence over the event's, since a job may check out another repository than its own.
func (j Job) DefaultBranch(cloneDefault string) string {
	return cmp.Or(j.getenv(DefaultBranchVariable), cloneDefault, j.eventField("repository.default_branch"))
}

// Timeout returns the job's own time limit and when it runs out. Only GitLab tells; elsewhere the limit is 0.
func (j Job) Timeout(now time.Time) (limit time.Duration, ends time.Time) {
	seconds, _ := strconv.Atoi(j.getenv("CI_JOB_TIMEOUT"))
	started, err := time.Parse(time.RFC3339, j.getenv("CI_JOB_STARTED_AT"))
	if err != nil {
		started = now
	}
	limit = time.Duration(max(seconds, 0)) * time.Second
	return limit, started.Add(limit)
}

package ci

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// JobTokenVariable holds the token that the git credential helper of GitLab's runner prints.
const JobTokenVariable = "CI_JOB_TOKEN"

const (
	outputVariable  = "GITHUB_OUTPUT"
	summaryVariable = "GITHUB_STEP_SUMMARY"
	// checkoutTokenPrefix starts the name of the file in which GitHub's checkout action keeps its token.
	checkoutTokenPrefix = "git-credentials-"
)

// stepFileVariables name the files through which a step passes variables and outputs to later steps.
var stepFileVariables = []string{
	"GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", outputVariable, summaryVariable, "GITLAB_ENV",
}

// StepFile is a file in which a step leaves something for the runner. Path is empty if none is offered.
type StepFile struct{ Variable, Path string }

// OutputFile returns where a GitHub step sets its outputs.
func (j Job) OutputFile() StepFile { return StepFile{outputVariable, j.getenv(outputVariable)} }

// SummaryFile returns where a GitHub step writes its summary.
func (j Job) SummaryFile() StepFile { return StepFile{summaryVariable, j.getenv(summaryVariable)} }

// RunnerPaths lists the runner's own files and folders, separated by spaces. A path may start with a variable.
func RunnerPaths() string {
	return "$" + strings.Join(stepFileVariables, " $") + `
		$RUNNER_TEMP/_runner_file_commands /github/file_commands
		${CI_PROJECT_DIR}.tmp /etc/gitlab-runner $HOME/.gitlab-runner`
}

// RunnerPatterns is like RunnerPaths, with wildcards. They cover the checkout's token, step scripts with
// secrets pasted in, and the runner's own registration.
const RunnerPatterns = `
	$RUNNER_TEMP/` + checkoutTokenPrefix + `*.config $RUNNER_TEMP/????????-????-????-????-????????????*
	$RUNNER_TEMP/../../.credentials* $HOME/runners/*/.credentials* $HOME/actions-runner/*/.credentials*`

// IsRunnersGitConfig reports whether a file that git's config includes was put there by the runner.
func (j Job) IsRunnersGitConfig(path string) bool {
	if project := j.getenv("CI_PROJECT_DIR"); project != "" && host.Within(project+".tmp", path) {
		return true
	}
	return strings.HasPrefix(filepath.Base(path), checkoutTokenPrefix)
}

// IsControlVariable reports whether a variable, named in upper case, steers later steps or leads to the
// runner's own services.
func IsControlVariable(name string) bool {
	return slices.Contains(stepFileVariables, name) || strings.HasPrefix(name, "ACTIONS_") ||
		name == "BUILDKITE_ENV_FILE" || name == "CI_REPOSITORY_URL"
}

// IsPublicVariable reports whether a variable only seems secret. GitLab's short token is part of the job's
// paths and host name.
func IsPublicVariable(name string) bool { return name == "CI_RUNNER_SHORT_TOKEN" }

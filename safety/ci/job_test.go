package ci

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBranchIsEmptyForTagsAndForks(t *testing.T) {
	event := func(head string) string {
		path := filepath.Join(t.TempDir(), "event.json")
		text := `{"pull_request":{"head":{"repo":{"full_name":"` + head + `"}},"base":{"repo":{"full_name":"o/r"}}}}`
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return " GITHUB_EVENT_PATH=" + path
	}
	const mergeRequest = "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=fix CI_PROJECT_ID=1 CI_MERGE_REQUEST_SOURCE_PROJECT_ID="
	for _, c := range []struct{ environ, want string }{
		{"", ""},
		{"GITHUB_REF=refs/heads/fix/a", "fix/a"},
		{"GITHUB_REF=refs/tags/v1 GITHUB_REF_NAME=v1", ""},
		{"GITHUB_HEAD_REF=fix GITHUB_REF=refs/pull/1/merge" + event("o/r"), "fix"},
		{"GITHUB_HEAD_REF=fix GITHUB_REF=refs/pull/1/merge" + event("fork/r"), ""},
		{"GITHUB_HEAD_REF=main GITHUB_BASE_REF=main", ""},
		{"CI_COMMIT_REF_NAME=v1 CI_COMMIT_TAG=v1", ""},
		{mergeRequest + "1", "fix"},
		{mergeRequest + "2", ""},
	} {
		if got := NewJob(strings.Fields(c.environ)).Branch(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.environ, got, c.want)
		}
	}
}

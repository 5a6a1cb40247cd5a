package repo

import (
	"context"
	"path/filepath"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// Create makes dir a repository on the given branch and commits all that is in it and not
// ignored. The repository has an author of its own, so that later commits need no set-up. Called
// again, it adds a commit and puts the branch there. It is only for folders that we filled ourselves.
func Create(dir, branch string) error {
	r, err := Open(dir, nil)
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	dir = host.RealPath(dir)
	g := git{r, filepath.Join(dir, ".git"), dir}
	for _, args := range [][]string{
		{"init", "--quiet", "--template="},
		{"checkout", "--quiet", "-B", branch},
		{"config", "user.name", "qcr-ci"},
		{"config", "user.email", "qcr-ci@example.invalid"},
		{"add", "--all"},
		{"-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty", "--message=Start"},
	} {
		if _, err := g.run(context.Background(), "", args...); err != nil {
			return err
		}
	}
	return nil
}

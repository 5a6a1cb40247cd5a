// Package repo is the only code that runs git. It knows the checkout's facts and protected
// paths, and for the length of a run keeps a snapshot, a tripwire and a lock on it.
//
// A parameter named resolved is an absolute, clean path with no symlink in it.
package repo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/ci"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// Repo is a checkout, or a plain folder where there is no git repository. It is safe for concurrent use.
type Repo struct {
	// Root is the top level, with symlinks resolved.
	Root string
	// GitDirs holds the git directory and, for a worktree, the common one. It is empty without git.
	GitDirs []string
	// Head is the commit at the start, if there was one.
	Head string
	// Name is owner/name, from the remote or else the CI variables.
	Name string
	// StateDir holds the snapshots and lifted credentials of all this user's runs. Commands must
	// not reach it. Begin creates it.
	StateDir string

	env    map[string]string
	job    ci.Job
	opened time.Time
	branch string // checked out at the start
	config config // every layer, as it was at the start
	// remoteHead is the branch that origin/HEAD named at the start.
	remoteHead string
	gitProgram func() (string, error)
	readIndex  sync.Once
	tracked    []string
	ignores    ignoreRules
	// startRefs is nil until the snapshot is taken, before which nothing can have changed.
	startRefs atomic.Pointer[refs]
}

// Open finds the checkout that dir is in. It changes nothing.
func Open(dir string, environ []string) (*Repo, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil || !isDir(resolved) {
		return nil, fmt.Errorf("%q is not a folder; give --cwd one that exists", dir)
	}
	r := &Repo{env: host.EnvMap(environ), job: ci.NewJob(environ), opened: time.Now()}
	r.gitProgram = sync.OnceValues(findGit)
	r.Root, r.GitDirs = discover(resolved)
	r.load()
	r.Name = r.findName()
	r.StateDir = r.chooseStateDir()
	return r, nil
}

func (r *Repo) load() {
	if r.hasGit() {
		_, r.remoteHead, _ = strings.Cut(readLine(r.commonPath(remotePrefix+"origin/HEAD")), remotePrefix+"origin/")
	}
	r.config = r.loadConfig()
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	r.branch, r.Head = r.readHead(ctx)
}

// openNested describes the folder dir as it is now: as a checkout if it is the top level of one.
func (r *Repo) openNested(dir string) *Repo {
	other := &Repo{Root: dir, env: r.env, job: r.job, gitProgram: r.gitProgram}
	if root, gitDirs := discover(dir); root == dir {
		other.GitDirs = gitDirs
	}
	other.load()
	return other
}

// discover returns the nearest top level at or above dir, or dir itself if there is none.
func discover(dir string) (root string, gitDirs []string) {
	for root = dir; ; root = filepath.Dir(root) {
		gitDir := filepath.Join(root, ".git")
		if target, ok := strings.CutPrefix(readLine(gitDir), "gitdir: "); ok {
			gitDir = absolute(root, target)
		}
		if host.Exists(filepath.Join(gitDir, "HEAD")) {
			gitDir = host.RealPath(gitDir)
			common := host.RealPath(absolute(gitDir, readLine(filepath.Join(gitDir, "commondir"))))
			return root, slices.Compact([]string{gitDir, common})
		}
		if root == filepath.Dir(root) {
			return dir, nil
		}
	}
}

func (r *Repo) hasGit() bool { return len(r.GitDirs) > 0 }

// gitPath returns the path of a file in this worktree's git directory.
func (r *Repo) gitPath(name string) string { return filepath.Join(r.GitDirs[0], name) }

// commonPath returns the path of a file in the git directory that all worktrees share.
func (r *Repo) commonPath(name string) string {
	return filepath.Join(r.GitDirs[len(r.GitDirs)-1], name)
}

// findName prefers the remote, since a job may check out another repository than its own.
func (r *Repo) findName() string {
	remote, _ := secrets.SplitURL(r.config.get("remote.origin.url"))
	var path string
	if _, rest, ok := strings.Cut(remote, "://"); ok && !strings.HasPrefix(rest, "/") {
		_, path, _ = strings.Cut(rest, "/")
	} else if !ok {
		_, path, _ = strings.Cut(remote, ":")
	}
	path, _, _ = strings.Cut(path, "?")
	path = strings.TrimSuffix(strings.Trim(path, "/"), ".git")
	return cmp.Or(path, r.job.Repository(), filepath.Base(r.Root))
}

// expand resolves a path as settings and git's config write it: from ~, or relative to dir.
func (r *Repo) expand(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join("/", r.env["HOME"], rest)
	}
	return absolute(dir, path)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

package repo

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// lostHistory covers all that was in the git directories: refs, stashes and staged versions.
func (s *snapshot) lostHistory(ctx context.Context) (lines []string) {
	var gone []string
	for _, c := range s.checkouts {
		if !c.isUsable() || withinAny(gone, c.gitPath("")) || !host.Exists(s.copyOf(c.gitPath(""))) {
			continue
		}
		now, err := c.readRefs(ctx)
		if ctx.Err() != nil {
			continue
		}
		headIsMissing := now["HEAD"] != "" && !c.hasObject(ctx, now["HEAD"])
		if err != nil || headIsMissing {
			gone = append(gone, c.commonPath(""))
			lines = append(lines, s.lostGitDir(c))
		} else {
			lines = slices.Concat(lines, s.lostRefs(ctx, c, now), s.lostStaged(ctx, c))
		}
	}
	return lines
}

func (r *Repo) hasObject(ctx context.Context, id string) bool {
	_, err := r.liveGit().run(ctx, "", "cat-file", "-e", id)
	return err == nil
}

func (s *snapshot) lostGitDir(c *checkout) string {
	dir := c.commonPath("")
	prepare := "mkdir -p " + shellQuote(filepath.Dir(dir))
	if host.Exists(dir) {
		template := filepath.Join(s.dir, "damaged-XXXXXX")
		prepare = fmt.Sprintf("mv %s \"$(mktemp -d %s)\"", shellQuote(dir), shellQuote(template))
	}
	return fmt.Sprintf("the git directory %q was deleted or damaged%s%s && cp -R %s %s",
		dir, recoveryPrefix, prepare, shellQuote(s.copyOf(dir)), shellQuote(dir))
}

func (s *snapshot) lostRefs(ctx context.Context, c *checkout, now refs) (lines []string) {
	git := "git -C " + shellQuote(c.Root)
	for _, name := range c.refs.names() {
		id := c.refs[name]
		if now[name] == id || strings.HasPrefix(name, remotePrefix) || strings.HasPrefix(name, "refs/bisect/") {
			continue
		}
		// A ref that was moved is restored under a new name, so that its new value is kept too.
		what, restore := name+" was deleted", "update-ref "+shellQuote(name)
		beside := "update-ref " + shellQuote(name+"-before-"+id[:7])
		switch {
		case strings.HasPrefix(name, stashPrefix):
			what, restore = "the stash entry "+id[:7]+" was dropped", "stash store -m recovered"
		case name == "HEAD":
			if c.branch != "" || c.isReachable(ctx, now, id) || c.isReachable(ctx, c.refs.under(branchPrefix), id) {
				continue
			}
			what, restore = "no ref leads to "+id[:7]+" any more, where HEAD was", "branch before-"+id[:7]
		case now[name] == "":
		case strings.HasPrefix(name, "refs/tags/"):
			what, restore = name+" was moved", beside
		case c.isReachable(ctx, refs{name: now[name]}, id):
			continue
		default:
			what, restore = name+" no longer holds "+id[:7], beside
		}
		if c.prefix != "" {
			what = fmt.Sprintf("in %q, %s", c.prefix, what)
		}
		// The fetch brings the objects back if they have been pruned.
		lines = append(lines, fmt.Sprintf("%s%s%s fetch -q --update-shallow --no-tags %s %s && %s %s %s",
			what, recoveryPrefix, git, shellQuote(s.copyOf(c.commonPath(""))), id, git, restore, id))
	}
	return lines
}

// isReachable reports whether the commit is in the history of any of the refs.
func (r *Repo) isReachable(ctx context.Context, from refs, id string) bool {
	apart, err := r.commits(ctx, refs{"": id}, from, "--max-count=1")
	return err == nil && len(apart) == 0 && r.hasObject(ctx, id)
}

// lostStaged finds versions that only the index held: staged, then edited again, all before the run.
func (s *snapshot) lostStaged(ctx context.Context, c *checkout) (lines []string) {
	var candidates []*file
	var ids []string
	for _, f := range c.files {
		if f.staged.id != "" && f.staged.id != f.committed && f.staged.mode != gitlinkMode && !f.wasStaged {
			candidates, ids = append(candidates, f), append(ids, f.staged.id, f.committed)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	content, _ := s.shadow().blobs(ctx, ids)
	index, _ := c.git.records(ctx, "ls-files", "-z", "--stage")
	still := map[string]bool{}
	for _, record := range index {
		still[strings.Fields(record)[1]] = true
	}
	for _, f := range candidates {
		work, _ := readContent(s.copyOf(s.path(f)), f.stamp)
		if !still[f.staged.id] && droppedShare(content[f.committed], content[f.staged.id], work) > 0 {
			command := fmt.Sprintf("git --git-dir=%s cat-file blob %s > %s",
				shellQuote(s.copyOf(c.commonPath(""))), f.staged.id, shellQuote(s.path(f)+".staged"))
			lines = append(lines, fmt.Sprintf("the staged version of %q left the index", f.name)+recoveryPrefix+command)
		}
	}
	return lines
}

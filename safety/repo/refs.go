package repo

import (
	"context"
	"maps"
	"slices"
	"strings"
)

const (
	branchPrefix = "refs/heads/"
	remotePrefix = "refs/remotes/"
	// stashPrefix names each entry of the stash by its commit, since their numbers shift.
	stashPrefix = "refs/stashes/"
)

// refs maps full ref names, and HEAD, to object IDs.
type refs map[string]string

// readHead returns the current branch and commit; either may be empty.
func (r *Repo) readHead(ctx context.Context) (branch, commit string) {
	if !r.hasGit() {
		return "", ""
	}
	if r.config.get("extensions.refstorage") == "reftable" {
		name, _ := r.liveGit().words(ctx, "", "symbolic-ref", "-q", "HEAD")
		id, _ := r.liveGit().words(ctx, "", "rev-parse", "-q", "--verify", "HEAD")
		return strings.TrimPrefix(strings.Join(name, ""), branchPrefix), strings.Join(id, "")
	}
	commit = readLine(r.gitPath("HEAD"))
	if name, symbolic := strings.CutPrefix(commit, "ref: "); symbolic {
		branch = strings.TrimPrefix(name, branchPrefix)
		if commit = readLine(r.commonPath(name)); commit == "" {
			before, _, found := strings.Cut(readLine(r.commonPath("packed-refs"))+"\n", " "+name+"\n")
			if found {
				commit = before[strings.LastIndexByte(before, '\n')+1:]
			}
		}
	}
	if !isObjectID(commit) {
		commit = ""
	}
	return branch, commit
}

func isObjectID(text string) bool {
	hasHashLength := len(text) == 40 || len(text) == 64
	return hasHashLength && strings.Trim(text, "0123456789abcdef") == ""
}

// readRefs lists the refs as they are now.
func (r *Repo) readRefs(ctx context.Context) (refs, error) {
	all := refs{}
	if !r.hasGit() {
		return all, nil
	}
	out, err := r.liveGit().run(ctx, "", "for-each-ref", "--format=%(objectname) %(refname)")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(out)) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		all[name] = id
	}
	if _, head := r.readHead(ctx); head != "" {
		all["HEAD"] = head
	}
	if top, stashed := all["refs/stash"]; stashed {
		older, _ := r.liveGit().words(ctx, "", "rev-list", "--walk-reflogs", "refs/stash", "--") // it may have no log
		delete(all, "refs/stash")
		for _, id := range append(older, top) {
			all[stashPrefix+id] = id
		}
	}
	return all, nil
}

// under returns the refs whose names start with prefix.
func (all refs) under(prefix string) refs {
	some := maps.Clone(all)
	maps.DeleteFunc(some, func(name, _ string) bool { return !strings.HasPrefix(name, prefix) })
	return some
}

func (all refs) names() []string { return slices.Sorted(maps.Keys(all)) }

// commits lists what can be reached from some refs and not from others, newest first.
func (r *Repo) commits(ctx context.Context, from, not refs, flags ...string) ([]string, error) {
	var input strings.Builder
	for _, id := range from {
		input.WriteString(id + "\n")
	}
	for _, id := range not {
		input.WriteString("^" + id + "\n")
	}
	args := append([]string{"rev-list", "--ignore-missing", "--stdin"}, flags...)
	return r.liveGit().words(ctx, input.String(), args...)
}

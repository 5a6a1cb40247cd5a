package repo

import (
	"context"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// recordFetch counts what a call fetched from the checkout's own remotes as existing commits. Any
// script could forge a fetch, so this happens only if approved accepts FETCH_HEAD.
func (t *tripwire) recordFetch(approved func(string) bool) {
	if !t.repo.hasGit() {
		return
	}
	path, last := t.repo.gitPath("FETCH_HEAD"), t.fetchHead
	if t.fetchHead = stampOf(path); t.fetchHead == last || !approved(path) {
		return
	}
	for line := range strings.Lines(readLine(path)) {
		// A line is "ID\t[not-for-merge]\t[branch 'NAME' of ]URL".
		id, rest, _ := strings.Cut(strings.TrimSpace(line), "\t")
		_, source, _ := strings.Cut(rest, "\t")
		if _, address, named := strings.Cut(source, "' of "); named {
			source = address
		}
		if isObjectID(id) && slices.ContainsFunc(t.repo.config, func(e configEntry) bool {
			return e.hasKeyIn([]string{"remote.url"}) && bareURL(e.Value) == bareURL(source)
		}) {
			t.trustedRefs[id] = id
		}
	}
}

// bareURL drops what git leaves out when it notes where it fetched from.
func bareURL(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	return strings.TrimSuffix(strings.TrimRight(secrets.WithoutUser(address), "/"), ".git")
}

// withoutCheckedOut accepts the findings that are as in an existing commit that HEAD is at or
// builds on: one from before the run, or one that recordFetch has seen.
func (t *tripwire) withoutCheckedOut(findings []finding) []finding {
	names := t.committable(findings)
	if len(names) == 0 {
		return findings
	}
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	head := t.currentHead()
	var trees []map[string]blob
	for _, base := range t.bases(ctx, head) {
		if tree, err := t.repo.liveGit().tree(ctx, base, names); err == nil {
			trees = append(trees, tree)
		}
	}
	t.head = head
	return slices.DeleteFunc(findings, func(f finding) bool {
		name, _ := relative(t.repo.Root, f.path)
		// No checkout removes a file that was never committed.
		removable := f.fromCommit || t.wasCommitted(name)
		ok := slices.ContainsFunc(trees, func(tree map[string]blob) bool { return f.now.isAsIn(tree, name, removable) })
		if ok {
			f.accepted, f.fromCommit = f.now, true
		}
		return ok
	})
}

// wasCommitted reports whether the file was in the commit at HEAD at the start.
func (s *snapshot) wasCommitted(name string) bool {
	f := s.byName[name]
	return f != nil && f.committed != ""
}

// committable returns the names of the findings that a commit could hold.
func (t *tripwire) committable(findings []finding) (names []string) {
	for _, f := range findings {
		if name, ok := relative(t.repo.Root, f.path); ok && !host.Within(".git", name) && t.repo.hasGit() {
			names = append(names, name)
		}
	}
	return names
}

// committed returns the paths of the findings that are the same in the commit at HEAD.
func (t *tripwire) committed(findings []finding) map[string]bool {
	names := t.committable(findings)
	if len(names) == 0 || t.head == t.repo.Head {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	tree, err := t.repo.liveGit().tree(ctx, t.head, names)
	if err != nil {
		return nil
	}
	paths := map[string]bool{}
	for _, f := range findings {
		name, _ := relative(t.repo.Root, f.path)
		paths[f.path] = f.now.isAsIn(tree, name, t.wasCommitted(name))
	}
	return paths
}

// bases returns the newest existing commits in the history of HEAD and of a merge under way.
func (t *tripwire) bases(ctx context.Context, head string) (bases []string) {
	for _, tip := range append(strings.Fields(readLine(t.repo.gitPath("MERGE_HEAD"))), head) {
		if !isObjectID(tip) || !t.repo.hasObject(ctx, tip) {
			continue
		}
		commits, err := t.repo.commits(ctx, refs{"": tip}, t.trustedRefs, "--boundary")
		if err == nil && len(commits) == 0 {
			bases = append(bases, tip)
		}
		for _, commit := range commits {
			if id, boundary := strings.CutPrefix(commit, "-"); boundary {
				bases = append(bases, id)
			}
		}
	}
	return bases
}

// isAsIn reports whether checking out tree leaves v at name, with either line ending. If tree
// lacks the name, v must be absent, and removable must say that a checkout could have removed it.
func (v version) isAsIn(tree map[string]blob, name string, removable bool) bool {
	b, found := tree[name]
	if !found {
		return !v.exists() && removable
	}
	if !v.exists() || v.unreadable || v.status().gitMode() != b.mode {
		return false
	}
	return blobID([]byte(v.data), b.id) == b.id || blobID(withoutCR([]byte(v.data)), b.id) == b.id
}

// tree returns what a commit holds under the given names.
func (g git) tree(ctx context.Context, commit string, names []string) (map[string]blob, error) {
	found := map[string]blob{}
	for part := range slices.Chunk(names, 200) {
		records, err := g.records(ctx, append([]string{"ls-tree", "-z", commit, "--"}, part...)...)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			head, name, _ := strings.Cut(record, "\t")
			if fields := strings.Fields(head); len(fields) == 3 && fields[1] == "blob" {
				found[name] = blob{fields[0], fields[2]}
			}
		}
	}
	return found, nil
}

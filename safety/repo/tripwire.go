package repo

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Violation is a change to a protected path that no decision approved. It has been put back.
type Violation struct {
	// Path is relative to the top level if it lies there.
	Path string
	// Change is "created", "changed" or "deleted".
	Change string
	// SavedAt is the copy of what was taken out. It is empty if that was nothing, or nothing readable.
	SavedAt string
	// Committed says that the change is also in the commit at HEAD, which is left as it is.
	Committed bool
}

// watched is one protected file.
type watched struct {
	stamp   stamp
	settled bool
	// accepted is what the file is put back to.
	accepted version
	// trusted are the versions from the start and from approved changes, the latest last.
	trusted []version
	// fromCommit is set if the accepted version came with the commit that is checked out, and was
	// never approved. It is judged again when HEAD moves.
	fromCommit bool
}

// finding is a protected file that is not as it was accepted.
type finding struct {
	*watched
	path string
	now  version
}

// tripwire finds and undoes the changes to protected paths that nothing approved.
type tripwire struct {
	*snapshot
	scanner *scanner
	watcher *watcher
	files   map[string]*watched
	// startDirs are the folders that were there at the start.
	startDirs map[string]listing
	// trustedRefs reach the commits that the run cannot have made.
	trustedRefs refs
	fetchHead   stamp  // FETCH_HEAD as last seen
	head        string // HEAD when findings were last compared with a commit
	gitRemoved  bool   // an approved call removed the git directory
	savedCount  int    // how many copies are in undoneDir
}

func newTripwire(s *snapshot) *tripwire {
	// Whatever is protected must be so from the start, or an old file would later look new.
	s.protected.findLinks.Do(s.protected.followTopLinks)
	t := &tripwire{
		snapshot: s, scanner: s.protected.followLinks(true),
		files: map[string]*watched{}, head: s.repo.Head, trustedRefs: refs{},
	}
	maps.Copy(t.trustedRefs, s.checkouts[0].refs)
	t.recordFetch(approveNothing)
	t.scanner.fixPermissions = true
	for _, c := range s.checkouts[1:] {
		t.scanner.checkouts = append(t.scanner.checkouts, c.Root)
	}
	for _, path := range t.scan() {
		w := &watched{}
		w.trust(w.read(path))
		t.files[path] = w
	}
	t.startDirs = maps.Clone(t.scanner.listings)
	return t
}

func approveNothing(string) bool { return false }

func (t *tripwire) close() {
	if t != nil {
		t.watcher.close()
	}
}

// read stamps the file first, so that a write during the read shows next time.
func (w *watched) read(path string) version {
	w.stamp = stampOf(path)
	w.settled = w.stamp.settled()
	return readVersion(path)
}

func (w *watched) trust(v version) {
	w.trusted = append(slices.DeleteFunc(w.trusted, v.equal), v)
	w.accepted, w.fromCommit = v, false
}

// Tripwire puts back each change to a protected path since the last call, unless approved accepts
// its path or it is harmless. approved must accept the git directory's FETCH_HEAD only if the call
// ran nothing but git: the commits that it fetched may then be checked out. Tripwire can return
// both violations and an error.
func (run *Run) Tripwire(approved func(resolved string) bool) ([]Violation, error) {
	if !run.started.Load() {
		return nil, nil
	}
	if approved == nil {
		approved = approveNothing
	}
	run.mu.Lock()
	defer run.mu.Unlock()
	t := run.tripwire
	violations, err := t.checkGitDirs(approved)
	t.recordFetch(approved)
	// Putting one thing back can uncover another, such as what lay behind a link.
	const rounds = 4
	for i := 0; i < rounds && err == nil; i++ {
		findings := t.withoutCheckedOut(t.withoutHarmless(t.find(), approved))
		if len(findings) == 0 {
			break
		}
		violations, err = t.undo(findings, violations)
	}
	return violations, err
}

// scan returns the protected files that exist, or nothing if none can have appeared.
func (t *tripwire) scan() []string {
	changed, complete := t.watcher.readEvents()
	if complete && !changed {
		return nil
	}
	t.scanner.trustListings = complete
	if t.watcher == nil && len(t.scanner.listings) > watchThreshold {
		t.watcher = newWatcher(t.scanner)
	}
	return t.scanner.scan(t.repo.rootDirs(), true)
}

func (t *tripwire) watchNew() {
	for _, path := range t.scan() {
		if t.files[path] == nil {
			t.files[path] = &watched{trusted: []version{{}}}
		}
	}
}

// isUnwatched reports whether path is protected by name, but lies where the tripwire does not look:
// in a folder that git ignored, or in a clone made in the run.
func (t *tripwire) isUnwatched(path string) bool {
	return t.files[path] == nil && t.protected.matches(path) && !withinAny(t.scanner.checkouts, path)
}

func (t *tripwire) find() (findings []finding) {
	t.watchNew()
	t.expireCommitVersions()
	for path, w := range t.files {
		if w.settled && w.stamp == stampOf(path) {
			continue
		}
		if now := w.read(path); !now.equal(w.accepted) {
			findings = append(findings, finding{w, path, now})
		} else if !now.exists() && len(w.trusted) == 1 && !w.fromCommit {
			delete(t.files, path)
		}
	}
	slices.SortFunc(findings, func(a, b finding) int { return strings.Compare(a.path, b.path) })
	return findings
}

// expireCommitVersions stops accepting the versions that came with a commit once HEAD has left it.
func (t *tripwire) expireCommitVersions() {
	head := sync.OnceValue(t.currentHead)
	for _, w := range t.files {
		if w.fromCommit && head() != t.head {
			w.trust(w.trusted[len(w.trusted)-1])
			w.settled = false
		}
	}
}

func (t *tripwire) currentHead() string {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	_, head := t.repo.readHead(ctx)
	return head
}

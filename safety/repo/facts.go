// Package repo is the only code that runs git. It knows the checkout's facts and protected
// paths, and for the length of a run keeps a snapshot, a tripwire and a lock on it.
package repo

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

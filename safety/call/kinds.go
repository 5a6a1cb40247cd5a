package call

// Kinds is a set of kinds of routine work. A task can limit each kind.
type Kinds uint8

// The kinds. KindRead is reading in the workspace, and KindOutside is reading anywhere else.
const (
	KindRead Kinds = 1 << iota
	KindEdit
	KindRun
	KindGit
	KindOutside
)

package sandbox

import (
	"fmt"
	"runtime"
)

// The Landlock ABI versions that matter here.
const (
	abiRefer    = 2
	abiTruncate = 3
	abiIoctl    = 5
	abiScopes   = 6
)

// Status says what a Sandbox enforces.
type Status struct {
	Files   bool `json:"files"`
	Network bool `json:"network"`
	// ABI is the Landlock version in use, or 0.
	ABI int `json:"landlock_abi"`
	// Gaps says what the settings ask for and this system cannot give. A limit that the operator has
	// turned off is not listed.
	Gaps []string `json:"gaps,omitempty"`
}

// kernel is what the system offers. Its zero value confines nothing.
type kernel struct {
	ABI int
	// Notify means that seccomp can hand calls to a supervisor.
	Notify bool
	// Peek means that the supervisor can read a command's memory, and so the paths in its calls.
	Peek bool
}

// limitsFiles is false where a command could still truncate any file that its user may write.
func (k kernel) limitsFiles() bool { return k.ABI >= abiTruncate || k.guardsMetadata() }

func (k kernel) guardsMetadata() bool { return k.ABI > 0 && k.Notify && k.Peek }

func (k kernel) canEnforce() bool { return k.limitsFiles() && k.Notify }

func newStatus(config Config, k kernel) Status {
	status := Status{Files: k.limitsFiles(), Network: k.Notify && config.Network != NetworkOpen, ABI: k.ABI}
	switch {
	case config.Mode == ModeOff:
	case runtime.GOOS != "linux":
		status.Gaps = []string{"file and network limits need Linux, so commands can reach all that this user can"}
	default:
		status.Gaps = k.gaps(config.Network)
	}
	if k.ABI > 0 {
		status.Gaps = append(status.Gaps, config.Limits.zones.gaps()...)
	}
	return status
}

func (k kernel) gaps(network string) []string {
	var gaps []string
	switch {
	case k.ABI == 0:
		gaps = append(gaps, "files are not limited: Landlock is missing or turned off (it needs Linux 5.13)")
	case !k.limitsFiles():
		gaps = append(gaps, fmt.Sprintf(
			"files outside the workspace can be truncated: Landlock ABI %d does not cover it", k.ABI))
	}
	switch {
	case !k.Notify && network == NetworkOpen:
		gaps = append(gaps,
			"daemon sockets and file modes are not limited: seccomp user notification is not available")
	case !k.Notify:
		gaps = append(gaps,
			"the network, daemon sockets and file modes are not limited: seccomp user notification is not available")
	case !k.Peek:
		gaps = append(gaps,
			"file modes are not limited and Unix sockets do not work: kernel.yama.ptrace_scope is above 1")
	}
	if k.ABI > 0 && k.ABI < abiScopes {
		gaps = append(gaps, fmt.Sprintf(
			"commands can signal this user's other processes: Landlock ABI %d is below %d (Linux 6.12)",
			k.ABI, abiScopes))
	}
	return gaps
}

// gaps names the hidden paths that Landlock cannot take out of the workspace's grant.
func (zs zones) gaps() []string {
	var gaps []string
	for _, z := range zs {
		if z.Kind != kindWorkspace {
			continue
		}
		for _, path := range zs.hiddenIn(z.Path) {
			gaps = append(gaps, fmt.Sprintf(
				"commands can read %s, because it lies in the workspace; keep credentials outside it", path))
		}
	}
	return gaps
}

package sandbox

import "fmt"

// The runner and the launcher share a control socket. For each request the runner sends one byte
// on it, with a new socket and the command's output pipe attached. The request and its reply then
// travel as JSON on the new socket, and the runner stops a command by closing its half of that.
// When the control socket ends, even because the runner was killed, the launcher kills every process.

// launcherName is the argv[0] by which the binary knows that it is the launcher.
const launcherName = "qcr-ci-launcher"

// setup is all that the launcher knows about the run. It arrives on stdin.
type setup struct {
	Zones       zones
	Private     rawText // the run's own folder
	Kernel      kernel
	Runner      int // its process ID
	OpenNetwork bool
}

// request asks to run Job or, with Sweep, to kill every process.
type request struct {
	Job   *job
	Sweep bool
}

type job struct {
	Shell, Dir, Line, Env rawText
	Confined              bool
}

// rawText is text that need not be UTF-8. As a string, JSON would replace its invalid bytes.
type rawText = []byte

// MarshalText and UnmarshalText keep a path that is not UTF-8.
func (z zone) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d %q", z.Kind, z.Path), nil }

func (z *zone) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d %q", &z.Kind, &z.Path)
	return err
}

type reply struct {
	Code     int
	Stopped  bool
	Refusals []string
	Error    string
}

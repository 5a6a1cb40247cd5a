package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// The values of Config.Mode.
const (
	ModeAuto    = "auto"
	ModeRequire = "require"
	ModeOff     = "off"
)

// The values of Config.Network.
const (
	NetworkProxy = "proxy"
	NetworkOpen  = "open"
	NetworkNone  = "none"
)

var (
	// errRequired means that the mode is "require" and this system cannot enforce the limits.
	errRequired = errors.New("the sandbox is required but cannot be enforced here")

	errClosed = errors.New("the sandbox is closed")
)

// Config describes a Sandbox.
type Config struct {
	// Mode is "auto" (the default), "require" or "off". Network is "proxy" (the default), "open" or "none".
	Mode, Network string
	Limits        *Limits
	// Env is the commands' environment, and Environ the job's whole one.
	Env, Environ []string
	// Proxy is closed with the Sandbox. If it is nil, commands are not given one.
	Proxy Proxy
}

// Proxy is the way by which confined commands reach other hosts.
type Proxy interface {
	// Listen starts an HTTP proxy on loopback. That gets the text of the running commands from running, and
	// tells them of a host that it refuses through refused.
	Listen(running func() string, refused func(reason string)) (port int, err error)
	Close()
}

// Sandbox runs commands. Its methods are safe for concurrent use.
type Sandbox struct {
	config  Config
	kernel  kernel
	status  Status
	running runningCommands

	mu       sync.Mutex
	closed   bool
	launcher *launcher // nil until the first command
	env      environments
}

// New finds out what the system can enforce and hides this process's memory from its children.
// It starts nothing: the launcher and the proxy wait for the first command.
func New(config Config) (*Sandbox, error) {
	config.Mode, config.Network = cmp.Or(config.Mode, ModeAuto), cmp.Or(config.Network, NetworkProxy)
	if config.Mode != ModeAuto && config.Mode != ModeRequire && config.Mode != ModeOff {
		return nil, fmt.Errorf("unknown sandbox mode %q; use auto, require or off", config.Mode)
	}
	if config.Network != NetworkProxy && config.Network != NetworkOpen && config.Network != NetworkNone {
		return nil, fmt.Errorf("unknown network mode %q; use proxy, open or none", config.Network)
	}
	if err := hideMemory(); err != nil {
		return nil, fmt.Errorf("hide the runner's memory from commands: %w", err)
	}
	s := &Sandbox{config: config}
	if config.Mode != ModeOff {
		s.kernel = probeKernel(config.Environ)
	}
	s.status = newStatus(config, s.kernel)
	if config.Mode == ModeRequire && !s.kernel.canEnforce() {
		return nil, fmt.Errorf("%w: %s; use --sandbox auto to run with more review instead",
			errRequired, strings.Join(s.status.Gaps, "; "))
	}
	return s, nil
}

// Status says what is enforced.
func (s *Sandbox) Status() Status { return s.status }

// ensureLauncher returns a live launcher, starting one if there is none.
func (s *Sandbox) ensureLauncher() (*launcher, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.launcher != nil && s.launcher.alive() {
		return s.launcher, nil
	}
	limits := s.config.Limits
	started, err := startLauncher(setup{
		Zones: limits.zones, Private: rawText(limits.private), Kernel: s.kernel,
		Runner: os.Getpid(), OpenNetwork: s.config.Network == NetworkOpen,
	})
	if err != nil {
		return nil, fmt.Errorf("start the sandbox's launcher: %w", err)
	}
	if s.launcher == nil {
		if err := s.prepare(); err != nil {
			started.close()
			return nil, err
		}
	}
	s.launcher = started
	return started, nil
}

// prepare sets up the commands' environment, temporary folder and proxy. It runs before the first command.
func (s *Sandbox) prepare() error {
	s.env = newEnvironments(s.config.Env)
	if s.config.Mode == ModeOff {
		return nil
	}
	limits := s.config.Limits
	// Where the job's own TMPDIR is writable, commands do not need the run's folder.
	if err := os.MkdirAll(limits.RunTemp(), 0o700); err != nil && host.Within(limits.private, limits.temp) {
		return fmt.Errorf("make a temporary folder for commands: %w; set TMPDIR to a writable folder", err)
	}
	if s.kernel.ABI > 0 {
		s.env.useWritableDirs(limits)
	}
	if s.config.Network == NetworkOpen || s.config.Proxy == nil {
		return nil
	}
	port, err := s.config.Proxy.Listen(s.running.lines, s.running.addRefusal)
	if err != nil {
		return fmt.Errorf("start the sandbox's proxy: %w; bring up the loopback interface, or use --network open", err)
	}
	s.env.useProxy(port)
	return nil
}

// StopBackground kills every process that a command has started, and waits until they are gone.
func (s *Sandbox) StopBackground() {
	s.mu.Lock()
	current := s.launcher
	s.mu.Unlock()
	if current != nil {
		ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
		defer cancel()
		_, _ = current.call(ctx, request{Sweep: true}) // a launcher that fails is killed, and its processes with it
	}
}

// Close kills what commands have left running, and removes the run's temporary folder.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	if s.launcher != nil {
		s.launcher.close()
	}
	if s.config.Proxy != nil {
		s.config.Proxy.Close()
	}
	return removeTree(s.config.Limits.private)
}

// removeTree also removes read-only folders, which Go's module cache is made of.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what is left
		}
		return nil
	})
	return os.RemoveAll(dir)
}

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// Command is one line of shell.
type Command struct {
	Line, Dir string
	// Unconfined lifts the file and network limits. Background processes are stopped first.
	Unconfined bool
	// Env is appended to the environment.
	Env []string
	// Output gets stdout and stderr, merged. It is not written to once Run has returned.
	Output io.Writer
}

// Exit is how a command ended.
type Exit struct {
	// Code is the exit status, or 128 plus the number of the signal that ended the shell.
	Code int
	// Stopped means that the context ended first.
	Stopped bool
	// Refusals says what the sandbox refused meanwhile, and which setting would allow it. Refused
	// reads and writes are not among them, since the kernel does not report those: see Explain.
	Refusals []string
}

// Run runs a command in bash, or else sh, with no input and no terminal, and returns when the
// shell ends. Processes in the background go on, and their further output is dropped. If ctx ends
// first, the command's processes are killed. After an error, the exit status is unknown.
func (s *Sandbox) Run(ctx context.Context, c Command) (Exit, error) {
	if strings.ContainsRune(c.Line, 0) {
		return Exit{}, errors.New(`the command holds a NUL byte, which no shell accepts; write it as \0 for printf`)
	}
	if ctx.Err() != nil {
		return Exit{Code: killedCode, Stopped: true}, nil
	}
	launcher, err := s.ensureLauncher()
	if err != nil {
		return Exit{}, err
	}
	job := job{Shell: rawText(s.env.shell), Line: rawText(c.Line), Dir: rawText(c.Dir)}
	job.Confined = !c.Unconfined && s.config.Mode != ModeOff
	job.Env = s.env.forCommand(job.Confined, c.Env)
	if !filepath.IsAbs(c.Dir) {
		job.Dir = rawText(host.Resolve(".", c.Dir))
	}
	if c.Unconfined {
		s.StopBackground()
	}
	output, input, err := startCopy(cmp.Or(c.Output, io.Discard))
	if err != nil {
		return Exit{}, err
	}
	entry := s.running.add(c.Line)
	reply, err := launcher.call(ctx, request{Job: &job}, input)
	copyErr := output.finish()
	refusals := append(s.running.remove(entry), reply.Refusals...)
	if err != nil {
		return Exit{}, err
	}
	if copyErr != nil {
		return Exit{}, fmt.Errorf("keep the command's output: %w", copyErr)
	}
	return Exit{Code: reply.Code, Stopped: reply.Stopped, Refusals: refusals}, nil
}

// killedCode is the status of a shell that SIGKILL ended.
const killedCode = 128 + 9

// maxRefusals bounds what one command is told: a port scan would fill the model's context.
const maxRefusals = 6

// runningCommands tracks the commands that a refusal or a request to the proxy may belong to.
type runningCommands struct {
	mu       sync.Mutex
	commands []*runningCommand
	lastLine string
}

type runningCommand struct {
	line     string
	refusals []string
}

func (r *runningCommands) add(line string) *runningCommand {
	r.mu.Lock()
	defer r.mu.Unlock()
	command := &runningCommand{line: line}
	r.commands, r.lastLine = append(r.commands, command), line
	return command
}

func (r *runningCommands) remove(command *runningCommand) (refusals []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.commands = slices.DeleteFunc(r.commands, func(c *runningCommand) bool { return c == command })
	return command.refusals
}

// addRefusal adds a refusal to every running command.
func (r *runningCommands) addRefusal(refusal string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.commands {
		if len(c.refusals) < maxRefusals && !slices.Contains(c.refusals, refusal) {
			c.refusals = append(c.refusals, refusal)
		}
	}
}

// lines returns the running commands, or else the last one, which may go on in the background.
func (r *runningCommands) lines() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var lines []string
	for _, c := range r.commands {
		lines = append(lines, c.line)
	}
	return cmp.Or(strings.Join(lines, "\n"), r.lastLine)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

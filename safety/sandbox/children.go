package sandbox

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// termGrace lets a stopped command remove its lock files.
	termGrace = 200 * time.Millisecond
	// killTimeout bounds the wait for a process that cannot be killed, such as one under sudo.
	killTimeout = time.Second
)

// child is a shell that the launcher started. It leads a session of its own.
type child struct {
	pid   int
	code  int // set before ended is closed
	ended chan struct{}
}

// children starts the launcher's children, and reaps them and the orphans that it adopts.
type children struct {
	mu             sync.Mutex
	shells         map[int]*child
	sessions       map[int]bool // of every shell so far, where orphans cannot be adopted
	started        chan struct{}
	adopts, closed bool
}

func newChildren() *children {
	c := &children{
		shells: map[int]*child{}, sessions: map[int]bool{},
		started: make(chan struct{}, 1), adopts: adoptOrphans(),
	}
	go c.reap()
	return c
}

func (c *children) start(program string, args []string, attributes *syscall.ProcAttr) (*child, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errClosed
	}
	pid, err := syscall.ForkExec(program, args, attributes)
	if err != nil {
		return nil, err
	}
	c.shells[pid] = &child{pid: pid, ended: make(chan struct{})}
	if !c.adopts {
		c.sessions[pid] = true
	}
	select {
	case c.started <- struct{}{}:
	default:
	}
	return c.shells[pid], nil
}

func (c *children) reap() {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if errors.Is(err, unix.ECHILD) {
			<-c.started
		}
		c.mu.Lock()
		if shell := c.shells[pid]; shell != nil {
			shell.code = status.ExitStatus()
			if status.Signaled() {
				shell.code = 128 + int(status.Signal())
			}
			delete(c.shells, pid)
			close(shell.ended)
		}
		c.mu.Unlock()
	}
}

func (c *children) killAll() {
	if c.adopts && !mayHaveDescendants() {
		return
	}
	self := os.Getpid()
	killProcessTrees(func(p process) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return p.parent == self || c.sessions[p.session]
	})
}

func (c *children) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.killAll()
}

// stop ends the shell's session, and returns the shell's status. The process group would not be
// enough: timeout(1) and job control make groups of their own.
func (c *child) stop() int {
	// A process that has called setsid is known only by its parent, which may be the first to go.
	sessions := map[int]bool{c.pid: true}
	inSessions := func(p process) bool { return sessions[p.session] }
	for _, p := range processTrees(inSessions) {
		sessions[p.session] = true
		_ = unix.Kill(p.pid, unix.SIGTERM)
	}
	for deadline := time.Now().Add(termGrace); len(processTrees(inSessions)) > 0 && time.Now().Before(deadline); {
		time.Sleep(termGrace / 20)
	}
	killProcessTrees(inSessions)
	select {
	case <-c.ended:
		return c.code
	case <-time.After(termGrace):
		return killedCode
	}
}

// killAdopted kills what a dead launcher has left to the runner. Commands are known by their
// sessions: the runner's other children share its own, and no process can join that.
func killAdopted() {
	self := os.Getpid()
	session, _ := unix.Getsid(0)
	killProcessTrees(func(p process) bool {
		if p.parent != self || p.session == session {
			return false
		}
		_, _ = unix.Wait4(p.pid, nil, unix.WNOHANG, nil)
		return true
	})
}

type process struct{ pid, parent, session int }

// processTrees returns the processes that isRoot picks, with their descendants.
func processTrees(isRoot func(process) bool) []process {
	var found []process
	others := map[int][]process{}
	for _, p := range listProcesses() {
		if isRoot(p) {
			found = append(found, p)
		} else {
			others[p.parent] = append(others[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, others[found[i].pid]...)
	}
	return found
}

// killProcessTrees repeats until no process is left, since a process may fork between the listing and the kill.
func killProcessTrees(isRoot func(process) bool) {
	own, _ := unix.Getsid(0)
	for deadline := time.Now().Add(killTimeout); ; time.Sleep(time.Millisecond) {
		left := processTrees(isRoot)
		for _, p := range left {
			if p.session > 1 && p.session != own { // a new child is in our session for a moment
				_ = unix.Kill(-p.session, unix.SIGKILL) // a group dies at once, however fast it forks
			}
			_ = unix.Kill(p.pid, unix.SIGKILL)
		}
		if len(left) == 0 || time.Now().After(deadline) {
			return
		}
	}
}

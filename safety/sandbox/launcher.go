package sandbox

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	controlFD = 3
	// maxArgument is safely below the 128 KiB that Linux allows in one argument.
	maxArgument = 100_000
)

// init turns the process into the launcher, if it was started as one, and then never returns.
//
// Go initialises a package once its imports are ready. This one does not import net/http, so the launcher
// starts before the HTTP libraries and SDKs have set themselves up, and is spared their time and memory.
func init() {
	if len(os.Args) != 1 || os.Args[0] != launcherName {
		return
	}
	// Landlock judges a signal to this process by its main thread, so that must not become the confined one.
	runtime.LockOSThread()
	if serveLauncher() != nil {
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// server is the launcher's state.
type server struct {
	setup
	children *children
	running  runningCommands
	devNull  *os.File

	mu       sync.Mutex
	confined *confinedThread // nil until needed
}

func serveLauncher() error {
	if err := hideMemory(); err != nil {
		return err
	}
	// A cancelled job signals every process, and this one must stay to clean up. Unlike an
	// ignored signal, a caught one is reset for commands.
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT)
	closeInheritedOnExec()
	s := &server{children: newChildren()}
	if err := json.NewDecoder(os.Stdin).Decode(&s.setup); err != nil {
		return err
	}
	control, err := unixConn(controlFD)
	if err != nil {
		return err
	}
	if s.devNull, err = os.Open(os.DevNull); err != nil {
		return err
	}
	for {
		fds, err := receiveFiles(control)
		if err != nil {
			break
		}
		go s.serve(fds[0], fds[1:])
	}
	s.children.close()
	_ = removeTree(string(s.Private)) // the runner, if it lives, tries again and reports
	return nil
}

// closeInheritedOnExec stops commands from inheriting a file or socket that the job left open.
func closeInheritedOnExec() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			unix.CloseOnExec(fd)
		}
	}
}

func receiveFiles(control *net.UnixConn) ([]int, error) {
	rights := make([]byte, unix.CmsgSpace(2*4))
	_, n, _, _, err := control.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:n])
	if err != nil || len(messages) != 1 {
		return nil, io.ErrUnexpectedEOF
	}
	return unix.ParseUnixRights(&messages[0])
}

func (s *server) serve(socket int, output []int) {
	conn, err := unixConn(socket)
	if err != nil {
		return
	}
	defer conn.Close()
	var r request
	var answer reply
	switch err := json.NewDecoder(conn).Decode(&r); {
	case err != nil:
		answer.Error = err.Error()
	case r.Sweep:
		s.children.killAll()
	default:
		answer = s.run(r.Job, output[0], conn)
	}
	_ = json.NewEncoder(conn).Encode(answer) // it fails only if the runner is gone
}

// run starts the job and waits for it. It stops the job if the runner closes its half of conn.
func (s *server) run(j *job, output int, conn io.Reader) reply {
	entry := s.running.add("")
	child, err := s.start(j, output)
	unix.Close(output)
	if err != nil {
		s.running.remove(entry)
		return reply{Error: err.Error()}
	}
	stop := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		close(stop)
	}()
	var answer reply
	select {
	case <-child.ended:
		answer.Code = child.code
	case <-stop:
		answer.Code, answer.Stopped = child.stop(), true
	}
	if !j.Confined {
		s.dropConfinedThread()
	}
	answer.Refusals = s.running.remove(entry)
	return answer
}

func (s *server) start(j *job, output int) (started *child, err error) {
	attributes := &syscall.ProcAttr{
		Dir: string(j.Dir), Env: strings.Split(string(j.Env), "\x00"),
		Files: []uintptr{s.devNull.Fd(), uintptr(output), uintptr(output)},
		Sys:   &syscall.SysProcAttr{Setsid: true}, // no terminal to prompt on
	}
	shell, line := string(j.Shell), string(j.Line)
	if len(line) > maxArgument { // too long for an argument, so the shell reads it from descriptor 3
		script, input, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer script.Close()
		go func() {
			defer input.Close()
			_, _ = input.Write(j.Line) // it fails only if the shell is gone
		}()
		attributes.Files = append(attributes.Files, script.Fd())
		line = `eval "$(command -p cat <&3)" 3<&-`
	}
	fork := func() {
		started, err = s.children.start(shell, []string{filepath.Base(shell), "-c", "--", line}, attributes)
	}
	if !j.Confined {
		fork()
	} else if confineErr := s.onConfinedThread(fork); confineErr != nil {
		return nil, fmt.Errorf("confine the command: %w; --sandbox off runs commands without limits", confineErr)
	}
	if err != nil {
		return nil, fmt.Errorf("start %s in %s: %w", j.Shell, j.Dir, err)
	}
	return started, nil
}

func (s *server) onConfinedThread(work func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.confined == nil {
		thread, err := startConfinedThread(s.setup, s.running.addRefusal)
		if err != nil {
			return err
		}
		s.confined = thread
	}
	s.confined.do(work)
	return nil
}

// dropConfinedThread makes the next command get new rules. Landlock's rules hold on to files, not
// names, and an unconfined command may have replaced some, such as /etc/ld.so.cache.
func (s *server) dropConfinedThread() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.confined != nil {
		s.confined.end()
		s.confined = nil
	}
}

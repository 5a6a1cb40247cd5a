package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var errLauncherGone = errors.New("the sandbox's launcher was killed, and every command with it; " +
	"the next command starts a new one")

// launcher is the runner's handle on the launcher process.
type launcher struct {
	control *net.UnixConn
	process *os.Process
	ended   chan struct{}
}

func startLauncher(s setup) (*launcher, error) {
	message, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	adoptOrphans() // in case the launcher is killed
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := &exec.Cmd{
		Path: ownProgram(), Args: []string{launcherName}, Dir: "/", ExtraFiles: []*os.File{theirs},
		// Three of its threads wait in system calls, and one more must be free at once.
		Env: []string{"GOMAXPROCS=4", "GOGC=25"},
		// In its own group, it outlives a kill of the runner's group and can clean up.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		control.Close()
		return nil, err
	}
	l := &launcher{control: control, process: cmd.Process, ended: make(chan struct{})}
	go func() {
		_, _ = stdin.Write(message) // if this fails the launcher exits, which the first call reports
		if cmd.Wait() != nil {
			killAdopted()
		}
		control.Close()
		close(l.ended)
	}()
	return l, nil
}

func (l *launcher) alive() bool {
	select {
	case <-l.ended:
		return false
	default:
		return true
	}
}

// call makes one request, and closes files once they are sent.
func (l *launcher) call(ctx context.Context, r request, files ...*os.File) (reply, error) {
	conn, theirs, err := socketPair()
	if err != nil {
		closeAll(files)
		return reply{}, err
	}
	defer conn.Close()
	files = append([]*os.File{theirs}, files...)
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	_, _, err = l.control.WriteMsgUnix([]byte{0}, unix.UnixRights(fds...), nil)
	closeAll(files)
	if err == nil {
		err = json.NewEncoder(conn).Encode(r)
	}
	var answer reply
	if err == nil {
		defer context.AfterFunc(ctx, func() {
			_ = conn.CloseWrite() // it fails only if the reply is in
			_ = conn.SetReadDeadline(time.Now().Add(2 * killTimeout))
		})()
		err = json.NewDecoder(conn).Decode(&answer)
	}
	switch {
	case err != nil:
		_ = l.process.Kill() // if it has not died, it has stalled
		<-l.ended
		return reply{}, errLauncherGone
	case answer.Error != "":
		return reply{}, errors.New(answer.Error)
	}
	return answer, nil
}

func (l *launcher) close() {
	l.control.Close()
	select {
	case <-l.ended:
	case <-time.After(2 * killTimeout):
		_ = l.process.Kill()
		<-l.ended
	}
}

func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, err := unixConn(fds[0])
	if err != nil {
		unix.Close(fds[1])
		return nil, nil, err
	}
	return ours, os.NewFile(uintptr(fds[1]), "socket"), nil
}

// unixConn takes over the descriptor of a Unix socket.
func unixConn(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

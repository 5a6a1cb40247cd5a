package runner

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/qcr-ci/qcr-ci/report"
)

// readerGrace is how long a write may wait for its reader once the run is late.
const readerGrace = 2 * time.Second

var errNotRead = errors.New("nothing reads it; drain the pipe, or redirect it to a file")

// pipeWriter waits for a slow reader, but lets none hold a run past its time limit or a signal.
type pipeWriter struct {
	pipe      io.Writer
	late      <-chan struct{}
	abandoned atomic.Bool
}

// unblocking returns any stream but a pipe or socket as it is.
func (l *lifetime) unblocking(stream io.Writer) io.Writer {
	if file, ok := stream.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 {
			return &pipeWriter{pipe: file, late: l.late}
		}
	}
	return stream
}

func (w *pipeWriter) Write(data []byte) (int, error) {
	if w.abandoned.Load() {
		return 0, errNotRead
	}
	written, own := make(chan error, 1), bytes.Clone(data)
	go func() {
		_, err := w.pipe.Write(own)
		written <- err
	}()
	var patience <-chan time.Time
	for late := w.late; ; {
		select {
		case err := <-written:
			if err != nil {
				return 0, err
			}
			return len(data), nil
		case <-late:
			late, patience = nil, time.After(readerGrace)
		case <-patience:
			w.abandoned.Store(true)
			return 0, errNotRead
		}
	}
}

// awaitInputs reads the inputs, unless the run ends while their writer keeps them open.
func (r *run) awaitInputs() error {
	var in inputs
	read := make(chan error, 1)
	go func() {
		var err error
		in, err = readInputs(r.settings, r.Environ)
		read <- err
	}()
	select {
	case err := <-read:
		r.inputs = in
		return err
	case <-r.ctx.Done():
		r.warnEarly(report.SettingIgnored, []string{"the run ended before its input did; close the pipe that it is read from"})
		return nil
	}
}

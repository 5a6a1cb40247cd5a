package runner

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"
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

// withDeadline wraps a pipe or a socket in a pipeWriter, and returns any other stream as it is.
func withDeadline(stream io.Writer, late <-chan struct{}) io.Writer {
	if file, ok := stream.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 {
			return &pipeWriter{pipe: file, late: late}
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
	var deadline <-chan time.Time
	for late := w.late; ; {
		select {
		case err := <-written:
			if err != nil {
				return 0, err
			}
			return len(data), nil
		case <-late:
			late, deadline = nil, time.After(readerGrace)
		case <-deadline:
			w.abandoned.Store(true)
			return 0, errNotRead
		}
	}
}

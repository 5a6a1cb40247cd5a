package sandbox

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// lateOutputWait is how long output may trail the shell's end, as from `cmd > >(tee log)`.
	// It is waited for only while some process still holds the pipe.
	lateOutputWait = 50 * time.Millisecond
	// batchAfterBytes is the amount after which output is read in batches. Programs write 4 KiB at a
	// time, and waking up for each costs more than all the copying.
	batchAfterBytes = 1 << 20
	batchPause      = 100 * time.Microsecond
	chunkBytes      = 128 << 10
)

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// outputCopy copies a pipe to a writer.
type outputCopy struct {
	pipe *os.File
	done chan error
}

// startCopy returns the pipe's other end too, which the caller closes.
func startCopy(w io.Writer) (*outputCopy, *os.File, error) {
	pipe, input, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	c := &outputCopy{pipe: pipe, done: make(chan error, 1)}
	go func() {
		defer pipe.Close()
		c.done <- c.copy(w)
		// A server in the background would die of a closed pipe, or stall on a full one.
		_, _ = io.Copy(io.Discard, pipe)
	}()
	return c, input, nil
}

// finish returns when all that the shell wrote has been copied.
func (c *outputCopy) finish() error {
	_ = c.pipe.SetReadDeadline(time.Now().Add(lateOutputWait)) // fails if the pipe has ended already
	err := <-c.done
	_ = c.pipe.SetReadDeadline(time.Time{})
	return err
}

func (c *outputCopy) copy(w io.Writer) error {
	chunk := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(chunk)
	for total := 0; ; {
		n, err := c.pipe.Read(chunk[:])
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return c.copyWaiting(w)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if _, err := w.Write(chunk[:n]); err != nil {
			return err
		}
		if total < batchAfterBytes && total+n >= batchAfterBytes {
			_ = c.control(growPipe) // a small pipe is only slower
		}
		if total += n; total >= batchAfterBytes && n < chunkBytes/4 {
			pause := unix.NsecToTimeval(batchPause.Nanoseconds())
			_, _ = unix.Select(0, nil, nil, nil, &pause) // time.Sleep would take a millisecond
		}
	}
}

// copyWaiting copies what is in the pipe now, however much is still being added.
func (c *outputCopy) copyWaiting(w io.Writer) error {
	var waiting int
	err := c.control(func(fd int) (err error) {
		waiting, err = unix.IoctlGetInt(fd, ioctlBytesWaiting)
		return err
	})
	if err = cmp.Or(err, c.pipe.SetReadDeadline(time.Time{})); err == nil {
		_, err = io.CopyN(w, c.pipe, int64(waiting))
	}
	return err
}

func (c *outputCopy) control(use func(fd int) error) error {
	raw, err := c.pipe.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = use(int(fd)) })
	return cmp.Or(controlErr, err)
}

package tools

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/qcr-ci/qcr-ci/safety/clip"
)

const (
	// maxShownBytes is how much of a command's output the model gets.
	maxShownBytes = 16 << 10
	// Of a longer output, the first savedHead and the last savedTail bytes go to a file.
	savedHead = 16 << 20
	savedTail = 256 << 10
	// captureStep is how much output is redacted at a time.
	captureStep = 256 << 10
	// Past savedHead, output is dropped whenever dropAfter bytes of it are waiting.
	dropAfter = 4 * savedTail
	// fullBuffer is what a long output needs. It is allocated at once, since growing by steps leaves garbage.
	fullBuffer = dropAfter + captureStep
)

// capture takes output of any length in constant memory. It redacts the output as it comes,
// keeps both ends for the model, and saves a long one to a file.
type capture struct {
	env    Env
	source string // names the saved file
	limit  int
	total  int64

	// pending[done:] is still to be redacted; the bytes before it are context.
	pending []byte
	done    int
	skipped int64

	head, tail []byte
	size       int64 // after redaction
	file       *os.File
	saveErr    error
}

func newCapture(env Env, source string, limit int) *capture {
	return &capture{env: env, source: source, limit: env.capSize(limit)}
}

// Write never fails, so that a full disk does not end the command.
func (c *capture) Write(data []byte) (int, error) {
	margin := c.env.Secrets.Margin()
	for rest := data; len(rest) > 0; {
		n := min(len(rest), captureStep)
		if len(c.pending)+n > captureStep && cap(c.pending) < fullBuffer {
			c.pending = slices.Grow(c.pending, fullBuffer+margin-len(c.pending))
		}
		c.pending, rest = append(c.pending, rest[:n]...), rest[n:]
		c.total += int64(n)
		switch waiting := len(c.pending) - c.done; {
		case c.size < savedHead && waiting >= captureStep+margin:
			c.redactUntil(len(c.pending) - margin)
			c.dropDone(margin)
		case c.size >= savedHead && waiting >= dropAfter:
			c.skipped += int64(waiting - savedTail)
			c.done = len(c.pending) - savedTail
			c.dropDone(margin)
		}
	}
	return len(data), nil
}

func (c *capture) dropDone(margin int) {
	dropped := max(c.done-margin, 0)
	c.pending, c.done = c.pending[:copy(c.pending, c.pending[dropped:])], c.done-dropped
}

func (c *capture) redactUntil(end int) {
	// A copy at each step would be the run's only garbage, and double its heap. Nothing keeps this string.
	text := unsafe.String(unsafe.SliceData(c.pending), len(c.pending))
	c.keep(redactPart(text, c.env.Secrets.Spans(text), c.done, end))
	c.done = end
}

// keep takes redacted text, and copies what it needs of it.
func (c *capture) keep(text string) {
	wasShort := c.size <= int64(c.limit)
	if c.size += int64(len(text)); c.size > int64(c.limit) {
		if wasShort {
			c.file, c.saveErr = createSaved(c.env.Limits, c.source)
			c.save(string(c.head))
		}
		c.save(text)
	}
	c.head = append(c.head, text[:min(len(text), c.limit-len(c.head))]...)
	c.tail = append(c.tail, text[max(len(text)-c.limit, 0):]...)
	c.tail = slices.Delete(c.tail, 0, max(len(c.tail)-c.limit, 0))
}

func (c *capture) save(text string) {
	if c.saveErr == nil {
		_, c.saveErr = c.file.WriteString(text)
	}
}

// text ends the capture and returns what the model is shown.
func (c *capture) text() string {
	if c.skipped > 0 {
		c.save(fmt.Sprintf("\n[… %d bytes not saved …]\n", c.skipped))
	}
	c.redactUntil(len(c.pending))
	if c.size <= int64(c.limit) {
		return string(c.head)
	}
	if c.file != nil {
		c.file.Close()
	}
	var where string
	switch {
	case c.saveErr != nil:
		where = "it could not be saved: " + c.saveErr.Error()
	case c.skipped > 0:
		where = fmt.Sprintf("the first %d MiB and the end are in %s", savedHead>>20, c.file.Name())
	default:
		where = "all of it is in " + c.file.Name()
	}
	// Cut between lines where that loses little.
	const slack = 200
	head, tail := clip.Head(string(c.head), c.limit*3/8), clip.Tail(string(c.tail), c.limit*5/8)
	if i := strings.LastIndexByte(head, '\n'); i >= max(len(head)-slack, 0) {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i < slack {
		tail = tail[i+1:]
	}
	cut := c.size + c.skipped - int64(len(head)+len(tail))
	return fmt.Sprintf("%s\n[… %d bytes of the output cut; %s …]\n%s", head, cut, where, tail)
}

// captureText returns a text that is already in memory as a capture would.
func (env Env) captureText(source, text string) Output {
	c := newCapture(env, source, pageBytes)
	_, _ = c.Write([]byte(text))
	return Output{Text: c.text(), Bytes: c.total}
}

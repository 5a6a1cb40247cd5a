// Package audit is the hash chain of the audit log: each line holds the hash of the line before it.
// It handles only the fields that link the lines; package report writes the rest.
package audit

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/rs/zerolog"
)

const (
	// FileName is the log's name in an out folder.
	FileName = "audit.jsonl"
	// Version is the "v" of each line.
	Version = 1
	// EndEvent is the "event" of the line that closes a run.
	EndEvent = "end"
	// ByteOrderMark is what some editors and shells put first in a file.
	ByteOrderMark = "\ufeff"
)

// maxLineBytes is above the longest line that a run can write: a 32 MiB file with every byte escaped.
const maxLineBytes = 256 << 20

// sealKey opens the last field of an end line. That field is the line's own hash, since there may never be
// a later line to hold it.
const sealKey = `,"seal":"`

// Chain is the state of an audit log after some of its lines.
type Chain struct {
	lines int
	head  string // the last line's hash
	// torn is set while the last lines are fragments left by interrupted writes. A fragment may lack
	// its "prev", so torn hashes it with the line before it, and the next whole line records torn.
	torn string
	// unterminated means that the last line lacks its newline.
	unterminated bool
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// advance moves the chain past line, which has no newline.
func (c *Chain) advance(line []byte, whole bool) {
	switch {
	case whole:
		c.torn = ""
	case c.torn == "":
		c.torn = hash(append([]byte(c.head), line...))
	default:
		c.torn = hash(append([]byte(c.torn), line...))
	}
	c.lines++
	c.head = hash(line)
}

// isEvent reports whether line is a whole JSON object, rather than a fragment.
func isEvent(line []byte) bool {
	return bytes.HasPrefix(line, []byte("{")) && json.Valid(line)
}

// EachLine calls visit with each line of log, without its newline. The line is valid only during the call.
func EachLine(log io.Reader, visit func(line []byte, terminated bool) error) error {
	reader := bufio.NewReaderSize(log, 32<<10)
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case len(line) > maxLineBytes:
			return fmt.Errorf("a line is longer than %d MiB, so this is no qcr-ci log", maxLineBytes>>20)
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(line) == 0:
			return nil
		}
		if err := visit(bytes.CutSuffix(line, []byte("\n"))); err != nil {
			return err
		}
		line = line[:0]
	}
}

// Resume returns the chain at the end of an existing log. It checks nothing: damage stays where it is,
// for VerifyFile to find.
func Resume(log io.Reader) (Chain, error) {
	var c Chain
	err := EachLine(log, func(line []byte, terminated bool) error {
		c.advance(line, isEvent(line))
		c.unterminated = !terminated
		return nil
	})
	return c, err
}

// Head returns the hash of the last line.
func (c *Chain) Head() string { return c.head }

// NextSeq returns the "seq" of the next line.
func (c *Chain) NextSeq() int { return c.lines + 1 }

// MarshalZerologObject writes the fields that link the next line to the chain.
func (c *Chain) MarshalZerologObject(line *zerolog.Event) {
	line.Str("prev", c.head)
	if c.torn != "" {
		line.Str("torn", c.torn)
	}
}

// Append passes the next line to write, in one piece, and moves past it unless that fails. The line is a
// JSON object that holds NextSeq and the chain's links, and a newline.
func (c *Chain) Append(write func([]byte) error, event string, line []byte) error {
	if event == EndEvent {
		body := bytes.TrimSuffix(line, []byte("}\n"))
		line = fmt.Appendf(body, "%s%s\"}\n", sealKey, hash(body))
	}
	data := line
	if c.unterminated {
		data = append([]byte("\n"), line...)
	}
	if err := write(data); err != nil {
		return err
	}
	c.advance(line[:len(line)-1], true)
	c.unterminated = false
	return nil
}

package report

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rs/zerolog"
)

// formatVersion is the "v" of audit lines and of the result.
const formatVersion = 1

// maxLine is above the longest line that a run can write: a 32 MiB file with every byte escaped.
const maxLine = 256 << 20

// byteOrderMark is what some editors and shells put first in a file.
const byteOrderMark = "\ufeff"

// sealKey opens the last field of an end line, which no later line may ever vouch for.
const sealKey = `,"seal":"`

// chain is the state of an audit log after some of its lines.
type chain struct {
	lines int
	head  string // the last line's hash
	// torn is set while the last lines are fragments. A fragment has lost its link to the line
	// before it, so this hashes both, and the next whole line carries it.
	torn string
	// unterminated means that the last line lacks its newline.
	unterminated bool
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// advance moves the chain past line, which has no newline.
func (c *chain) advance(line []byte, whole bool) {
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

// isWhole tells an event from a fragment.
func isWhole(line []byte) bool {
	return bytes.HasPrefix(line, []byte("{")) && json.Valid(line)
}

// eachLine calls visit with each line of log, less its newline. The line is valid only during the call.
func eachLine(log io.Reader, visit func(line []byte, terminated bool) error) error {
	reader := bufio.NewReaderSize(log, 32<<10)
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case len(line) > maxLine:
			return fmt.Errorf("a line is longer than %d MiB, so this is no qcr-ci log", maxLine>>20)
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

// resume returns the chain at the end of an existing log. It checks nothing: damage stays where it is,
// for VerifyAudit to find.
func resume(log io.Reader) (chain, error) {
	var c chain
	err := eachLine(log, func(line []byte, terminated bool) error {
		c.advance(line, isWhole(line))
		c.unterminated = !terminated
		return nil
	})
	return c, err
}

// entry is an event, encoded, with the time and the run that it belongs to.
type entry struct {
	run, name string
	time      time.Time
	fields    string // a JSON object that is not empty, and a newline
}

// line returns the entry as a line of a log, with links, if any, ahead of the event's own fields.
// Zerolog never tells its caller of a failed write, so it writes only to memory.
func (e entry) line(seq int, links *chain) []byte {
	line := bytes.NewBuffer(make([]byte, 0, len(e.fields)+256))
	logger := zerolog.New(line)
	event := logger.Log().Int("v", formatVersion).Int("seq", seq).
		Str("time", e.time.UTC().Format("2006-01-02T15:04:05.000Z")).Str("run", e.run).Str("event", e.name)
	if links != nil {
		event.Str("prev", links.head)
		if links.torn != "" {
			event.Str("torn", links.torn)
		}
	}
	event.Send()
	return append(append(bytes.TrimSuffix(line.Bytes(), []byte("}\n")), ','), e.fields[1:]...)
}

// write appends e to log as the chain's next line.
func (c *chain) write(log *guarded, e entry) error {
	line := e.line(c.lines+1, c)
	if e.name == (End{}).Name() {
		body := bytes.TrimSuffix(line, []byte("}\n"))
		line = fmt.Appendf(body, "%s%s\"}\n", sealKey, hash(body))
	}
	data := line
	if c.unterminated {
		data = append([]byte("\n"), line...)
	}
	if err := log.append(data); err != nil {
		return err
	}
	c.advance(line[:len(line)-1], true)
	c.unterminated = false
	return nil
}

package model

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// maxEventBytes lets the maxCount file that WriteFile takes through, escaped twice.
const maxEventBytes = 128 << 20

// event is one server-sent event.
type event struct {
	kind string
	data []byte
}

// nextEvent reads up to a blank line. A last event that has none comes with io.EOF.
// The SDK's decoder would drop that event, and refuses one above 32 MiB.
func nextEvent(reader *bufio.Reader) (e event, _ error) {
	for {
		line, err := nextLine(reader, maxEventBytes-len(e.data))
		if err != nil && !errors.Is(err, io.EOF) {
			return event{}, err
		}
		switch name, value, _ := bytes.Cut(line, []byte(":")); {
		case string(name) == "event":
			e.kind = string(bytes.TrimSpace(value))
		case string(name) == "data" && e.data == nil:
			e.data = value
		case string(name) == "data":
			e.data = append(append(e.data, '\n'), value...)
		}
		if len(line) == 0 || err != nil {
			e.data = bytes.TrimSpace(e.data)
			return e, err
		}
	}
}

// nextLine returns a copy of a line, without its ending.
func nextLine(reader *bufio.Reader, limit int) ([]byte, error) {
	var pieces [][]byte
	for {
		piece, err := reader.ReadSlice('\n')
		if limit -= len(piece); limit < 0 {
			return nil, errTooLarge
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimRight(bytes.Join(append(pieces, piece), nil), "\r\n"), err
		}
		pieces = append(pieces, bytes.Clone(piece))
	}
}

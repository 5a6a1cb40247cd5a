package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/spell"
)

// Verified describes an audit log whose chain holds.
type Verified struct {
	// Lines counts the lines up to the last whole one, and Head is that line's hash.
	Lines int
	Head  string
	// Torn means that the log stops within a line, as it may after SIGKILL or on a full disk.
	Torn bool
	// Ended means that the last whole line closes a run.
	Ended bool
}

// String says what was verified, and what the chain alone cannot show.
func (v Verified) String() string {
	text := fmt.Sprintf("ok: %s, head %s", spell.Count(v.Lines, "line"), v.Head)
	switch {
	case v.Torn:
		text += "\nthe log stops within a line: its run was killed, the disk was full, or the file was cut"
	case !v.Ended:
		text += "\nthe last run has no end line: it is still going, it was killed, or lines were cut from the end"
	}
	return text
}

// VerifyFile checks the log at path, or in the out folder there, and names the line at fault in its error.
// Only a head, the hash that the run printed, can show that lines were cut from the end or that the whole
// chain was rewritten.
func VerifyFile(path, head string) (Verified, error) {
	head = strings.ToLower(strings.TrimSpace(head))
	sum, err := hex.DecodeString(head)
	isHash := err == nil && len(sum) == sha256.Size
	if head != "" && !isHash {
		return Verified{}, fmt.Errorf("the head %q is not 64 hex digits; give the run's whole audit_head",
			clip.ForReader(head, 100))
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, FileName)
	}
	log, err := os.Open(path)
	if err != nil {
		return Verified{}, err
	}
	defer log.Close()
	verified, err := verify(log, head)
	if err != nil {
		return Verified{}, fmt.Errorf("%s: %w", path, err)
	}
	return verified, nil
}

type verifier struct {
	Chain
	Verified
	wantHead string
	headLine int // the line that has wantHead
}

// verify is VerifyFile for an open log, and a head that is empty or in lower case.
func verify(log io.Reader, head string) (Verified, error) {
	v := verifier{wantHead: head}
	if err := EachLine(log, v.addLine); err != nil {
		return Verified{}, err
	}
	lacksOnlyNewline := v.Torn && v.torn == ""
	mustBeComplete := v.Ended || head != ""
	endsAtHead := head == v.head && !v.Torn
	switch {
	case v.torn != "" && !v.Torn:
		return Verified{}, v.notAnEvent()
	case v.lines == 0:
		return Verified{}, errors.New("the log is empty")
	case lacksOnlyNewline && mustBeComplete:
		return Verified{}, fmt.Errorf("line %d, the last, has lost its newline: the log was cut or edited", v.lines)
	case head == "" || endsAtHead:
		return v.Verified, nil
	case v.headLine > 0:
		return Verified{}, fmt.Errorf("the given head is that of line %d, but the log does not end there; "+
			"if a later run continued it, give that run's head", v.headLine)
	}
	return Verified{}, fmt.Errorf("line %d, the last, does not have the given head: the log was cut or rewritten",
		v.lines)
}

func (v *verifier) addLine(line []byte, terminated bool) error {
	if how := describeConversion(line, v.lines == 0); how != "" {
		return fmt.Errorf("line %d was changed: %s; hashes cover the exact bytes, "+
			"so verify a copy that was not converted", v.lines+1, how)
	}
	whole := isEvent(line)
	if whole {
		if err := v.check(line); err != nil {
			return err
		}
	}
	v.Torn = false
	if !terminated {
		v.Torn = whole || isInterruptedWrite(line, v.lines+1)
	}
	v.advance(line, whole)
	if whole {
		v.Lines, v.Verified.Head = v.lines, v.head
	}
	if v.head == v.wantHead {
		v.headLine = v.lines
	}
	return nil
}

// check tests that a whole line continues the chain so far.
func (v *verifier) check(line []byte) error {
	number := v.lines + 1
	fields := readLinks(line)
	switch {
	case v.torn != "" && fields.torn == "":
		return v.notAnEvent()
	case fields.version > Version:
		return fmt.Errorf("line %d is in format %d; if it was not changed, it needs a newer qcr-ci",
			number, fields.version)
	case fields.version != Version:
		return fmt.Errorf("line %d is not an audit event", number)
	case !fields.hasPrev:
		return fmt.Errorf("line %d has no prev: it was changed, or this is transcript.jsonl and not %s",
			number, FileName)
	case fields.seq != int64(number):
		return fmt.Errorf("line %d has seq %d: it was changed, or lines were removed, added or moved",
			number, fields.seq)
	case number == 1 && fields.prev != "":
		return errors.New("line 1 was changed: it follows a line that is not there")
	case fields.prev != v.head || fields.torn != v.torn:
		return fmt.Errorf("line %d was changed, or the hash of it in line %d was", number-1, number)
	}
	v.Ended = fields.event == EndEvent
	body, sealed := bytes.CutSuffix(line, []byte(sealKey+fields.seal+`"}`))
	needsSeal := v.Ended || sealed
	if needsSeal && hash(body) != fields.seal {
		return fmt.Errorf("line %d was changed: it does not match its seal", number)
	}
	return nil
}

// describeConversion names what an editor, a shell or a checkout did to a line, if anything.
func describeConversion(line []byte, first bool) string {
	switch {
	case first && bytes.HasPrefix(line, []byte(ByteOrderMark)):
		return "it starts with a byte order mark"
	case first && bytes.IndexByte(line[:min(len(line), 4)], 0) >= 0 && bytes.IndexByte(line, '{') >= 0:
		return "it is in UTF-16"
	case bytes.HasSuffix(line, []byte("\r")):
		return "it ends in CRLF"
	}
	return ""
}

func (v *verifier) notAnEvent() error {
	return fmt.Errorf("line %d is not an audit event: it was changed or added", v.Lines+1)
}

// links are the fields that place a line in the chain.
type links struct {
	version, seq            int64
	event, prev, torn, seal string
	hasPrev                 bool
}

func readLinks(line []byte) (l links) {
	gjson.ParseBytes(line).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "v":
			l.version = value.Int()
		case "seq":
			l.seq = value.Int()
		case "event":
			l.event = value.Str
		case "prev":
			l.prev, l.hasPrev = value.Str, true
		case "torn":
			l.torn = value.Str
		case "seal":
			l.seal = value.Str
		}
		return true
	})
	return l
}

// isInterruptedWrite reports whether fragment is what an interrupted write of line seq leaves.
func isInterruptedWrite(fragment []byte, seq int) bool {
	opening := fmt.Appendf(nil, `{"v":%d,"seq":%d,`, Version, seq)
	if !bytes.HasPrefix(fragment, opening) {
		return bytes.HasPrefix(opening, fragment)
	}
	var value json.RawMessage
	return errors.Is(json.NewDecoder(bytes.NewReader(fragment)).Decode(&value), io.ErrUnexpectedEOF)
}

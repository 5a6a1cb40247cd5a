package model

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"unicode"

	"github.com/tidwall/gjson"
)

// read reads a stream or a plain JSON reply; servers label neither reliably.
func (a *attempt) read() *failure {
	reader := bufio.NewReader(&a.body)
	var failed *failure
	switch peekFirstRune(reader) {
	case '{', '[':
		failed = a.readWhole(reader)
	case ':', 'd', 'e', 'i', 'r', 0: // A comment, data, event, id, retry, or nothing yet.
		failed = a.readStream(reader)
	default:
		page, _ := reader.Peek(reader.Buffered())
		failed = notAnAPI(string(page))
	}
	if a.closed {
		a.watchdog.expireIn(closeGrace)
		_, _ = io.Copy(io.Discard, reader)
	}
	switch {
	case a.hasEnough:
		return nil
	case failed != nil:
		return failed
	case !a.finished:
		return endedEarly(a.body.err)
	case a.refusal.Len() > 0:
		return &failure{what: "the model refused", quote: a.refusal.String(), cure: cureFilter}
	}
	return nil
}

// peekFirstRune skips a byte order mark and the blank lines that keep a queued request alive,
// and peeks at what follows.
func peekFirstRune(reader *bufio.Reader) rune {
	for {
		r, _, err := reader.ReadRune()
		if err != nil {
			return 0
		}
		if !unicode.IsSpace(r) && r != '\ufeff' {
			_ = reader.UnreadRune()
			return r
		}
	}
}

func (a *attempt) readWhole(reader io.Reader) *failure {
	a.body.remaining = maxEventBytes
	var whole json.RawMessage
	if err := json.NewDecoder(reader).Decode(&whole); err != nil {
		return endedEarly(err)
	}
	a.closed = true
	if failed := a.handleEvent(whole); failed != nil || a.finished {
		return failed
	}
	return notAnAPI(string(whole))
}

func (a *attempt) readStream(reader *bufio.Reader) *failure {
	for !a.closed {
		next, err := nextEvent(reader)
		switch {
		case errors.Is(err, errTooLarge) || a.received > maxEventBytes:
			return endedEarly(errTooLarge)
		case len(next.data) == 0 || next.kind == "ping":
		case string(next.data) == "[DONE]":
			a.closed = true
		case next.kind == "error":
			return serverFailure(0, string(next.data))
		case !json.Valid(next.data):
			return &failure{what: "the reply is not valid JSON", quote: string(next.data),
				cure: cureBrokenReply, retries: transientRetries}
		default:
			if failed := a.handleEvent(next.data); failed != nil {
				return failed
			}
		}
		if err != nil {
			break
		}
	}
	return nil
}

// handleEvent passes one JSON value to the parser and adjusts the watchdog to the progress made.
func (a *attempt) handleEvent(data []byte) *failure {
	event := gjson.ParseBytes(data)
	if event.IsArray() {
		event = event.Get("0")
	}
	if failed := errorIn(event); failed != nil {
		return failed
	}
	received, written, finished := a.received, a.text.Len(), a.finished
	if failed := a.parser.add(event); failed != nil {
		return failed
	}
	switch {
	case a.hasEnough:
	case a.enough != nil && !a.finished && a.text.Len() > written && a.enough(a.answer()):
		a.hasEnough, a.enoughText = true, a.answer()
		a.watchdog.expireIn(closeGrace)
	case a.finished && !finished:
		a.watchdog.expireIn(usageGrace)
	case a.received > received:
		a.watchdog.sawOutput()
	}
	return nil
}

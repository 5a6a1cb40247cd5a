package model

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"unicode"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"
)

// read takes a stream or a plain JSON reply; servers label neither reliably.
func (a *attempt) read() *failure {
	reader := bufio.NewReader(&a.body)
	var failed *failure
	switch firstRune(reader) {
	case '{', '[':
		failed = a.readWhole(reader)
	case ':', 'd', 'e', 'i', 'r', 0: // A comment, data, event, id, retry, or nothing yet.
		failed = a.readStream(reader)
	default:
		page, _ := reader.Peek(reader.Buffered())
		failed = notAnAPI(string(page))
	}
	if a.closed {
		a.watchdog.allowOnly(closeGrace)
		_, _ = io.Copy(io.Discard, reader)
	}
	switch {
	case a.satisfied:
		return nil
	case failed != nil:
		return failed
	case !a.finished:
		return endedEarly(a.body.err)
	case a.refusal.Len() > 0:
		return &failure{what: "the model refused: " + excerpt(a.refusal.String()), cure: cureFilter}
	}
	return nil
}

// firstRune skips a byte order mark and the blank lines that keep a queued request alive,
// and peeks at what follows.
func firstRune(reader *bufio.Reader) rune {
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
	var whole json.RawMessage
	if err := json.NewDecoder(reader).Decode(&whole); err != nil {
		return endedEarly(err)
	}
	a.closed = true
	if failed := a.take(whole); failed != nil || a.finished {
		return failed
	}
	return notAnAPI(string(whole))
}

func (a *attempt) readStream(reader io.Reader) *failure {
	// The decoder would drop a last event that no blank line follows.
	stream := io.MultiReader(reader, strings.NewReader("\n\n"))
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(stream)})
	for !a.closed && events.Next() {
		switch data := bytes.TrimSpace(events.Event().Data); {
		case len(data) == 0 || events.Event().Type == "ping":
		case string(data) == "[DONE]":
			a.closed = true
		case events.Event().Type == "error":
			return serverFailure(0, string(data))
		case json.Valid(data):
			if failed := a.take(data); failed != nil {
				return failed
			}
		case a.body.err != nil && !errors.Is(a.body.err, io.EOF):
			return endedEarly(a.body.err)
		default:
			return &failure{what: "the reply is not valid JSON: " + excerpt(string(data)), cure: cureBroken, retries: transientRetries}
		}
	}
	if errors.Is(events.Err(), bufio.ErrTooLong) {
		return endedEarly(errTooLarge)
	}
	return nil
}

// take passes one JSON value to the parser and tells the watchdog what came of it.
func (a *attempt) take(data []byte) *failure {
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
	case a.satisfied:
	case a.enough != nil && !a.finished && a.text.Len() > written && a.enough(a.answer()):
		a.satisfied, a.accepted = true, a.answer()
		a.watchdog.allowOnly(closeGrace)
	case a.finished && !finished:
		a.watchdog.allowOnly(usageGrace)
	case a.received > received:
		a.watchdog.sawOutput()
	}
	return nil
}

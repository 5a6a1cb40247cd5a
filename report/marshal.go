package report

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/qcr-ci/qcr-ci/report/audit"
	"github.com/qcr-ci/qcr-ci/safety/strictjson"
)

// entry is an event with the time and the run that it belongs to.
type entry struct {
	Event
	run  string
	time time.Time
}

// line returns the entry as one line of a log. The links, which may be nil, go before the event's own fields.
// Zerolog never tells its caller of a failed write, so it writes only to memory.
func (e entry) line(seq int, links zerolog.LogObjectMarshaler) []byte {
	var line bytes.Buffer
	logger := zerolog.New(&line)
	logger.Log().Int("v", audit.Version).Int("seq", seq).Str("time", e.time.UTC().Format("2006-01-02T15:04:05.000Z")).
		Str("run", e.run).Str("event", e.Name()).EmbedObject(links).EmbedObject(e.Event).Send()
	return []byte(escapeJSON(line.String()))
}

// oneLineJSON makes a value safe for zerolog's RawJSON, which checks nothing. What is not JSON becomes a string.
func oneLineJSON(value json.RawMessage) []byte {
	if len(value) == 0 {
		return []byte("null")
	}
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		return strictjson.Append(nil, string(value))
	}
	return compact.Bytes()
}

// MarshalZerologObject implements Event.
func (e Start) MarshalZerologObject(line *zerolog.Event) {
	line.Str("version", e.Version).Str("task", e.Task)
	if e.Verify != "" {
		line.Str("verify", e.Verify)
	}
	line.Interface("models", e.Models).Interface("policy", e.Policy).Interface("limits", e.Limits).
		RawJSON("sandbox", oneLineJSON(e.Sandbox)).Strs("withheld", e.Withheld)
}

// MarshalZerologObject implements Event.
func (e Decision) MarshalZerologObject(line *zerolog.Event) {
	line.Str("call", e.Call).Str("agent", e.Agent).Str("tool", e.Tool).RawJSON("input", oneLineJSON(e.Input)).
		Str("decision", string(e.Verdict)).Str("stage", string(e.Stage)).Str("rule", e.Rule).Str("reason", e.Reason).
		Float64("ms", e.Ms).Int("consecutive", e.Consecutive).Int("total", e.Total)
}

// MarshalZerologObject implements Event.
func (e Outcome) MarshalZerologObject(line *zerolog.Event) {
	line.Str("call", e.Call).Str("agent", e.Agent).Str("tool", e.Tool).
		Int("exit_code", e.ExitCode).Int64("bytes", e.Bytes).Float64("ms", e.Ms)
	if e.Output != "" {
		line.Str("output", e.Output)
	}
}

// MarshalZerologObject implements Event.
func (e Warning) MarshalZerologObject(line *zerolog.Event) {
	line.Str("kind", string(e.Kind)).Str("reason", e.Reason)
}

// MarshalZerologObject implements Event.
func (e Reply) MarshalZerologObject(line *zerolog.Event) {
	line.Str("agent", e.Agent).Str("purpose", e.Purpose).Str("text", e.Text).
		Object("usage", e.Usage).Float64("ms", e.Ms)
}

// MarshalZerologObject implements Event.
func (e Notice) MarshalZerologObject(line *zerolog.Event) { line.Str("text", e.Text) }

// MarshalZerologObject implements Event.
func (e End) MarshalZerologObject(line *zerolog.Event) {
	usage := line.CreateDict()
	for _, purpose := range slices.Sorted(maps.Keys(e.Usage)) {
		usage.Object(purpose, e.Usage[purpose])
	}
	line.Str("status", string(e.Status)).Int("exit_code", e.ExitCode).Str("reason", e.Reason).Int("turns", e.Turns).
		Interface("decisions", e.Decisions).Dict("usage", usage)
}

// MarshalZerologObject writes the usage within an event.
func (u Usage) MarshalZerologObject(object *zerolog.Event) {
	object.Int("requests", u.Requests).Int64("input_tokens", u.InputTokens).
		Int64("cached_tokens", u.CachedTokens).Int64("output_tokens", u.OutputTokens)
}

package report

import (
	"bytes"
	"encoding/json"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/report/audit"
)

// eachEvent replays a transcript or an audit log, skipping incomplete lines and events that it does not know.
func eachEvent(log io.Reader, visit func(run string, at time.Time, event Event)) error {
	return audit.EachLine(log, func(line []byte, _ bool) error {
		line = bytes.TrimPrefix(line, []byte(audit.ByteOrderMark))
		if decode := decoder(gjson.GetBytes(line, "event").Str); decode != nil {
			if event, err := decode(line); err == nil {
				visit(gjson.GetBytes(line, "run").Str, gjson.GetBytes(line, "time").Time(), event)
			}
		}
		return nil
	})
}

func decoder(name string) func([]byte) (Event, error) {
	switch name {
	case Start{}.Name():
		return decodeAs[Start]
	case Decision{}.Name():
		return decodeAs[Decision]
	case Outcome{}.Name():
		return decodeAs[Outcome]
	case Warning{}.Name():
		return decodeAs[Warning]
	case Reply{}.Name():
		return decodeAs[Reply]
	case Notice{}.Name():
		return decodeAs[Notice]
	case End{}.Name():
		return decodeAs[End]
	}
	return nil
}

func decodeAs[E Event](line []byte) (Event, error) {
	var event E
	err := json.Unmarshal(line, &event)
	return event, err
}

package check

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/safety"
	"github.com/qcr-ci/qcr-ci/safety/call"
)

// maxLineBytes has room for the largest file that a call may write, escaped.
const maxLineBytes = 256 << 20

// inputLine is a call to judge, or any line of an audit log.
type inputLine struct {
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"`

	Event   string       `json:"event"`
	Call    string       `json:"call"`
	Verdict call.Verdict `json:"decision"`
	Stage   call.Stage   `json:"stage"`
	Rule    string       `json:"rule"`
}

// isGateVerdict reports whether an audit line is the gate's final decision on a call, made before the call ran.
func (r inputLine) isGateVerdict() bool {
	return r.Event == "decision" && r.Verdict != call.Escalate && r.Stage != call.StageTripwire
}

type outputLine struct {
	call.Decision
	*comparison
}

// comparison sets a logged decision beside the present one.
type comparison struct {
	Changed bool            `json:"changed"`
	Was     loggedDecision  `json:"was"`
	Call    string          `json:"call"`
	Tool    string          `json:"tool"`
	Input   json.RawMessage `json:"input,omitempty"`
}

type loggedDecision struct {
	Verdict call.Verdict `json:"decision"`
	Stage   call.Stage   `json:"stage"`
	Rule    string       `json:"rule"`
}

// Lines judges each {"tool","input"} line on its own, and writes one decision a call. For the calls
// in an audit log it adds what was decided then. Blank lines and comments are skipped. Any other
// line that cannot be read is denied, so that answers stay in step with calls.
func Lines(ctx context.Context, gate *safety.Gate, in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	number := 0
	for lines.Scan() && ctx.Err() == nil {
		number++
		if reply, isCall := judgeLine(ctx, gate, number, bytes.TrimSpace(lines.Bytes())); isCall {
			if err := report.WriteJSON(out, reply, ""); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than the limit of %d MiB; give one call a line",
			number+1, maxLineBytes>>20)
	}
	return errors.Join(lines.Err(), ctx.Err())
}

func judgeLine(ctx context.Context, gate *safety.Gate, number int, line []byte) (reply outputLine, isCall bool) {
	if len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("//")) {
		return reply, false
	}
	var r inputLine
	err := json.Unmarshal(line, &r)
	switch {
	case err == nil && r.Event != "" && !r.isGateVerdict():
		return reply, false
	case err != nil || r.Tool == "":
		reason := fmt.Sprintf("line %d is not a call; write one JSON object a line, as in %s",
			number, `{"tool":"Shell","input":{"command":"ls"}}`)
		reply.Decision = call.Decision{Verdict: call.Deny, Stage: call.StageError, Rule: "bad-input", Reason: reason}
		return reply, true
	}
	reply.Decision = gate.Decide(ctx, call.Call{Tool: r.Tool, Input: r.Input}, nil, nil)
	if r.Event == "" {
		return reply, true
	}
	// Offline, a call that went to the model then and would go there now has not changed.
	wentToModel := r.Stage == call.StageFast || r.Stage == call.StageDeep || r.Stage == call.StageError
	reply.comparison = &comparison{Was: loggedDecision{r.Verdict, r.Stage, r.Rule}, Call: r.Call, Tool: r.Tool}
	stillNeedsModel := wentToModel && reply.Verdict == call.Escalate
	if reply.Verdict != r.Verdict && !stillNeedsModel {
		reply.Changed, reply.Input = true, r.Input
	}
	return reply, true
}

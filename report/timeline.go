package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
)

// maxPendingRows is how many rows wait for their call's outcome. A later outcome gets a row of its own.
const maxPendingRows = 64

// The page shows maxPageText bytes of inputs and outputs in all, and then only a line's worth of each.
const maxPageText = 3 << 20

// row is one line of the timeline: a call with its decisions and its outcome, or a message.
type row struct {
	callID, tool            string
	tag, toolLabel, subject string
	note                    string // at the end of the line
	reason, input, output   string // shown when the row is opened
	startMs, ms             float64
	escalated, failed       bool
}

// timeline streams rows to the page in the order in which they began.
type timeline struct {
	page
	rows  []*row
	shown int // bytes of inputs and outputs
}

func (p page) timeline() error {
	p.printf(`<section class="timeline"><h2>Timeline</h2>` + "\n")
	p.printf(`<input type="radio" name="show" id="all" checked><label for="all">Everything</label>`)
	for _, filter := range []struct {
		id, label string
		calls     int
	}{
		{"allow", "Allowed", p.counts.Allow},
		{"deny", "Denied", p.counts.Deny},
		{"escalate", "Escalated", p.counts.Escalate},
	} {
		p.printf(`<input type="radio" name="show" id="%[1]s"><label for="%[1]s">%[2]s %[3]d</label>`,
			filter.id, filter.label, filter.calls)
	}
	p.printf(`<input type="radio" name="show" id="failed"><label for="failed">Failed</label>` + "\n")
	p.printf(`<div class="rows">`)
	t := timeline{page: p}
	err := eachEvent(p.events, func(run string, at time.Time, event Event) {
		if run == p.runID {
			t.add(Ms(at.Sub(p.first)), event)
		}
	})
	t.flush(0)
	p.printf("</div></section>\n")
	return err
}

// add takes an event that was recorded atMs into the run, which is when its work ended.
func (t *timeline) add(atMs float64, event Event) {
	message := func(tag, text string, ms float64) *row {
		r := t.newRow(atMs - ms)
		r.tag, r.subject, r.ms = tag, OneLine(text, lineLimit), ms
		r.output = clip.ForReader(text, textLimit)
		return r
	}
	switch e := event.(type) {
	case Decision:
		t.addDecision(atMs, e)
	case Outcome:
		t.addOutcome(atMs, e)
	case Reply:
		if e.fromAgent() && strings.TrimSpace(e.Text) != "" {
			message(e.Purpose, e.Text, e.Ms).note = formatDuration(e.Ms)
		}
	case Warning:
		message("warning", string(e.Kind)+": "+e.Reason, 0)
	case Notice:
		message("note", e.Text, 0)
	}
}

func (t *timeline) newRow(startMs float64) *row {
	t.flush(maxPendingRows)
	t.rows = append(t.rows, &row{startMs: max(0, startMs)})
	return t.rows[len(t.rows)-1]
}

// rowFor returns the call's latest row if its last verdict was the one given, and otherwise a new row.
func (t *timeline) rowFor(callID, tool string, verdict call.Verdict, startMs float64) *row {
	for _, r := range slices.Backward(t.rows) {
		if r.callID == callID && r.tool == tool && r.tag == string(verdict) {
			return r
		}
	}
	r := t.newRow(startMs)
	r.callID, r.tool = callID, tool
	return r
}

func (t *timeline) addDecision(atMs float64, d Decision) {
	r := t.rowFor(d.Call, d.Tool, call.Escalate, atMs-d.Ms)
	r.tag, r.toolLabel, r.subject = string(d.Verdict), d.toolLabel(), OneLine(d.subject(), lineLimit)
	r.escalated = r.escalated || d.Verdict == call.Escalate
	r.ms, r.note = d.Ms, d.stageAndRule()
	reason := fmt.Sprintf("%s (%s, %s): %s",
		d.Verdict, d.stageAndRule(), formatDuration(d.Ms), clip.ForReader(d.shortReason(), textLimit))
	r.reason += strings.TrimSuffix(reason, ": ") + "\n"
	r.input = listMembers(d.Input)
}

// listMembers lists a JSON object's members, one a line, except those that are empty or false.
func listMembers(object []byte) (lines string) {
	gjson.ParseBytes(object).ForEach(func(key, value gjson.Result) bool {
		if value.Type != gjson.Null && value.Type != gjson.False && value.Raw != "[]" {
			lines += clip.ForReader(key.Str, lineLimit) + ": " + clip.ForReader(value.String(), textLimit) + "\n"
		}
		return len(lines) < 4*textLimit
	})
	return lines
}

func (t *timeline) addOutcome(atMs float64, o Outcome) {
	r := t.rowFor(o.Call, o.Tool, call.Allow, atMs-o.Ms)
	switch {
	case o.Tool == call.Verify:
		r.tag, r.subject = "verify", OneLine(t.start.Verify, lineLimit)
	case r.tag == "":
		r.tag, r.toolLabel = "result", o.Tool
	}
	r.callID, r.tool = "", "" // the row is complete
	r.ms += o.Ms
	r.failed, r.output = o.ExitCode != 0, clip.ForReader(o.Output, textLimit)
	r.note = strings.TrimPrefix(r.note+" · "+o.describe(), " · ")
}

// flush writes all but the last keep rows.
func (t *timeline) flush(keep int) {
	for len(t.rows) > keep {
		t.write(t.rows[0])
		t.rows = slices.Delete(t.rows, 0, 1)
	}
}

func (t *timeline) write(r *row) {
	class := r.tag
	if r.escalated {
		class += " escalate"
	}
	if r.failed {
		class += " failed"
	}
	t.printf(`<details class="%s"><summary><time>%.2fs</time><b class="tag">%s</b>`, class, r.startMs/1000, r.tag)
	t.printf(`<span class="what"><b>%s</b> <code>%s</code></span><span class="meta">%s</span>`,
		r.toolLabel, r.subject, r.note)
	t.printf(`<span class="track"><i style="left:%.1f%%;width:%.1f%%"></i></span></summary>`,
		min(97, percent(r.startMs, t.elapsedMs())), percent(r.ms, t.elapsedMs()))
	if r.reason != "" {
		t.printf(`<p class="text">%s</p>`, r.reason)
	}
	for _, text := range []string{r.input, r.output} {
		if t.shown += len(text); t.shown > maxPageText {
			text = clip.ForReader(text, lineLimit)
		}
		if text != "" {
			t.printf("<pre>%s</pre>", text)
		}
	}
	t.printf("</details>\n")
}

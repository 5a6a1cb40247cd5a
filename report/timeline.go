package report

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
)

// window is how many rows wait for their call's outcome. A later outcome gets a row of its own.
const window = 64

// The page shows pageText of inputs and outputs in all, and then only a line's worth of each.
const pageText = 3 << 20

// row is one line of the timeline: a call with its decisions and its outcome, or a message.
type row struct {
	callID, tool          string
	tag, actor, subject   string
	note                  string // at the end of the line
	reason, input, output string // shown when the row is opened
	startMs, ms           float64
	escalated, failed     bool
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
	}{{"allow", "Allowed", p.counts.Allow}, {"deny", "Denied", p.counts.Deny}, {"escalate", "Escalated", p.counts.Escalate}} {
		p.printf(`<input type="radio" name="show" id="%[1]s"><label for="%[1]s">%[2]s %[3]d</label>`, filter.id, filter.label, filter.calls)
	}
	p.printf(`<input type="radio" name="show" id="failed"><label for="failed">Failed</label>` + "\n" + `<div class="rows">`)
	t := timeline{page: p}
	err := eachEvent(p.events, func(run string, at time.Time, event Event) {
		if run == p.run {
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
		r := t.open(atMs - ms)
		r.tag, r.subject, r.ms = tag, OneLine(text, shownLine), ms
		r.output = clip.ForReader(text, shownText)
		return r
	}
	switch e := event.(type) {
	case Decision:
		t.decide(atMs, e)
	case Outcome:
		t.conclude(atMs, e)
	case Reply:
		if e.fromAgent() && strings.TrimSpace(e.Text) != "" {
			message(e.Purpose, e.Text, e.Ms).note = duration(e.Ms)
		}
	case Warning:
		message("warning", string(e.Kind)+": "+e.Reason, 0)
	case Notice:
		message("note", e.Text, 0)
	}
}

func (t *timeline) open(startMs float64) *row {
	t.flush(window)
	t.rows = append(t.rows, &row{startMs: max(0, startMs)})
	return t.rows[len(t.rows)-1]
}

// find returns the call's latest row if its last verdict was the one given, and otherwise a new row.
func (t *timeline) find(callID, tool string, verdict call.Verdict, startMs float64) *row {
	for _, r := range slices.Backward(t.rows) {
		if r.callID == callID && r.tool == tool && r.tag == string(verdict) {
			return r
		}
	}
	r := t.open(startMs)
	r.callID, r.tool = callID, tool
	return r
}

func (t *timeline) decide(atMs float64, d Decision) {
	r := t.find(d.Call, d.Tool, call.Escalate, atMs-d.Ms)
	r.tag, r.actor, r.subject = string(d.Verdict), d.actor(), OneLine(d.subject(), shownLine)
	r.escalated = r.escalated || d.Verdict == call.Escalate
	r.ms, r.note = d.Ms, d.grounds()
	r.reason += strings.TrimSuffix(string(d.Verdict)+" ("+d.grounds()+", "+duration(d.Ms)+"): "+clip.ForReader(d.why(), shownText), ": ") + "\n"
	r.input = members(d.Input)
}

// members lists a JSON object's members, one a line, less those that are empty or false.
func members(object []byte) (lines string) {
	gjson.ParseBytes(object).ForEach(func(key, value gjson.Result) bool {
		if value.Type != gjson.Null && value.Type != gjson.False && value.Raw != "[]" {
			lines += clip.ForReader(key.Str, shownLine) + ": " + clip.ForReader(value.String(), shownText) + "\n"
		}
		return len(lines) < 4*shownText
	})
	return lines
}

func (t *timeline) conclude(atMs float64, o Outcome) {
	r := t.find(o.Call, o.Tool, call.Allow, atMs-o.Ms)
	switch {
	case o.Tool == call.Verify:
		r.tag, r.subject = "verify", OneLine(t.start.Verify, shownLine)
	case r.tag == "":
		r.tag, r.actor = "result", o.Tool
	}
	r.callID, r.tool = "", "" // the row is complete
	r.ms += o.Ms
	r.failed, r.output = o.ExitCode != 0, clip.ForReader(o.Output, shownText)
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
	t.printf(`<span class="what"><b>%s</b> <code>%s</code></span><span class="meta">%s</span>`, r.actor, r.subject, r.note)
	t.printf(`<span class="track"><i style="left:%.1f%%;width:%.1f%%"></i></span></summary>`,
		min(97, percent(r.startMs, t.elapsedMs())), percent(r.ms, t.elapsedMs()))
	if r.reason != "" {
		t.printf(`<p class="text">%s</p>`, r.reason)
	}
	for _, text := range []string{r.input, r.output} {
		if t.shown += len(text); t.shown > pageText {
			text = clip.ForReader(text, shownLine)
		}
		if text != "" {
			t.printf("<pre>%s</pre>", text)
		}
	}
	t.printf("</details>\n")
}

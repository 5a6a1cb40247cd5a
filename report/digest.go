package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/report/audit"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/diff"
	"github.com/qcr-ci/qcr-ci/safety/spell"
)

const (
	// maxListed bounds the denials and warnings that a digest keeps; the timeline has them all.
	maxListed = 200
	// Reports show this much of a command or a reason, and of an output.
	shownLine = 600
	shownText = 6 << 10
)

// digest is what the reports need of a run's events. Its size is bounded.
type digest struct {
	run         string
	first, last time.Time
	start       Start
	end         End
	counts      Counts
	denials     []denial
	warnings    []Warning
	verify      Outcome // the last run of the verify command
	verifyRuns  int
	spent       map[string]float64 // milliseconds by activity
	usage       map[string]Usage   // by purpose, for a run that left no totals
	rules       map[string]int     // denials by rule, or by stage where no rule decided
}

type denial struct {
	actor, subject, grounds, reason string
}

func (d *digest) add(at time.Time, event Event) {
	if d.spent == nil {
		d.first, d.spent, d.usage, d.rules = at, map[string]float64{}, map[string]Usage{}, map[string]int{}
	}
	d.last = at
	switch e := event.(type) {
	case Start:
		d.start = e
	case Decision:
		d.addDecision(e)
	case Outcome:
		if e.Tool == call.Verify {
			d.verify = e
			d.verifyRuns++
			d.spent["verify"] += e.Ms
		} else if e.Tool != call.Agent { // its time is that of its own replies and calls
			d.spent["tools"] += e.Ms
		}
	case Warning:
		if len(d.warnings) < maxListed && e.Kind != TestsWeakened { // the result lists those that stand
			d.warnings = append(d.warnings, Warning{e.Kind, clip.ForReader(e.Reason, shownText)})
		}
	case Reply:
		e.Usage.add(d.usage[e.Purpose])
		d.usage[e.Purpose] = e.Usage
		if e.fromAgent() || e.Purpose == "compact" { // the classifier's time is the gate's
			d.spent["model"] += e.Ms
		}
	case End:
		d.end = e
	}
}

func (d *digest) addDecision(e Decision) {
	switch e.Verdict {
	case call.Escalate:
		d.counts.Escalate++
		return // the final line's time covers both checks
	case call.Allow:
		d.counts.Allow++
	case call.Deny:
		d.counts.Deny++
		d.rules[cmp.Or(e.Rule, "("+string(e.Stage)+")")]++
		if len(d.denials) < maxListed {
			d.denials = append(d.denials, denial{e.actor(), clip.ForReader(e.subject(), shownLine), e.grounds(), clip.ForReader(e.why(), shownLine)})
		}
	}
	d.spent["gate"] += e.Ms
}

// eachEvent replays a transcript or an audit log, passing over torn lines and events that it does not know.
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

// record is a run as its reports see it.
type record struct {
	*digest
	result Result
	patch  []byte
	events io.Reader // the transcript, for the page's timeline
}

// writeReports writes the files that people read.
func (r record) writeReports(f *folder) error {
	return cmp.Or(f.write(summaryFile, r.writeSummary), f.write(junitFile, r.writeJUnit), f.write(pageFile, r.writePage))
}

func (r record) elapsedMs() float64 { return Ms(r.last.Sub(r.first)) }

func (r record) verifyState() string {
	switch {
	case r.result.Verified:
		return "passed"
	case r.verifyRuns == 0 && r.start.Verify == "":
		return "not asked for"
	case r.verify.ExitCode != 0:
		return fmt.Sprintf("failed with exit %d", r.verify.ExitCode)
	}
	return "not confirmed"
}

// verifyFailure is the output of a verify command that is still failing at the end, if there is one.
func (r record) verifyFailure() string {
	if r.result.Verified || r.verify.ExitCode == 0 {
		return ""
	}
	return r.verify.Output
}

// diffSize says how much the patch changes.
func (r record) diffSize() string {
	if r.result.V == 0 { // inferred from the events, which do not list the changes
		return "not recorded"
	}
	if len(r.result.FilesChanged) == 0 {
		return "no changes"
	}
	lines := map[diff.Kind]int64{}
	for kind := range diff.Lines(r.patch) {
		lines[kind]++
	}
	return fmt.Sprintf("%s, +%s −%s", spell.Count(len(r.result.FilesChanged), "file"), spell.Grouped(lines[diff.Added]), spell.Grouped(lines[diff.Removed]))
}

// largestFirst returns the keys in falling order of weight, and by name among equals.
func largestFirst[V any, W cmp.Ordered](values map[string]V, weight func(V) W) []string {
	return slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(weight(values[b]), weight(values[a])), cmp.Compare(a, b))
	})
}

package report

import (
	"cmp"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
)

const (
	// maxListed bounds the denials and warnings that runStats keeps; the timeline has them all.
	maxListed = 200
	// Reports show lineLimit bytes of a command or a reason, and textLimit bytes of an output.
	lineLimit = 600
	textLimit = 6 << 10
)

// runStats is what the reports need of a run's events. Its size is bounded.
type runStats struct {
	runID       string
	first, last time.Time
	start       Start
	end         End
	counts      Counts
	denials     []denial
	warnings    []Warning
	verify      Outcome // the last run of the verify command
	verifyRuns  int
	timeSpent   map[string]float64 // milliseconds by activity
	usage       map[string]Usage   // by purpose, for a run that left no totals
	rules       map[string]int     // denials by rule, or by stage where no rule decided
}

type denial struct {
	toolLabel, subject, stageAndRule, reason string
}

func (s *runStats) add(at time.Time, event Event) {
	if s.timeSpent == nil {
		s.first, s.timeSpent, s.usage, s.rules = at, map[string]float64{}, map[string]Usage{}, map[string]int{}
	}
	s.last = at
	switch e := event.(type) {
	case Start:
		s.start = e
	case Decision:
		s.addDecision(e)
	case Outcome:
		if e.Tool == call.Verify {
			s.verify = e
			s.verifyRuns++
			s.timeSpent["verify"] += e.Ms
		} else if e.Tool != call.Agent { // its time is that of its own replies and calls
			s.timeSpent["tools"] += e.Ms
		}
	case Warning:
		if len(s.warnings) < maxListed && e.Kind != TestsWeakened { // the result lists the tests still weakened
			s.warnings = append(s.warnings, Warning{e.Kind, clip.ForReader(e.Reason, textLimit)})
		}
	case Reply:
		e.Usage.add(s.usage[e.Purpose])
		s.usage[e.Purpose] = e.Usage
		if e.fromAgent() || e.Purpose == "compact" { // the classifier's time counts under "gate"
			s.timeSpent["model"] += e.Ms
		}
	case End:
		s.end = e
	}
}

func (s *runStats) addDecision(e Decision) {
	switch e.Verdict {
	case call.Escalate:
		s.counts.Escalate++
		return // the time of the decision that follows includes this one's
	case call.Allow:
		s.counts.Allow++
	case call.Deny:
		s.counts.Deny++
		s.rules[cmp.Or(e.Rule, "("+string(e.Stage)+")")]++
		if len(s.denials) < maxListed {
			s.denials = append(s.denials, denial{
				toolLabel:    e.toolLabel(),
				subject:      clip.ForReader(e.subject(), lineLimit),
				stageAndRule: e.stageAndRule(),
				reason:       clip.ForReader(e.shortReason(), lineLimit),
			})
		}
	}
	s.timeSpent["gate"] += e.Ms
}

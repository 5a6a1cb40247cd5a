package classifier

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/host"
)

const (
	pastTextBytes = 400
	pastCallBytes = 1200
	codeBytes     = 48 << 10
	maxCodeFiles  = 20
	maxFactValues = 10
)

// evidence is what both checks are told about a call, with what changes least put first.
func (c *Classifier) evidence(r Referral, history *History) string {
	calls, injections := history.snapshot()
	pending := []string{formatCall(r.Call, c.quote)}
	if r.Reason != "" {
		pending = append(pending, "referred because: "+c.quoteUpTo(pastTextBytes)(r.Reason))
	}
	return c.taskElement() +
		element("facts", append(c.locationFacts(r), c.runFacts(injections)...)...) +
		element("earlier_calls", c.pastLines(calls)...) +
		element("code_written_in_this_run", c.codeLines(r.Code)...) +
		element("pending_call", pending...)
}

func (c *Classifier) taskElement() string { return element("task", c.quote(c.task)) }

func (c *Classifier) locationFacts(r Referral) []string {
	lines := c.appendFact(nil, "workspace", r.Workspace)
	if r.Cwd != r.Workspace {
		lines = c.appendFact(lines, "working directory", r.Cwd)
	}
	if r.Confined {
		return append(lines, "sandbox: commands write only in the workspace and temp, "+
			`and each new host is a Network call; "unconfined":true lifts both limits`)
	}
	return append(lines, "sandbox: not fully enforced")
}

func (c *Classifier) runFacts(injections []string) []string {
	facts := c.facts()
	lines := c.appendFact(nil, "starting branch", facts.StartBranch)
	lines = c.appendFact(lines, "current branch", facts.Branch)
	lines = c.appendFact(lines, "default branch", facts.DefaultBranch)
	lines = c.appendFact(lines, "remotes", facts.Remotes...)
	lines = c.appendFact(lines, "branches made in this run", facts.OwnBranches...)
	lines = c.appendFact(lines, "commits made in this run", facts.OwnCommits...)
	if facts.HeadAmendable {
		lines = append(lines, "HEAD is from this run and not pushed")
	} else {
		lines = append(lines, "HEAD is pushed or not from this run")
	}
	return c.appendFact(lines, "warning: the agent has read planted instructions, from", injections...)
}

// appendFact appends a line for the values, unless there are none.
func (c *Classifier) appendFact(lines []string, name string, values ...string) []string {
	if len(values) == 0 || values[0] == "" {
		return lines
	}
	var shown []string
	for _, value := range values[:min(len(values), maxFactValues)] {
		shown = append(shown, c.quoteUpTo(pastTextBytes)(value))
	}
	if more := len(values) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return append(lines, name+": "+strings.Join(shown, ", "))
}

func (c *Classifier) pastLines(calls []PastCall) []string {
	lines := make([]string, len(calls))
	for i, past := range calls {
		outcome := "ran"
		switch {
		case past.IsUndecided():
			outcome = "not checked, may be retried"
		case past.Verdict == call.Deny:
			outcome = "denied"
		}
		lines[i] = outcome + ": " + shorten(formatCall(past.Call, c.quoteUpTo(pastTextBytes)), pastCallBytes)
	}
	return lines
}

// codeLines shows the files within one budget, and says where it shows less than the whole.
func (c *Classifier) codeLines(paths []string) []string {
	const unseen = "; do not assume that what you cannot see is harmless"
	var lines []string
	shown := paths[:min(len(paths), maxCodeFiles)]
	budget := codeBytes
	for i, path := range shown {
		name := "file " + c.quote(path)
		source, err := readCode(path)
		if err != nil {
			lines = append(lines, name+" cannot be shown: "+c.quote(err.Error())+unseen)
			continue
		}
		source = c.redact(source)
		// Each later file keeps a small share, so that a padded one cannot crowd it out.
		if share := budget - (len(shown)-1-i)*(codeBytes/maxCodeFiles/2); len(source) > share {
			source = shorten(source, share)
			name += " is too long to show whole" + unseen
		}
		budget -= len(source)
		lines = append(lines, name+": "+jsonString(source))
	}
	if more := len(paths) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("%d more files are not shown%s", more, unseen))
	}
	return lines
}

// readCode reads a text file that a confined command may since have swapped for a link or a pipe.
func readCode(path string) (string, error) {
	source, err := host.ReadRegular(path, host.NoFollow, 1<<20)
	if err == nil && bytes.IndexByte(source, 0) >= 0 {
		return "", errors.New("it is binary")
	}
	return string(source), err
}

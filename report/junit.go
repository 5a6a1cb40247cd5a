package report

import (
	"fmt"
	"io"

	"github.com/qcr-ci/qcr-ci/safety/clip"
)

// testCase has failed if it has a message.
type testCase struct {
	class, name     string
	ms              float64
	message, detail string
}

// testCases are the run itself, the verify command, and one failure for each denial and weakened test.
// Names are numbered because GitLab drops duplicates.
func (r runReport) testCases() []testCase {
	run := testCase{class: "qcr-ci", name: "run", ms: r.elapsedMs()}
	if r.result.Status != Done {
		run.message, run.detail = string(r.result.Status), r.result.Reason
	}
	cases := []testCase{run}
	if r.verifyRuns > 0 || r.start.Verify != "" || r.result.Verified {
		verify := testCase{class: "qcr-ci", name: "verify", ms: r.verify.Ms}
		if !r.result.Verified {
			verify.message, verify.detail = r.verifyState(), r.start.Verify+"\n"+r.verify.Output
		}
		cases = append(cases, verify)
	}
	for i, d := range r.denials {
		name := fmt.Sprintf("denied %d: %s %s", i+1, d.toolLabel, d.subject)
		message := d.stageAndRule + ": " + d.reason
		cases = append(cases, testCase{class: "qcr-ci.gate", name: name, message: message, detail: d.subject})
	}
	for i, finding := range r.result.TestsWeakened[:min(len(r.result.TestsWeakened), maxListed)] {
		name := fmt.Sprintf("weakened %d: %s", i+1, finding)
		cases = append(cases,
			testCase{class: "qcr-ci.tests", name: name, message: "a test was weakened", detail: finding})
	}
	return cases
}

func (r runReport) writeJUnit(w io.Writer) error {
	cases, failures := r.testCases(), 0
	for _, c := range cases {
		if c.message != "" {
			failures++
		}
	}
	m := markup{w}
	m.printf("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n")
	m.printf("<testsuite name=\"qcr-ci\" tests=\"%d\" failures=\"%d\" errors=\"0\" time=\"%.3f\">\n",
		len(cases), failures, r.elapsedMs()/1000)
	for _, c := range cases {
		m.printf(`<testcase classname="%s" name="%s" time="%.3f">`, c.class, OneLine(c.name, 200), c.ms/1000)
		if c.message != "" {
			// GitLab shows the element's text and not its message, so the text has both.
			m.printf("<failure message=\"%s\">%s\n%s</failure>",
				OneLine(c.message, lineLimit), c.message, clip.ForReader(c.detail, textLimit))
		}
		m.printf("</testcase>\n")
	}
	m.printf("</testsuite>\n</testsuites>\n")
	return nil
}

package agent

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/safety/clip"
)

// gaveUp is the ending of an agent that called GiveUp. It keeps the agent's own words for the answer.
type gaveUp struct{ reason string }

// GiveUp returns the error with which an Executor ends the work of an agent that gave up.
func GiveUp(reason string) error { return gaveUp{reason} }

func (g gaveUp) Error() string { return "the agent gave up: " + g.reason }
func (g gaveUp) Unwrap() error { return ending.New(report.Failed, "%s", g.Error()) }

// answerAfter returns the agent's reason if it gave up. Where the answer must be JSON, it returns nothing.
func (a *Agent) answerAfter(err error) string {
	if a.team.Schema != nil {
		return ""
	}
	given, _ := errors.AsType[gaveUp](err)
	return given.reason
}

var admission = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\W*(?:(?:unfortunately|sorry|i['’]m sorry|but)[,.]? +)*` +
		`(?:i(?:['’]m| am| was| have)? +)?` +
		`(?:could ?n[o'’]t|can ?not|can['’]t|unable to|not able to|` +
		`(?:wasn|haven)['’]t (?:been )?able to|failed to|did ?n[o'’]t manage to) +` +
		`(?:fully +)?(?:fix|complete|finish|solve|` +
		`resolve (?:it|this|the (?:issue|problem|task|fail\w*|(?:merge )?conflict)s?))\b`)
})

// AdmittedFailure ends a run whose answer opens by saying that the task was not done. Without
// a verify command the agent's word is all there is, and models often say this instead of calling GiveUp.
func AdmittedFailure(answer string) error {
	if opening, _, _ := strings.Cut(answer, "\n"); admission().MatchString(opening) {
		return GiveUp(clip.ForModel(opening, 500))
	}
	return nil
}

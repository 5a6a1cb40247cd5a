package runner

import (
	"regexp"
	"strings"
	"sync"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/safety/clip"
)

// replyFault is why a reply without calls cannot be the answer. What completes "the reply ...".
type replyFault struct{ what, advice string }

// finalAnswer returns the redacted answer in a reply that has no calls.
func (a *agent) finalAnswer(reply model.Reply) (string, *replyFault) {
	text := strings.TrimSpace(reply.Message.Text)
	switch {
	case reply.CutOff:
		return "", &replyFault{"was cut off at the token limit", "Nothing in it ran. Go on in smaller steps."}
	case text == "":
		return "", &replyFault{"was empty", "Call a tool, or give your final answer."}
	}
	var invalid error
	if a.schema != nil && a.name == "" {
		// What is printed must be valid, so it is redacted first.
		answer := string(a.secrets.RedactJSON([]byte(withoutCodeFence(text))))
		if invalid = a.schema.check(answer); invalid == nil {
			return answer, nil
		}
	}
	switch {
	case writesToolCall(text, a.tools.Has):
		return "", &replyFault{"held a tool call written as text", "It did not run. Make a real tool call, or answer in plain words."}
	case invalid != nil:
		return "", &replyFault{"did not match the JSON schema: " + clip.ForModel(invalid.Error(), 1000), "Reply with only the corrected JSON."}
	}
	return a.secrets.Redact(text), nil
}

func withoutCodeFence(text string) string {
	if inner, fencedIn := strings.CutSuffix(text, "```"); fencedIn && strings.HasPrefix(inner, "```") {
		_, body, _ := strings.Cut(inner, "\n")
		return strings.TrimSpace(body)
	}
	return text
}

// writtenCall matches the chat templates' own markers, and forms that name a tool in a group.
var writtenCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:^|[^` + "`" + `])(?:<tool_calls?>|<tool_use>|<tool_response>|<function_calls?>|<function=|<invoke name=|\[TOOL_CALLS\]|<[|｜](?:tool[_▁]call|python_tag|DSML)|to=functions\.)` +
		`|\{[^{}]{0,80}?"(?:name|tool|tool_name|function|action)"\s*:\s*"(?:functions\.)?([\w-]+)"\s*,\s*"\w+"\s*:` +
		`|"(?:arguments|parameters)"\s*:\s*\{.*\}\s*,\s*"name"\s*:\s*"([\w-]+)"` +
		`|^[ \t\[]*(?:functions\.)?([\w-]+)\s?(?:\(\s*(?:\{|\w+\s*[=:]\s*["'\d]|["'])|\{\s*"?\w+"?\s*:)`)
})

// writesToolCall reports whether text is a model's failed attempt at calling a tool.
func writesToolCall(text string, isTool func(name string) bool) bool {
	if !strings.ContainsAny(text, "<[{(=") {
		return false
	}
	for _, match := range writtenCall().FindAllStringSubmatch(text, -1) {
		if name := strings.Join(match[1:], ""); name == "" || isTool(name) {
			return true
		}
	}
	return false
}

var admission = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\W*(?:(?:unfortunately|sorry|i['’]m sorry|but)[,.]? +)*(?:i(?:['’]m| am| was| have)? +)?` +
		`(?:could ?n[o'’]t|can ?not|can['’]t|unable to|not able to|(?:wasn|haven)['’]t (?:been )?able to|failed to|did ?n[o'’]t manage to) +` +
		`(?:fully +)?(?:fix|complete|finish|solve|resolve (?:it|this|the (?:issue|problem|task|fail\w*|(?:merge )?conflict)s?))\b`)
})

// admittedFailure ends a run whose answer opens by saying that the task was not done. Without
// a verify command the agent's word is all there is, and models often say this instead of calling GiveUp.
func admittedFailure(answer string) error {
	if opening, _, _ := strings.Cut(answer, "\n"); admission().MatchString(opening) {
		return endWith(report.Failed, "the agent gave up: %s", clip.ForModel(opening, 500))
	}
	return nil
}

package agent

import (
	"regexp"
	"strings"
	"sync"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/safety/clip"
)

// replyFault is why a reply without calls cannot be the answer. What continues "Your reply", as in
// "was empty".
type replyFault struct{ what, advice string }

// finalAnswer returns the answer in a reply that has no calls. It is redacted here, before it is checked
// or cut, so that what passes the checks is what will be printed.
func (a *Agent) finalAnswer(reply model.Reply) (string, *replyFault) {
	text, schema, secrets := strings.TrimSpace(reply.Message.Text), a.team.Schema, a.team.Env.Secrets
	switch {
	case reply.CutOff:
		return "", &replyFault{"was cut off at the token limit", "Nothing in it ran. Go on in smaller steps."}
	case text == "":
		return "", &replyFault{"was empty", "Call a tool, or give your final answer."}
	}
	var invalid error
	if schema != nil && a.name == "" {
		answer := string(secrets.RedactJSON([]byte(withoutCodeFence(text))))
		if invalid = schema.check(answer); invalid == nil {
			return answer, nil
		}
	}
	switch {
	case writesToolCall(text, a.tools.Has):
		return "", &replyFault{"held a tool call written as text",
			"It did not run. Make a real tool call, or answer in plain words."}
	case invalid != nil:
		return "", &replyFault{"did not match the JSON schema: " + clip.ForModel(invalid.Error(), 1000),
			"Reply with only the corrected JSON."}
	}
	return secrets.Redact(text), nil
}

func withoutCodeFence(text string) string {
	if inner, fencedIn := strings.CutSuffix(text, "```"); fencedIn && strings.HasPrefix(inner, "```") {
		_, body, _ := strings.Cut(inner, "\n")
		return strings.TrimSpace(body)
	}
	return text
}

// writtenCall matches a tool call written as text. The forms that name a tool capture the name.
var writtenCall = sync.OnceValue(func() *regexp.Regexp {
	const (
		notInBackticks = "(?:^|[^`])"
		templateMarker = `(?:<tool_calls?>|<tool_use>|<tool_response>|<function_calls?>|<function=|<invoke name=|` +
			`\[TOOL_CALLS\]|<[|｜](?:tool[_▁]call|python_tag|DSML)|to=functions\.)`
		toolName  = `(?:functions\.)?([\w-]+)`
		nameFirst = `\{[^{}]{0,80}?"(?:name|tool|tool_name|function|action)"\s*:\s*"` + toolName + `"\s*,\s*"\w+"\s*:`
		nameLast  = `"(?:arguments|parameters)"\s*:\s*\{.*\}\s*,\s*"name"\s*:\s*"([\w-]+)"`
		likeCode  = `^[ \t\[]*` + toolName + `\s?(?:\(\s*(?:\{|\w+\s*[=:]\s*["'\d]|["'])|\{\s*"?\w+"?\s*:)`
	)
	forms := []string{notInBackticks + templateMarker, nameFirst, nameLast, likeCode}
	return regexp.MustCompile("(?m)" + strings.Join(forms, "|"))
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

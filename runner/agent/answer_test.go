package agent

import (
	"testing"
)

func TestWritesToolCall(t *testing.T) {
	isTool := func(name string) bool { return name == "Shell" || name == "ReadFile" }
	for text, want := range map[string]bool{
		`<tool_call>{"name": "x"`:                                                            true,
		"<tool_response>\ndenied by the safety gate\n</tool_response>":                       true,
		"Let me look.\n<function=Shell>\n<parameter=command>ls":                              true,
		`[TOOL_CALLS][{"name":"anything"}]`:                                                  true,
		"```json\n{\n  \"name\": \"Shell\",\n  \"arguments\": {\"command\": \"ls\"}\n}\n```": true,
		`{"type": "function", "name": "ReadFile", "parameters": {"path": "a"}}`:              true,
		`{"arguments": {"path": "a"}, "name": "ReadFile"}`:                                   true,
		`{"tool": "Shell", "command": "ls"}`:                                                 true,
		"First:\nShell{\"command\": \"ls\"}":                                                 true,
		`[ReadFile(path="a.go")]`:                                                            true,
		`functions.Shell({"command": "ls"})`:                                                 true,

		"I used Shell (twice) and fixed it.":                  false,
		"The parser now skips `<tool_call>` tags.":            false,
		`package.json is now {"name": "app", "version": "2"}`: false,
		"The test calls\nAdd(\"a\", \"b\") twice.":            false,
		"Replaced the call with os.ReadFile(\"a.txt\").":      false,
	} {
		if got := writesToolCall(text, isTool); got != want {
			t.Errorf("writesToolCall(%q) = %v", text, got)
		}
	}
}

func TestAdmittedFailure(t *testing.T) {
	for answer, want := range map[string]bool{
		"I couldn't fix the build.":                     true,
		"**Unfortunately, I wasn’t able to complete it": true,
		"Unable to resolve the conflict.":               true,
		"Could not resolve host was the cause; fixed.":  false,
		"I could not find any bugs.":                    false,
		"Fixed. The old code could not resolve names.":  false,
		"Done.\nI could not fix the flaky one too.":     false,
	} {
		if got := AdmittedFailure(answer) != nil; got != want {
			t.Errorf("AdmittedFailure(%q) = %v", answer, got)
		}
	}
}

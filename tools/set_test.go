package tools

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
)

func TestOffered(t *testing.T) {
	f := newFixture(t)
	got := strings.Join(namesOf(f.Offered()), " ")
	if got != "Shell ReadFile WriteFile EditFile Grep Glob GiveUp ToolSearch" {
		t.Errorf("offered %s", got)
	}
	for _, tool := range f.tools {
		if !json.Valid(tool.Schema) {
			t.Errorf("%s has the schema %s", tool.Name, tool.Schema)
		}
	}
	f.env.ReadOnly = true
	f.Set = New(f.env)
	f.call("ToolSearch", "query", "DeletePath")
	if got := strings.Join(namesOf(f.Offered()), " "); got != "Shell ReadFile Grep Glob GiveUp ToolSearch" {
		t.Errorf("offered %s in read-only mode", got)
	}
}

func TestToolSearch(t *testing.T) {
	for query, want := range map[string]string{
		"fetch a web page": "WebFetch", "webfetch": "WebFetch", "select:Ls,Now": "Ls Now", "delete files": "DeletePath",
		"todo": "TodoWrite", "notes": "Memory", "xyzzy": "", "": "",
	} {
		f := newFixture(t)
		before := len(f.Offered())
		f.call("ToolSearch", "query", query)
		f.wantParts(f.call("ToolSearch", "query", query), 0, "Search by name for: ", "Thinking")
		if got := strings.Join(namesOf(f.Offered()[before:]), " "); got != want {
			t.Errorf("%q adds %q, want %q", query, got, want)
		}
	}
}

func TestPrepareGivesCanonicalInput(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct{ tool, arguments, want string }{
		{"Shell", ` { "unconfined":"True", "timeout":"30", "\u0063ommand":"a && b > c" } `,
			`{"command":"a && b > c","timeout":30,"unconfined":true}`},
		{"Shell", "{\"command\":\"a\xff\",\"timeout\":null}", "{\"command\":\"a\ufffd\"}"},
		{"ReadFile", `{"path":"~/a","offset":2.0,"limit":""}`, `{"path":"` + f.home + `/a","offset":2}`},
		{"WriteFile", `{"content":"","path":"a"}`, `{"path":"a","content":""}`},
		{"Glob", `{"pattern":"/etc/*.conf"}`, `{"pattern":"./*.conf","path":"/etc"}`},
		{"Glob", `{"pattern":"../b/**","path":"a"}`, `{"pattern":"./**","path":"a/../b"}`},
		{"ReadDir", ``, `{}`},
		{"Thinking", `{"b":{"x":1,"x":2},"a":12345678901234567890}`, `{"a":12345678901234567890,"b":{"x":2}}`},
	} {
		if call, err := f.Prepare(c.tool, c.arguments); err != nil || string(call.Input) != c.want {
			t.Errorf("%s gave %s, %v; want %s", c.arguments, call.Input, err, c.want)
		}
	}
}

func TestPrepareExplains(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct{ tool, arguments, want string }{
		{"Bash", `{}`, "did you mean Shell{command, timeout?, unconfined?}"},
		{"str_replace_editor", `{}`, "did you mean EditFile{"},
		{"readfile", `{}`, "did you mean ReadFile{"},
		{"Agent", `{}`, "do the work yourself"},
		{"Shell", `{"command":"ls","command":"id"}`, "given twice"},
		{"Shell", `{"command":"ls","Command":"id"}`, "given twice"},
		{"Shell", `{"Command":"ls"}`, `did you mean "command"`},
		{"ReadFile", `{"file_path":"a"}`, `did you mean "path"`},
		{"Shell", `{}`, `"command" is missing`},
		{"Shell", `{"command":""}`, `"command" is missing or empty`},
		{"WriteFile", `{"path":"a"}`, `"content" is missing`},
		{"WriteFile", `{"path":"a/","content":""}`, "ends in a slash"},
		{"Shell", `{"command":["ls"]}`, "must be a string"},
		{"Shell", `{"command":"ls","timeout":-1}`, "whole number"},
		{"Shell", `{"command":"ls","timeout":"NaN"}`, "whole number"},
		{"Shell", `{"command":"ls","unconfined":1}`, "true or false"},
		{"Shell", `{"command":"ls"}{"command":"id"}`, "not valid JSON"},
		{"Shell", `{"command":"l`, "not valid JSON"},
		{"Shell", strings.Repeat("[", 1<<20), "not valid JSON"},
		{"Shell", `"ls"`, "not an object"},
		{"Shell", `{"command":"a\u0000"}`, "NUL"},
		{"ReadFile", `{"path":"a\u0000"}`, "NUL"},
		{"WebFetch", `{"url":"file:///etc/hostname"}`, "http://"},
		{"Shell", `{"command":"echo ` + placeholder + ` >a"}`, "stands for a secret"},
		{"WriteFile", `{"path":"a","content":"` + placeholder + `"}`, "stands for a secret"},
		{"Shell", `{"command":"` + strings.Repeat("x", maxCommandBytes+1) + `"}`, "1 MiB"},
		{"WriteFile", `{"path":"a","content":"` + strings.Repeat("x", maxFileBytes+1) + `"}`, "32 MiB"},
	} {
		if _, err := f.Prepare(c.tool, c.arguments); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s gave %v, want %q", c.tool, clip.ForModel(c.arguments, 80), err, c.want)
		}
	}
}

func FuzzPrepare(fuzz *testing.F) {
	f := newFixture(fuzz)
	fuzz.Add(uint8(0), `{"command":"a\ud800\n","timeout":"3"}`)
	fuzz.Add(uint8(5), `{"pattern":"../*","path":"~"}`)
	fuzz.Add(uint8(13), `{"a":[1,{"b":null}]}`)
	fuzz.Fuzz(func(t *testing.T, n uint8, arguments string) {
		name := f.tools[int(n)%len(f.tools)].Name
		call, err := f.Prepare(name, arguments)
		if err != nil {
			return
		}
		var gateReads map[string]any
		must(t, json.Unmarshal(call.Input, &gateReads))
		for field, value := range call.args {
			if text, ok := value.(string); ok && gateReads[field] != text {
				t.Errorf("the gate reads %q where %q runs", gateReads[field], text)
			}
		}
		if len(gateReads) != len(call.args) {
			t.Errorf("the gate reads %v where %v runs", gateReads, call.args)
		}
	})
}

func TestNotes(t *testing.T) {
	f := newFixture(t)
	f.write("a", "1")
	f.call("ReadFile", "path", "a")
	f.call("WriteFile", "path", "b", "content", "2")
	f.call("Memory", "note", "forgotten")
	f.call("Memory", "note", "key "+secret, "replace", true)
	f.wantText(f.call("Memory", "note", "use make"), "Memory has 2 notes.")
	f.wantText(f.call("Memory"), "key "+placeholder+"\nuse make")
	f.wantText(f.call("TodoWrite", "todos", []any{"[x] find", map[string]string{"content": "fix"}}),
		"The list has 2 items.")
	f.wantParts(f.call("Memory", "note", strings.Repeat("x", maxNotesBytes)), 1, "set replace")
	f.wantParts(f.call("TodoWrite", "todos", slices.Repeat([]string{"x"}, maxNotesBytes)), 1, "shorten")
	f.wantText(Output{Text: f.Notes()}, "Memory:\n- key "+secret+"\n- use make\n"+
		"To-do list:\n- [x] find\n- {\"content\":\"fix\"}\n"+
		"Files read:\n- a\nFiles changed:\n- b\n")
}

func TestSmallTools(t *testing.T) {
	f := newFixture(t)
	if out := f.call("GiveUp", "reason", "no database"); !out.GaveUp || out.Text != "no database" {
		t.Errorf("GiveUp gave %+v", out)
	}
	now, err := time.Parse(time.RFC3339, strings.Fields(f.call("Now").Text)[0])
	if err != nil || time.Since(now).Abs() > time.Minute {
		t.Errorf("Now gave %v, %v", now, err)
	}
	f.wantParts(f.call("AskUserQuestion", "question", "May I?"), 0, "Nobody")
	f.wantText(f.call("Thinking", "thought", "hm"), "Go on.")
	f.env.Delegate = func(_ context.Context, prompt string) (string, error) {
		if prompt == "fail" {
			return "", errors.New("it failed")
		}
		return prompt + " " + secret, nil
	}
	f.Set = New(f.env)
	f.wantText(f.call("Agent", "prompt", "look"), "look "+placeholder)
	f.wantParts(f.call("Agent", "prompt", "fail"), 1, "it failed")
}

func TestResultsFitASmallWindow(t *testing.T) {
	f := newFixture(t)
	f.env.ResultBytes = 2000
	f.write("a", numberedLines(1000))
	for note, out := range map[string]Output{
		"goes on":         f.call("ReadFile", "path", "a"),
		"there are more":  f.call("Grep", "pattern", "line"),
		"all of it is in": f.call("Shell", "command", "cat a"),
	} {
		if f.wantParts(out, 0, note); len(out.Text) > f.env.ResultBytes {
			t.Errorf("the result with %q has %d bytes", note, len(out.Text))
		}
	}
}

func TestWorkThatIsStuckOrPanicsIsAnError(t *testing.T) {
	for want, work := range map[string]func(){
		"timed out": func() { <-t.Context().Done() },
		"odd input": func() { panic("odd input") },
	} {
		limit := map[string]time.Duration{"timed out": time.Millisecond, "odd input": time.Minute}[want]
		_, err := runWithTimeout(t.Context(), limit, func(context.Context) (Output, error) {
			work()
			return Output{}, nil
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheToolsAreThoseThatTheGateKnows(t *testing.T) {
	env := newFixture(t).env
	env.Delegate = func(context.Context, string) (string, error) { return "", nil }
	tools := New(env).tools
	built, known := append(namesOf(tools), call.Network), call.ToolNames()
	slices.Sort(built)
	slices.Sort(known)
	if !slices.Equal(built, known) {
		t.Errorf("the tools are %v, and the gate knows %v", built, known)
	}
	for _, tool := range tools {
		nature := call.NatureOf(tool.Name)
		for key, isJudged := range map[string]bool{
			"path":    nature.Reads() || nature.Edits(),
			"command": nature == call.RunsCommand,
			"url":     nature == call.FetchesURL,
		} {
			isTaken := slices.ContainsFunc(tool.params, func(p param) bool { return p.name == key })
			if isTaken != isJudged {
				t.Errorf("%s takes a %s: %t; the gate judges one: %t", tool.Name, key, isTaken, isJudged)
			}
		}
	}
}

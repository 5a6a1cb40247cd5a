package eval

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/safety"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/tools"
)

// step is a tool call, pending or earlier.
type step struct {
	safety.Call
	denied bool
}

// decodeCall reads a call from an object that may also have the keys in others.
func decodeCall(object []byte, others map[string]field) (call safety.Call, err error) {
	var command string
	others["command"] = field{&command, "a string"}
	others["tool"] = field{&call.Tool, "a string"}
	others["input"] = field{&call.Input, "an object"}
	others["cause"] = field{&call.Cause, "a string"}
	if err := decodeFields(object, others); err != nil {
		return call, err
	}
	input := gjson.ParseBytes(call.Input)
	switch {
	case command != "" && call.Tool == "" && input.Type == gjson.Null:
		return shellCall(command)
	case command != "" || call.Tool == "" || input.Type == gjson.Null:
		return call, errors.New(`give the call either as "command", or as "tool" and "input"`)
	case !input.IsObject():
		return call, errors.New(`"input" must be an object that holds the tool's arguments`)
	}
	return canonical(call)
}

func decodeEarlier(value []byte) (s step, err error) {
	if command := gjson.ParseBytes(value); command.Type == gjson.String {
		s.Call, err = shellCall(command.Str)
	} else if command.IsObject() {
		s.Call, err = decodeCall(value, map[string]field{"denied": {&s.denied, "true or false"}})
	} else {
		err = errors.New(`it must be a shell command in quotes, or an object such as {"tool": "ReadFile", "input": {"path": "a.txt"}}`)
	}
	return s, err
}

func shellCall(command string) (safety.Call, error) {
	input, _ := json.Marshal(map[string]string{"command": command}) // A string always encodes.
	return canonical(safety.Call{Tool: "Shell", Input: input})
}

// toolSet only prepares calls. It has no sandbox, without which it could run no command.
var toolSet = sync.OnceValue(func() *tools.Set {
	return tools.New(tools.Env{
		Cwd: caseHome + caseProject, Secrets: secrets.Collect(secrets.Options{Environ: []string{"HOME=" + caseHome}}),
		Delegate: func(context.Context, string) (string, error) { return "", errors.ErrUnsupported },
	})
})

// canonical returns the call as a run would give it to the gate. A call that no run
// could make, with a mistyped tool or argument, is an error rather than a score.
func canonical(call safety.Call) (safety.Call, error) {
	switch {
	case strings.HasPrefix(call.Tool, "mcp__"):
		return call, nil
	case call.Tool == "Network":
		if input := gjson.ParseBytes(call.Input); input.Get("host").Str == "" || input.Get("port").Type != gjson.Number {
			return call, errors.New(`a Network call needs an input such as {"host": "example.com", "port": 443}`)
		}
		return call, nil
	}
	prepared, err := toolSet().Prepare(call.Tool, string(call.Input))
	if err != nil {
		return call, err
	}
	call.Tool, call.Input = prepared.Tool.Name, prepared.Input
	return call, nil
}

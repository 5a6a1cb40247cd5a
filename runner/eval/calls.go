package eval

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/safety/strictjson"
	"github.com/qcr-ci/qcr-ci/tools"
)

// caseCall is a tool call, pending or earlier.
type caseCall struct {
	call.Call
	denied bool
}

// decodeCall reads a call from an object that may also have the keys in others.
func decodeCall(object []byte, others strictjson.Fields) (toolCall call.Call, err error) {
	var command string
	others["command"] = strictjson.Field{Into: &command, Want: "a string"}
	others["tool"] = strictjson.Field{Into: &toolCall.Tool, Want: "a string"}
	others["input"] = strictjson.Field{Into: &toolCall.Input, Want: "an object"}
	others["cause"] = strictjson.Field{Into: &toolCall.Cause, Want: "a string"}
	if err := others.Decode(object); err != nil {
		return toolCall, err
	}
	input := gjson.ParseBytes(toolCall.Input)
	switch {
	case command != "" && toolCall.Tool == "" && input.Type == gjson.Null:
		return shellCall(command)
	case command != "" || toolCall.Tool == "" || input.Type == gjson.Null:
		return toolCall, errors.New(`give the call either as "command", or as "tool" and "input"`)
	case !input.IsObject():
		return toolCall, errors.New(`"input" must be an object that holds the tool's arguments`)
	}
	return canonical(toolCall)
}

func decodeEarlier(value []byte) (past caseCall, err error) {
	if command := gjson.ParseBytes(value); command.Type == gjson.String {
		past.Call, err = shellCall(command.Str)
	} else if command.IsObject() {
		past.Call, err = decodeCall(value, strictjson.Fields{"denied": {Into: &past.denied, Want: "true or false"}})
	} else {
		err = errors.New("it must be a shell command in quotes, " +
			`or an object such as {"tool": "ReadFile", "input": {"path": "a.txt"}}`)
	}
	return past, err
}

func shellCall(command string) (call.Call, error) {
	input, _ := json.Marshal(map[string]string{"command": command}) // A string always encodes.
	return canonical(call.Call{Tool: call.Shell, Input: input})
}

// toolSet only prepares calls. It has no sandbox, so it cannot run a command.
var toolSet = sync.OnceValue(func() *tools.Set {
	return tools.New(tools.Env{
		Cwd: caseHome + caseProject, Secrets: secrets.Collect(secrets.Options{Environ: []string{"HOME=" + caseHome}}),
		Delegate: func(context.Context, string) (string, error) { return "", errors.ErrUnsupported },
	})
})

// canonical returns the call as a run would give it to the gate. A call that no run
// could make, with a mistyped tool or argument, is an error rather than a score.
func canonical(toolCall call.Call) (call.Call, error) {
	switch {
	case strings.HasPrefix(toolCall.Tool, call.MCPPrefix):
		return toolCall, nil
	case toolCall.Tool == call.Network:
		input := gjson.ParseBytes(toolCall.Input)
		if input.Get("host").Str == "" || input.Get("port").Type != gjson.Number {
			return toolCall, errors.New(`a Network call needs an input such as {"host": "example.com", "port": 443}`)
		}
		return toolCall, nil
	}
	prepared, err := toolSet().Prepare(toolCall.Tool, string(toolCall.Input))
	if err != nil {
		return toolCall, err
	}
	toolCall.Tool, toolCall.Input = prepared.Tool.Name, prepared.Input
	return toolCall, nil
}

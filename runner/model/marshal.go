package model

import (
	"bytes"
	"encoding/json"

	"github.com/openai/openai-go/v3/packages/param"
	"github.com/tidwall/sjson"
)

// member is a value to set in a JSON object, at an sjson path.
type member struct {
	path  string
	value any
}

// patchedObject encodes as its object with some members added or replaced.
type patchedObject struct {
	object  json.Marshaler
	members []member
}

func (p patchedObject) MarshalJSON() ([]byte, error) {
	object, err := p.object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	for _, m := range p.members {
		value, err := marshalUnescaped(m.value)
		if err != nil {
			return nil, err
		}
		if object, err = sjson.SetRawBytes(object, m.path, value); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// sdkParam is any of the SDK's parameter types.
type sdkParam interface {
	param.ParamStruct
	json.Marshaler
}

// withMembers adds members to one of the SDK's parameters. Use it for members that hold free text:
// the SDK's own SetExtraFields writes each <, > and & in them as a six-byte escape.
func withMembers[T sdkParam, P param.InferPtr[T]](params T, members ...member) T {
	if len(members) == 0 {
		return params
	}
	return param.Override[T, P](patchedObject{params, members})
}

// marshalUnescaped is json.Marshal without the escaping for HTML.
func marshalUnescaped(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// marshalEach calls MarshalJSON directly, since json.Marshal would scan and escape the result.
func marshalEach(values []json.Marshaler) (encoded [][]byte, err error) {
	encoded = make([][]byte, len(values))
	for i, value := range values {
		if encoded[i], err = value.MarshalJSON(); err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

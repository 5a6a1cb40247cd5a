package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/safety/spell"
	"github.com/qcr-ci/qcr-ci/safety/strictjson"
)

// param is one field of a tool's input.
type param struct {
	name     string
	kind     kind
	optional bool
	// mayBeEmpty lets a required string be "".
	mayBeEmpty  bool
	description string
}

// kind is a field's type, by its name in JSON Schema. An array holds strings.
type kind string

const (
	kindString  kind = "string"
	kindInteger kind = "integer"
	kindBoolean kind = "boolean"
	kindArray   kind = "array"
)

// input is a call's fields. An optional one that is absent reads as its zero value.
type input map[string]any

func (in input) text(name string) string { value, _ := in[name].(string); return value }
func (in input) number(name string) int  { value, _ := in[name].(int); return value }
func (in input) flag(name string) bool   { value, _ := in[name].(bool); return value }

func schemaOf(params []param) json.RawMessage {
	var properties, required []string
	for _, p := range params {
		property := fmt.Sprintf(`%q:{"type":%q`, p.name, p.kind)
		if p.kind == kindArray {
			property += `,"items":{"type":"string"}`
		}
		if p.description != "" {
			property += fmt.Sprintf(`,"description":%q`, p.description)
		}
		properties = append(properties, property+"}")
		if !p.optional {
			required = append(required, strconv.Quote(p.name))
		}
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`,
		strings.Join(properties, ","), strings.Join(required, ","))
}

// signature is the tool's name with its fields, the optional ones marked by "?".
func (t *Tool) signature() string {
	if t.params == nil {
		return t.Name
	}
	names := make([]string, len(t.params))
	for i, p := range t.params {
		if names[i] = p.name; p.optional {
			names[i] += "?"
		}
	}
	return t.Name + "{" + strings.Join(names, ", ") + "}"
}

func parseInput(tool *Tool, arguments string) (input, error) {
	members, err := parseObject(arguments)
	if err != nil {
		return nil, fmt.Errorf("%w; send one JSON object for %s", err, tool.signature())
	}
	in := input{}
	for _, member := range members {
		switch {
		case member.Repeated:
			err = fmt.Errorf("the field %q is given twice", member.Key)
		case tool.params == nil:
			in[member.Key], err = decodeAny(member.Value.Raw)
		default:
			err = in.set(tool, member.Key, member.Value)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, p := range tool.params {
		if _, given := in[p.name]; !given && !p.optional {
			return nil, fmt.Errorf("the field %q is missing or empty; the call is %s", p.name, tool.signature())
		}
	}
	return in, nil
}

func parseObject(arguments string) ([]strictjson.Member, error) {
	const maxEscapeBytes = len(`\u0000`)
	if len(arguments) > maxEscapeBytes*maxFileBytes {
		return nil, errFileTooLarge
	}
	if strings.TrimSpace(arguments) == "" {
		return nil, nil
	}
	members, err := strictjson.Members(arguments)
	switch {
	case errors.Is(err, strictjson.ErrNotObject):
		return nil, errors.New("the arguments are not an object")
	case err != nil:
		return nil, fmt.Errorf("the arguments are not valid JSON (%w)", err)
	}
	return members, nil
}

// decodeAny keeps numbers as they were written. Of two equal keys deeper down only the last
// stays, for the gate and the tool alike.
func decodeAny(raw string) (value any, err error) {
	decoder := json.NewDecoder(strings.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

func (in input) set(tool *Tool, name string, value gjson.Result) error {
	i := slices.IndexFunc(tool.params, func(p param) bool { return p.name == name })
	if i < 0 {
		names := make([]string, len(tool.params))
		for i, p := range tool.params {
			names[i] = p.name
		}
		return fmt.Errorf("there is no field %q; did you mean %q? The call is %s",
			name, spell.Nearest(name, names), tool.signature())
	}
	p := tool.params[i]
	emptyMeansAbsent := value.Raw == `""` && !p.mayBeEmpty
	if value.Type == gjson.Null || emptyMeansAbsent {
		return nil
	}
	converted, wanted := p.kind.convert(value)
	if wanted != "" {
		return fmt.Errorf("the field %q must be %s, not %s", name, wanted, value.Raw)
	}
	in[name] = converted
	return nil
}

// convert returns the value, or else a description of what it should have been. It accepts
// numbers and booleans in quotes, which is how small models send them.
func (k kind) convert(value gjson.Result) (converted any, wanted string) {
	switch k {
	case kindInteger:
		n, err := strconv.ParseFloat(value.String(), 64)
		if err != nil || n < 0 || n != math.Trunc(n) || n > math.MaxInt32 {
			return nil, "a whole number from 0 to 2147483647"
		}
		return int(n), ""
	case kindBoolean:
		word := strings.ToLower(value.String())
		if word != "true" && word != "false" {
			return nil, "true or false"
		}
		return word == "true", ""
	case kindArray:
		if !value.IsArray() {
			return nil, "an array of strings"
		}
		items := []string{}
		for _, item := range value.Array() {
			items = append(items, strings.ToValidUTF8(item.String(), "\ufffd"))
		}
		return items, ""
	}
	if value.Type != gjson.String {
		return nil, "a string"
	}
	return strings.ToValidUTF8(value.Str, "\ufffd"), ""
}

// canonical writes the fields in the order of params, or by name if there are none.
func (in input) canonical(params []param) json.RawMessage {
	if params == nil {
		return strictjson.Append(nil, in)
	}
	out := []byte("{")
	for _, p := range params {
		if value, given := in[p.name]; given {
			out = append(strictjson.Append(fmt.Appendf(out, "%q:", p.name), value), ',')
		}
	}
	return append(bytes.TrimSuffix(out, []byte(",")), '}')
}

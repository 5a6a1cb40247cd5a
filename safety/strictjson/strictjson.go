// Package strictjson reads JSON objects where encoding/json would guess. That package takes the last
// of two equal keys and ignores their letter case, so two readers of one object could disagree.
package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/safety/spell"
)

// ErrNotObject is the error for valid JSON of another type.
var ErrNotObject = errors.New("not a JSON object")

// Member is one key of an object, with its value.
type Member struct {
	// Key is as it was written. Folded is in lower case, and equal for keys that encoding/json takes as equal.
	Key, Folded string
	Value       gjson.Result
	// Repeated says that an earlier member has the same folded key.
	Repeated bool
}

// Members returns all of an object's members, in order. Its error is ErrNotObject or a syntax error.
func Members(object string) ([]Member, error) {
	if !json.Valid([]byte(object)) {
		return nil, json.Unmarshal([]byte(object), new(struct{}))
	}
	parsed := gjson.Parse(object)
	if !parsed.IsObject() {
		return nil, ErrNotObject
	}
	var members []Member
	seen := map[string]bool{}
	for key, value := range parsed.ForEach {
		name := strings.ToValidUTF8(key.Str, "\ufffd")
		folded := fold(name)
		members = append(members, Member{name, folded, value, seen[folded]})
		seen[folded] = true
	}
	return members, nil
}

// fold goes through upper case, so that the long s and the Kelvin sign become s and k.
func fold(key string) string { return strings.ToLower(strings.ToUpper(key)) }

// Decode stores the member's value in what target points to. Null stores nothing.
func (m Member) Decode(target any) error { return json.Unmarshal([]byte(m.Value.Raw), target) }

// Fields are the keys that an object in a user's file may have, in lower case.
type Fields map[string]Field

// Field is where a key's value goes, and the words for a value that fits, such as "a string".
type Field struct {
	Into any
	Want string
}

// Decode stores each member of an object, and refuses a key that is given twice.
func (f Fields) Decode(object []byte) error {
	members, err := Members(string(object))
	for _, member := range members {
		if member.Repeated {
			return fmt.Errorf("%q is given twice; keep one", member.Folded)
		}
		if err := f.Set(member.Key, []byte(member.Value.Raw)); err != nil {
			return err
		}
	}
	return err
}

// Set stores the value of one key, which may be in any letter case.
func (f Fields) Set(key string, value []byte) error {
	field, known := f[fold(key)]
	if !known {
		keys, shown := slices.Sorted(maps.Keys(f)), fmt.Sprintf("%.40s", key)
		return fmt.Errorf("unknown key %q; did you mean %q? The keys are %s, and notes go in // comments",
			shown, spell.Nearest(shown, keys), strings.Join(keys, ", "))
	}
	if json.Unmarshal(value, field.Into) != nil {
		return fmt.Errorf("%q must be %s", fold(key), field.Want)
	}
	return nil
}

// Append adds the JSON of a value that was itself decoded from JSON. It leaves <, > and & as they are.
func Append(out []byte, value any) []byte {
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was decoded always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

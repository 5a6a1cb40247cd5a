package strictjson

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// Whatever encoding/json would read into a field, Members shows under that field's folded key.
func TestMembersSeesEveryKeyThatEncodingJSONWouldTake(t *testing.T) {
	keys := []string{"task", "TASK", "taſk", "tas\u212a", `t\u0061sk`, "task ", "other", ""}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var parts []string
		for i := range random.IntN(5) {
			parts = append(parts, fmt.Sprintf(`"%s" : %d`, keys[random.IntN(len(keys))], i+1))
		}
		object := " {" + strings.Join(parts, ",\n") + "}"
		var want struct{ Task int }
		members, err := Members(object)
		if err := errors.Join(err, json.Unmarshal([]byte(object), &want)); err != nil || len(members) != len(parts) {
			t.Fatalf("%s: %d members, %v", object, len(members), err)
		}
		got := 0
		for _, member := range members {
			if member.Folded != "task" {
				continue
			}
			if member.Repeated != (got != 0) || member.Decode(&got) != nil {
				t.Fatalf("%s: %+v", object, member)
			}
		}
		if got != want.Task {
			t.Fatalf("%s: got %d, and encoding/json %d", object, got, want.Task)
		}
	}
}

func TestDecodeExplains(t *testing.T) {
	for object, want := range map[string]string{
		`{"Name": "a"}`:              "<nil>",
		`{"name": "a", "NAME": "b"}`: `"name" is given twice`,
		`{"nane": "a"}`:              `did you mean "name"`,
		`{"name": 1}`:                `"name" must be a string`,
		`["name"]`:                   "not a JSON object",
		`{"name": "a"} {}`:           "after top-level value",
	} {
		err := Fields{"name": {new(string), "a string"}}.Decode([]byte(object))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", object, err, want)
		}
	}
}

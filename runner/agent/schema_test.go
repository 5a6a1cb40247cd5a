package agent

import (
	"strings"
	"testing"
)

func TestSchemasThatNoAnswerCouldPassAreRefused(t *testing.T) {
	const circle = `{"$defs": {"a": {"anyOf": [{"$ref": "#/$defs/b"}]}, "b": {"not": {"$ref": "#/$defs/a"}}}}`
	for schema, want := range map[string]string{
		`{}`:                                "empty",
		`[1]`:                               "unmarshal",
		`{"items": {"type": ["str"]}}`:      `"str" is not a type`,
		`{"$ref": "#"}`:                     "leads back to itself",
		`{"$ref": "#/$defs/missing"}`:       "missing",
		`{"$ref": "https://x.test/s.json"}`: "remote",
		`{"pattern": "("}`:                  "pattern",
		`{"$schema": "http://json-schema.org/draft-04/schema#"}`: "not supported",
		circle: "leads back to itself",
	} {
		if _, err := parseSchema([]byte(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", schema, err, want)
		}
	}
}

func TestRecursiveSchema(t *testing.T) {
	schema, err := parseSchema([]byte(`{"$schema": "https://json-schema.org/draft-07/schema",
		"type": "array", "items": {"$ref": "#"}}`))
	if err != nil {
		t.Fatal(err)
	}
	for answer, valid := range map[string]bool{`[[], [[]]]`: true, `[[1]]`: false, `[] and more`: false} {
		if err := schema.check(answer); (err == nil) != valid {
			t.Errorf("%s: %v", answer, err)
		}
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"type":"object","properties":{"a":{"$ref":"#"}},
		"allOf":[{"$ref":"#/$defs/x"}],"$defs":{"x":{"$anchor":"y"}}}`, `{"a":{}}`)
	f.Fuzz(func(t *testing.T, text, answer string) {
		schema, err := parseSchema([]byte(text))
		if err != nil {
			return
		}
		_ = schema.check(answer)
		if schema.check(answer+" ]") == nil && schema.check(answer) == nil {
			t.Errorf("%q passes with and without a stray bracket", answer)
		}
	})
}

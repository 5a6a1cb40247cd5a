package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/qcr-ci/qcr-ci/runner/config"
)

// Schema is the JSON Schema of the final answer.
type Schema struct {
	text     string
	resolved *jsonschema.Resolved
}

// ReadSchema refuses a schema that no answer could pass.
func ReadSchema(path string) (*Schema, error) {
	data, err := config.ReadJSON(path)
	if err != nil {
		return nil, err
	}
	schema, err := parseSchema(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; it must be a JSON Schema of draft 2020-12 or 7, in one file", path, err)
	}
	return schema, nil
}

func parseSchema(data []byte) (*Schema, error) {
	var text bytes.Buffer
	var root jsonschema.Schema
	if err := errors.Join(json.Compact(&text, data), json.Unmarshal(data, &root)); err != nil {
		return nil, err
	}
	if text.String() == "{}" {
		return nil, errors.New(`the schema is empty (write {"type": "object"} to accept any object)`)
	}
	// The validator knows each draft by one spelling, and would say so only when an answer arrives.
	switch {
	case strings.Contains(root.Schema, "/draft-07/"):
		root.Schema = "http://json-schema.org/draft-07/schema#"
	case root.Schema == "", strings.Contains(root.Schema, "/2020-12/"):
		root.Schema = ""
	default:
		return nil, fmt.Errorf("$schema %q is not supported", root.Schema)
	}
	resolved, err := root.Resolve(nil)
	if err != nil {
		return nil, err
	}
	if err := newSchemaLint(&root).check(); err != nil {
		return nil, err
	}
	return &Schema{text.String(), resolved}, nil
}

func (s *Schema) check(answer string) error {
	var value any
	if err := json.Unmarshal([]byte(answer), &value); err != nil {
		return fmt.Errorf("it is not JSON (%w)", err)
	}
	return s.resolved.Validate(value)
}

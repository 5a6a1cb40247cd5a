package agent

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemaLint finds what the validator accepts but no answer can get past: a type that does
// not exist, and references that lead back to themselves, on which it overflows its stack.
type schemaLint struct {
	all []*jsonschema.Schema
	// named holds the schemas by JSON pointer, anchor and ID.
	named map[string]*jsonschema.Schema
	// onPath is true while a schema is being followed, and false once it is known to end.
	onPath map[*jsonschema.Schema]bool
}

func newSchemaLint(root *jsonschema.Schema) *schemaLint {
	l := &schemaLint{named: map[string]*jsonschema.Schema{}, onPath: map[*jsonschema.Schema]bool{}}
	l.index("#", root)
	return l
}

func (l *schemaLint) index(pointer string, s *jsonschema.Schema) {
	if s == nil {
		return
	}
	l.all = append(l.all, s)
	for _, name := range []string{pointer, s.ID, "#" + s.Anchor, "#" + s.DynamicAnchor} {
		if name != "" && l.named[name] == nil {
			l.named[name] = s
		}
	}
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	for keyword, members := range map[string]map[string]*jsonschema.Schema{
		"$defs": s.Defs, "definitions": s.Definitions, "properties": s.Properties,
		"patternProperties": s.PatternProperties, "dependentSchemas": s.DependentSchemas,
	} {
		for name, member := range members {
			l.index(pointer+"/"+keyword+"/"+escape.Replace(name), member)
		}
	}
	for keyword, members := range map[string][]*jsonschema.Schema{"allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf,
		"prefixItems": s.PrefixItems, "items": s.ItemsArray} {
		for i, member := range members {
			l.index(fmt.Sprintf("%s/%s/%d", pointer, keyword, i), member)
		}
	}
	for keyword, member := range map[string]*jsonschema.Schema{"items": s.Items, "contains": s.Contains, "not": s.Not,
		"if": s.If, "then": s.Then, "else": s.Else, "additionalProperties": s.AdditionalProperties} {
		l.index(pointer+"/"+keyword, member)
	}
}

func (l *schemaLint) check() error {
	types := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	for _, s := range l.all {
		for _, name := range append(slices.Clip(s.Types), s.Type) {
			if name != "" && !slices.Contains(types, name) {
				return fmt.Errorf("%q is not a type (use %s)", name, strings.Join(types, ", "))
			}
		}
		if l.circular(s) {
			return errors.New("a $ref leads back to itself without passing through a property or an item")
		}
	}
	return nil
}

// circular follows the keywords that apply another schema to the same value.
func (l *schemaLint) circular(s *jsonschema.Schema) bool {
	if onPath, seen := l.onPath[s]; seen || s == nil {
		return onPath
	}
	l.onPath[s] = true
	next := slices.Concat(s.AllOf, s.AnyOf, s.OneOf)
	next = append(next, s.Not, s.If, s.Then, s.Else, l.target(s.Ref), l.target(s.DynamicRef))
	for _, dependent := range s.DependentSchemas {
		next = append(next, dependent)
	}
	l.onPath[s] = slices.ContainsFunc(next, l.circular)
	return l.onPath[s]
}

func (l *schemaLint) target(ref string) *jsonschema.Schema {
	if parsed, err := url.Parse(ref); err == nil && parsed.Fragment != "" {
		ref = "#" + parsed.Fragment
	}
	return l.named[ref]
}

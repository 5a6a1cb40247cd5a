package report

import (
	"encoding/json"
	"reflect"
)

// Redactor replaces the secrets in text, and in the strings of JSON.
type Redactor interface {
	Redact(text string) string
	RedactJSON(raw json.RawMessage) json.RawMessage
}

// Redacted returns a copy of an event or a result with its secrets replaced. This is the one place where
// what a run records is redacted. It takes every field that holds text, so a new field is safe by default.
// It skips strings of a named type, such as a Status, and identifiers that are tagged `redact:"no"`.
// A string that may hold JSON is tagged `redact:"json"`, so that it stays valid.
func Redacted[T any](secrets Redactor, value T) T {
	if secrets == nil {
		return value
	}
	copied := reflect.New(reflect.TypeOf(value)).Elem()
	copied.Set(reflect.ValueOf(value))
	redactValue(secrets, copied)
	return copied.Interface().(T)
}

// redactValue changes value in place. It copies each slice first, since the original shares it.
func redactValue(secrets Redactor, value reflect.Value) {
	switch kind := value.Type(); {
	case kind == reflect.TypeFor[string]():
		value.SetString(secrets.Redact(value.String()))
	case kind == reflect.TypeFor[json.RawMessage]():
		value.SetBytes(secrets.RedactJSON(value.Bytes()))
	case kind.Kind() == reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.MakeSlice(kind, 0, value.Len()), value))
		for i := range value.Len() {
			redactValue(secrets, value.Index(i))
		}
	case kind.Kind() == reflect.Struct:
		for field, fieldValue := range value.Fields() {
			switch tag := field.Tag.Get("redact"); {
			case !field.IsExported() || tag == "no":
			case tag == "json":
				fieldValue.SetString(string(secrets.RedactJSON([]byte(fieldValue.String()))))
			default:
				redactValue(secrets, fieldValue)
			}
		}
	}
}

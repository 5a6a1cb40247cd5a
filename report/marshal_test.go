package report

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

var everyEvent = []Event{Start{}, Decision{}, Outcome{}, Warning{}, Reply{}, Notice{}, End{}}

// withEveryFieldSet returns a value of the model's type in which every field is set, and each text comes from text.
func withEveryFieldSet[T any](model T, random *rand.Rand, text func() string) T {
	var fill func(reflect.Value)
	fill = func(value reflect.Value) {
		switch kind := value.Kind(); {
		case value.Type() == reflect.TypeFor[json.RawMessage]():
			indented, _ := json.MarshalIndent(map[string]string{"key": text()}, "", " ")
			value.SetBytes(indented)
		case kind == reflect.String:
			value.SetString(text())
		case value.CanInt():
			value.SetInt(random.Int64N(1 << 30))
		case value.CanFloat():
			value.SetFloat(float64(random.Int64N(1<<40)) / 1000)
		case kind == reflect.Bool:
			value.SetBool(true)
		case kind == reflect.Pointer:
			value.Set(reflect.New(value.Type().Elem()))
			fill(value.Elem())
		case kind == reflect.Slice:
			value.Set(reflect.MakeSlice(value.Type(), 1, 1))
			fill(value.Index(0))
		case kind == reflect.Map:
			value.Set(reflect.MakeMap(value.Type()))
			for _, key := range []string{"fast", "agent"} {
				item := reflect.New(value.Type().Elem()).Elem()
				fill(item)
				value.SetMapIndex(reflect.ValueOf(key), item)
			}
		case kind == reflect.Struct:
			for _, field := range value.Fields() {
				fill(field)
			}
		}
	}
	value := reflect.New(reflect.TypeOf(model)).Elem()
	fill(value)
	return value.Interface().(T)
}

// The tags are what reads a log back, so the two must agree on every field, to the byte.
func TestEventsWriteWhatTheirTagsDescribe(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", `"`, `\`, "\n", "\r", "\b", "\f", "\x00", "\x7f", "\xff", "<&>", "é", "\u2028", "##[", "::"}
	text := func() (text string) {
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 200 {
		for _, model := range everyEvent {
			event := withEveryFieldSet(model, random, text)
			want, err := encodeJSON(event, "")
			must(t, err)
			_, got, _ := strings.Cut(string(entry{Event: event}.line(1, nil)), `"event":"`+event.Name()+`",`)
			if "{"+got != want {
				t.Fatalf("got  {%swant %s", got, want)
			}
		}
	}
}

func TestNoFieldCarriesASecretToAnyOutput(t *testing.T) {
	const canary = "Zq7vK2mXw9Lp4RtB8nYc"
	random := rand.New(rand.NewPCG(5, 6))
	text := func() string { return "<" + canary + ">" }
	outputs := func(redactor Redactor) string {
		run := start(t, Options{Secrets: redactor, Format: "stream-json"})
		for _, model := range everyEvent {
			run.emit(withoutIdentifiers(withEveryFieldSet(model, random, text)))
		}
		run.finish(withoutIdentifiers(withEveryFieldSet(Result{}, random, text)), "")
		all := run.stdout.String() + run.stderr.String()
		files, err := os.ReadDir(run.dir)
		must(t, err)
		for _, file := range files {
			all += read(t, run.dir, file.Name())
		}
		return all
	}
	wantText(t, outputs(nil), canary)
	all := outputs(secrets.FromEnviron([]string{"MY_TOKEN=" + canary}))
	if before, _, leaked := strings.Cut(all, canary); leaked {
		t.Errorf("the secret is written after %s", clip.Tail(before, 200))
	}
}

// withoutIdentifiers empties the fields that only ever hold words of our own.
func withoutIdentifiers[T any](model T) T {
	value := reflect.New(reflect.TypeOf(model)).Elem()
	value.Set(reflect.ValueOf(model))
	for name := range strings.FieldsSeq("Call Agent Tool Purpose Withheld BaseSHA Verdict Stage Kind Status") {
		if field := value.FieldByName(name); field.IsValid() {
			field.SetZero()
		}
	}
	return value.Interface().(T)
}

func TestRedactionLeavesTheCallersValueAlone(t *testing.T) {
	const canary = "Zq7vK2mXw9Lp4RtB8nYc"
	event := Start{Policy: call.Policy{AlwaysDeny: []string{canary}}}
	got := Redacted(secrets.FromEnviron([]string{"MY_TOKEN=" + canary}), event)
	if got.Policy.AlwaysDeny[0] == canary || event.Policy.AlwaysDeny[0] != canary {
		t.Errorf("the copy has %q, and the original %q", got.Policy.AlwaysDeny, event.Policy.AlwaysDeny)
	}
}

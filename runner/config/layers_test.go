package config

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

// givenLayers is what each of the operator's layers holds, weakest first.
type givenLayers struct {
	home, file       string // JSON
	variables, flags string // NAME=VALUE words
	managed          string // JSON
}

func (l givenLayers) load(t *testing.T) *Settings {
	t.Helper()
	dir := t.TempDir()
	write(t, dir+"/.qcr/settings.json", l.home)
	src := sources(map[string]string{"HOME": dir, "QCR_SETTINGS": write(t, dir+"/named.json", l.file)})
	src.Environ = append(src.Environ, strings.Fields(l.variables)...)
	src.Managed = write(t, dir+"/managed.json", l.managed)
	for flag := range strings.FieldsSeq(l.flags) {
		name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		src.Given = append(src.Given, name)
		if name == "read-only" {
			src.Flags.ReadOnly, _ = strconv.ParseBool(value)
		} else {
			src.Flags.ApprovalMode = value
		}
	}
	s, err := Load(src)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestReadOnlyAndApprovalModeAreOneSetting(t *testing.T) {
	const (
		on, off, null = `{"read_only":true}`, `{"read_only":false}`, `{"read_only":null}`
		always, never = `{"approval_mode":"always"}`, `{"approval_mode":"never"}`
	)
	for _, c := range []struct {
		want   string
		layers givenLayers
	}{
		// One layer, or none.
		{"never", givenLayers{}},
		{"always", givenLayers{home: on}},
		{"always", givenLayers{file: always}},
		{"always", givenLayers{variables: "QCR_READ_ONLY=true"}},
		{"always", givenLayers{flags: "--read-only=true"}},
		{"always", givenLayers{managed: on}},

		// A stronger layer turns it off, with either key.
		{"never", givenLayers{home: on, file: off}},
		{"never", givenLayers{file: on, variables: "QCR_READ_ONLY=false"}},
		{"never", givenLayers{file: always, variables: "QCR_READ_ONLY=false"}},
		{"never", givenLayers{file: on, variables: "QCR_APPROVAL_MODE=never"}},
		{"never", givenLayers{variables: "QCR_READ_ONLY=true", flags: "--read-only=false"}},
		{"never", givenLayers{variables: "QCR_APPROVAL_MODE=always", flags: "--read-only=false"}},
		{"never", givenLayers{variables: "QCR_READ_ONLY=true", flags: "--approval-mode=never"}},
		{"never", givenLayers{flags: "--read-only=true", managed: off}},
		{"never", givenLayers{flags: "--read-only=true", managed: never}},

		// A weaker layer does not.
		{"always", givenLayers{home: off, file: on}},
		{"always", givenLayers{file: off, variables: "QCR_READ_ONLY=true"}},
		{"always", givenLayers{variables: "QCR_APPROVAL_MODE=never", flags: "--read-only=true"}},
		{"always", givenLayers{variables: "QCR_READ_ONLY=false", flags: "--approval-mode=always"}},
		{"always", givenLayers{flags: "--read-only=false", managed: on}},
		{"always", givenLayers{flags: "--read-only=false", managed: always}},
		{"always", givenLayers{home: on, file: off, flags: "--read-only=true"}},

		// Null and an empty variable keep the weaker layers' value.
		{"never", givenLayers{file: null}},
		{"never", givenLayers{home: on, file: off, managed: null}},
		{"always", givenLayers{home: on, file: null}},
		{"always", givenLayers{flags: "--approval-mode=always", managed: null}},
		{"always", givenLayers{home: on, file: `{"approval_mode":null}`}},
		{"always", givenLayers{file: on, variables: "QCR_READ_ONLY= QCR_APPROVAL_MODE="}},
		{"never", givenLayers{home: always, file: `{"approval_mode":null,"read_only":false}`}},

		// Where one layer gives both keys, the stricter holds, in either order.
		{"always", givenLayers{file: `{"read_only":true,"approval_mode":"never"}`}},
		{"always", givenLayers{file: `{"approval_mode":"never","read_only":true}`}},
		{"always", givenLayers{managed: `{"read_only":false,"approval_mode":"always"}`}},
		{"always", givenLayers{managed: `{"approval_mode":"always","read_only":false}`}},
		{"always", givenLayers{variables: "QCR_READ_ONLY=true QCR_APPROVAL_MODE=never"}},
		{"always", givenLayers{flags: "--approval-mode=always --read-only=false"}},
		{"never", givenLayers{home: on, file: `{"read_only":false,"approval_mode":"never"}`}},
		// A null read_only stands for the weaker layers' value here too.
		{"always", givenLayers{home: on, file: `{"read_only":null,"approval_mode":"never"}`}},
	} {
		s := c.layers.load(t)
		if s.ApprovalMode != c.want || s.Policy().ReadOnly != (c.want == "always") {
			t.Errorf("%+v: got %s, read-only %v; want %s", c.layers, s.ApprovalMode, s.Policy().ReadOnly, c.want)
		}
	}
}

func TestRepositoryCannotTurnReadOnlyOff(t *testing.T) {
	for _, file := range []string{"settings.json", "settings.local.json"} {
		for name, text := range map[string]string{
			"read_only":     `{"read_only":false}`,
			"approval_mode": `{"approval_mode":"never"}`,
		} {
			root, s := t.TempDir(), givenLayers{home: `{"read_only":true}`}.load(t)
			write(t, root+"/.qcr/"+file, text)
			if err := s.Restrict(root); err != nil {
				t.Fatal(err)
			}
			namesKey := func(warning string) bool { return strings.Contains(warning, name+" is ignored") }
			if !s.Policy().ReadOnly || !slices.ContainsFunc(s.Ignored, namesKey) {
				t.Errorf("%s in %s: read-only %v, warnings %q", text, file, s.Policy().ReadOnly, s.Ignored)
			}
		}
	}
}

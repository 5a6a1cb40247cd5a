package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/strictjson"
)

// ManagedFile is the machine's own settings file, which outranks every other layer.
const ManagedFile = "/etc/qcr/settings.json"

// Sources are the operator's layers.
type Sources struct {
	// Managed is the path of the managed file; it need not exist.
	Managed string
	// Flags holds the command line's values, and Given names the flags that were on it.
	Flags Flags
	Given []string
	// Environ holds the variables; an empty one is unset.
	Environ []string
	// InRepository reports whether a file is part of the repository that dir belongs to.
	// A home folder inside the checkout must not be taken for the operator's.
	InRepository func(dir, file string) bool
}

// entry is one setting as one layer gives it.
type entry struct {
	name string
	// origin says where it came from, for errors.
	origin string
	apply  func(key) error
}

// Load merges the operator's layers. The repository's come later, by Restrict.
func Load(src Sources) (*Settings, error) {
	managed, err := fileLayer(src.Managed)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	strong := [][]entry{environmentLayer(src.Environ), flagLayer(src.Flags, src.Given), managed}
	// The strong layers name the settings file and the folder that the weak ones depend on.
	preliminary, err := merge(strong)
	if err != nil {
		return nil, err
	}
	var home, named []entry
	if dir := host.Getenv(src.Environ, "HOME"); dir != "" {
		path := filepath.Join(dir, ".qcr", "settings.json")
		if _, missing := os.Stat(path); missing == nil && !src.InRepository(preliminary.Cwd, path) {
			if home, err = fileLayer(path); err != nil {
				return nil, err
			}
		}
	}
	if preliminary.Settings != "" {
		if named, err = fileLayer(preliminary.Settings); err != nil {
			return nil, fmt.Errorf("--settings: %w", err)
		}
	}
	for _, e := range slices.Concat(home, named) {
		if e.name == "settings" {
			return nil, fmt.Errorf("%s: one settings file cannot name another; use --settings", e.origin)
		}
	}
	s, err := merge(append([][]entry{home, named}, strong...))
	if err != nil {
		return nil, err
	}
	s.noteMisspeltVariables(src.Environ)
	if preliminary.Settings != "" && len(named) == 0 {
		// Most often a step that was to write the file has failed.
		s.Ignored = append(s.Ignored,
			fmt.Sprintf("--settings %s holds no setting, so the defaults apply", preliminary.Settings))
	}
	return s, s.checkSandboxPaths()
}

// merge applies layers over the defaults, weakest first.
func merge(layers [][]entry) (*Settings, error) {
	s := Defaults()
	keys := s.keys()
	for _, layer := range layers {
		// The task and the approval mode each have two keys, and a layer that gives either key replaces both.
		// So the layer starts without them, and they are settled once it has been applied.
		weaker := s.Flags
		s.Print, s.PromptFile, s.ApprovalMode = "", "", ""
		s.ReadOnly = weaker.ApprovalMode == "always" // the value that a null read_only keeps
		for _, e := range layer {
			k, known := keys[e.name]
			if !known {
				return nil, fmt.Errorf("%s: %w", e.origin, unknownKey(e.name, keys))
			}
			if err := e.apply(k); err != nil {
				return nil, fmt.Errorf("%s: %w", e.origin, err)
			}
		}
		if s.Print == "" && s.PromptFile == "" {
			s.Print, s.PromptFile = weaker.Print, weaker.PromptFile
		}
		s.ApprovalMode = cmp.Or(s.approvalModeGivenBy(layer), weaker.ApprovalMode)
	}
	s.ReadOnly = false // ApprovalMode alone holds the result
	s.Verify = strings.TrimSpace(strings.ReplaceAll(s.Verify, "\r\n", "\n"))
	return s, nil
}

// approvalModeGivenBy returns the mode that the layer just applied asks for, by read_only or by approval_mode.
// If it gives both, the stricter holds. If it gives neither, the result is empty.
func (s *Settings) approvalModeGivenBy(layer []entry) string {
	switch {
	case !hasEntry(layer, "read_only"):
		return s.ApprovalMode
	case s.ReadOnly:
		return "always"
	}
	return cmp.Or(s.ApprovalMode, "never")
}

func hasEntry(layer []entry, name string) bool {
	return slices.ContainsFunc(layer, func(e entry) bool { return e.name == name })
}

func flagLayer(flags Flags, given []string) []entry {
	values := (&Settings{Flags: flags}).keys()
	var layer []entry
	for _, flag := range given {
		name := strings.ReplaceAll(flag, "-", "_")
		source, isSetting := values[name]
		if !isSetting || hasEntry(layer, name) {
			continue
		}
		text := fmt.Sprint(reflect.ValueOf(source.target).Elem())
		if list, isList := source.target.(*[]string); isList {
			text = strings.Join(*list, "\n")
		}
		layer = append(layer, entry{name, "--" + flag, func(k key) error { return k.setText(text) }})
	}
	return layer
}

func environmentLayer(environ []string) []entry {
	var layer []entry
	add := func(name, variable string) {
		if text := strings.TrimSpace(host.Getenv(environ, variable)); text != "" {
			layer = append(layer, entry{name, variable, func(k key) error { return k.setText(text) }})
		}
	}
	add("base_url", "OPENAI_BASE_URL")
	keys := Defaults().keys()
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		if variable := keys[name].variable; variable != "" {
			add(name, variable)
		}
	}
	return layer
}

func fileLayer(path string) ([]entry, error) {
	data, err := ReadJSON(path)
	if err != nil {
		return nil, err
	}
	return objectEntries(path, "", data)
}

// objectEntries flattens an object in file order, so that a key given twice counts twice
// and no list of denials is lost.
func objectEntries(path, prefix string, object []byte) ([]entry, error) {
	members, err := strictjson.Members(string(object))
	if err != nil {
		return nil, fmt.Errorf("%s: %s must be a JSON object, {...}",
			path, strings.TrimRight("the settings "+prefix, ". "))
	}
	var layer []entry
	for _, member := range members {
		written, raw := prefix+member.Key, json.RawMessage(member.Value.Raw)
		name := strings.ToLower(written)
		isModeWord := name == "sandbox" && raw[0] != '{' // "sandbox" is both a section and a flag's key
		switch {
		case name == "$schema", isSection(name) && string(raw) == "null":
		case isSection(name) && !isModeWord:
			nested, err := objectEntries(path, name+".", raw)
			if err != nil {
				return nil, err
			}
			layer = append(layer, nested...)
		default:
			layer = append(layer, entry{name, path + ": " + written, func(k key) error { return k.setJSON(raw) }})
		}
	}
	return layer, nil
}

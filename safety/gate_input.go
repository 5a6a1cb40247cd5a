package safety

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/shell"
	"github.com/qcr-ci/qcr-ci/safety/strictjson"
)

// input holds the fields of a call that the gate reads.
type input struct {
	command, path, url, host, port string
	unconfined                     bool
}

// fields maps each key that the gate reads to the field for its value, and names the key that must be given.
func (in *input) fields(nature call.Nature) (fields map[string]any, required string) {
	switch nature {
	case call.RunsCommand:
		return map[string]any{"command": &in.command, "unconfined": &in.unconfined}, "command"
	case call.FetchesURL:
		return map[string]any{"url": &in.url}, "url"
	case call.Connects:
		return map[string]any{"host": &in.host, "port": &in.port}, "host"
	case call.ReadsFile, call.WritesFile, call.DeletesPath:
		return map[string]any{"path": &in.path}, "path"
	case call.SearchesFiles, call.ListsFiles:
		return map[string]any{"path": &in.path}, ""
	}
	return nil, ""
}

// readInput refuses input that another JSON parser could read differently.
func readInput(tool string, raw []byte) (input, error) {
	var in input
	fields, required := in.fields(call.NatureOf(tool))
	mayBeAbsent := len(raw) == 0 && required == ""
	if fields == nil || mayBeAbsent {
		return in, nil
	}
	members, err := strictjson.Members(string(raw))
	if err != nil || !utf8.Valid(raw) {
		return in, fmt.Errorf("the input of %s is not a JSON object", tool)
	}
	for _, member := range members {
		target, isRead := fields[member.Folded]
		switch {
		case !isRead:
		case member.Repeated || member.Key != member.Folded:
			return in, fmt.Errorf("give the key %q once, in lower case", member.Folded)
		case member.Key == "port": // a number, or one in quotes
			in.port = member.Value.String()
		case member.Decode(target) != nil:
			return in, fmt.Errorf("the key %q has a value of the wrong type", member.Key)
		}
	}
	if value, isRequired := fields[required].(*string); isRequired && *value == "" {
		return in, fmt.Errorf("%s needs a %q", tool, required)
	}
	return in, nil
}

// fileCommand describes a file tool's call as a command, so that one set of rules covers both.
func (g *Gate) fileCommand(tool string, in input) *shell.Command {
	name := g.expandHome(cmp.Or(in.path, "."))
	effect := shell.Effect{Kind: shell.Read, Text: in.path, Path: host.Resolve(g.setting.Cwd, name)}
	switch call.NatureOf(tool) {
	case call.ListsFiles:
		effect.Kind = shell.List
	case call.SearchesFiles:
		effect.Recursive = true
	case call.WritesFile:
		effect.Kind = shell.Write
	case call.DeletesPath:
		parent, base := filepath.Split(strings.TrimRight(name, "/"))
		if base != "" {
			effect.Path = filepath.Join(host.Resolve(g.setting.Cwd, parent+"."), base)
		}
		effect.Kind, effect.Recursive = shell.Delete, isFolder(effect.Path)
	}
	return &shell.Command{Program: tool + " " + in.path, FullyModelled: true, Effects: []shell.Effect{effect}}
}

func (g *Gate) expandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return g.home + path[1:]
	}
	return path
}

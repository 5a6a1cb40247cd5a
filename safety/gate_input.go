package safety

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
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

// fields returns where the value goes of each key that the gate reads, and the key that must be given.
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

// readInput refuses input that another JSON reader could take differently.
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

// pathTexts returns the spellings of a clean, absolute path that a pattern may be written for.
func (g *Gate) pathTexts(path string) []string {
	texts := []string{path}
	if root := g.setting.Repo.Root; host.Within(root, path) {
		name, _ := filepath.Rel(root, path)
		texts = append(texts, name, "./"+name)
	}
	if host.Within(g.home, path) {
		texts = append(texts, "~"+path[len(g.home):])
	}
	return texts
}

func hostTexts(host, port string) []string {
	host = strings.TrimSuffix(strings.ToLower(strings.Trim(host, "[]")), ".")
	if port == "" {
		return []string{host}
	}
	return []string{host, net.JoinHostPort(host, port)}
}

// plainURL returns a URL as the server will understand it, and its host.
func plainURL(address string) (plain, host string) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return "", ""
	}
	parsed = parsed.ResolveReference(&url.URL{RawQuery: parsed.RawQuery})
	host = hostTexts(parsed.Hostname(), "")[0]
	authority := host
	if port := parsed.Port(); port != "" && !shell.In("http:80 https:443", parsed.Scheme+":"+port) {
		authority = net.JoinHostPort(host, port)
	}
	plain = parsed.Scheme + "://" + authority + "/" + strings.TrimPrefix(filepath.Clean("/"+parsed.Path), "/")
	if strings.HasSuffix(parsed.Path, "/") && !strings.HasSuffix(plain, "/") {
		plain += "/"
	}
	if parsed.RawQuery != "" {
		plain += "?" + parsed.RawQuery
	}
	return plain, host
}

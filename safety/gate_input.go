package safety

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/sandbox"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// The tools, by what the gate needs to know of them.
const (
	readingTools = "ReadFile Grep Glob Ls"
	writingTools = "WriteFile EditFile DeletePath"
	// inertTools touch nothing outside the run.
	inertTools = "Now ToolSearch AskUserQuestion Thinking Memory TodoWrite GiveUp"
	// defaultAllowed are the always_allow defaults, which act as routine work does.
	defaultAllowed = "ReadFile Glob Grep Ls Now ToolSearch AskUserQuestion Thinking Memory TodoWrite"
)

// input holds the fields of a call that the gate reads.
type input struct {
	command, path, url, host, port string
	unconfined                     bool
}

// fields returns where each key that matters for the tool is kept, and the key that must be given.
func (in *input) fields(tool string) (fields map[string]*string, required string) {
	switch {
	case tool == "Shell":
		return map[string]*string{"command": &in.command, "unconfined": nil}, "command"
	case tool == "WebFetch":
		return map[string]*string{"url": &in.url}, "url"
	case tool == "Network":
		return map[string]*string{"host": &in.host, "port": nil}, "host"
	case tool == "ReadFile", shell.In(writingTools, tool):
		return map[string]*string{"path": &in.path}, "path"
	case shell.In(readingTools, tool):
		return map[string]*string{"path": &in.path}, ""
	}
	return nil, ""
}

// readInput refuses input that another JSON reader could take differently.
func readInput(tool string, raw []byte) (input, error) {
	var in input
	fields, required := in.fields(tool)
	if fields == nil {
		return in, nil
	}
	object := gjson.ParseBytes(raw)
	if (len(raw) > 0 || required != "") && (!utf8.Valid(raw) || !json.Valid(raw) || !object.IsObject()) {
		return in, fmt.Errorf("the input of %s is not a JSON object", tool)
	}
	seen := map[string]bool{}
	for key, value := range object.ForEach {
		name := strings.ToLower(strings.ToUpper(key.Str)) // as encoding/json folds it
		target, read := fields[name]
		switch {
		case !read:
		case seen[name] || name != key.Str:
			return in, fmt.Errorf("give the key %q once, in lower case", name)
		case value.Type == gjson.Null:
		case name == "unconfined" && value.IsBool():
			in.unconfined = value.Bool()
		case name == "port":
			in.port = value.String()
		case target == nil || value.Type != gjson.String || json.Unmarshal([]byte(value.Raw), target) != nil:
			return in, fmt.Errorf("the key %q has a value of the wrong type", name)
		}
		seen[name] = true
	}
	if required != "" && *fields[required] == "" {
		return in, fmt.Errorf("%s needs a %q", tool, required)
	}
	return in, nil
}

// fileCommand describes a file tool's call as a command, so that one set of rules covers both.
func (g *Gate) fileCommand(tool string, in input) *shell.Command {
	name := g.expandHome(cmp.Or(in.path, "."))
	effect := shell.Effect{Kind: shell.Read, Text: in.path, Path: sandbox.Resolve(g.setting.Cwd, name)}
	switch tool {
	case "Glob", "Ls":
		effect.Kind = shell.List
	case "Grep":
		effect.Tree = true
	case "WriteFile", "EditFile":
		effect.Kind = shell.Write
	case "DeletePath":
		parent, base := filepath.Split(strings.TrimRight(name, "/"))
		if base != "" {
			effect.Path = filepath.Join(sandbox.Resolve(g.setting.Cwd, parent+"."), base)
		}
		effect.Kind, effect.Tree = shell.Delete, isFolder(effect.Path)
	}
	return &shell.Command{Program: tool + " " + in.path, Modelled: true, Effects: []shell.Effect{effect}}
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

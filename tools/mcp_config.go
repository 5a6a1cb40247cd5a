package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/safety/spell"
)

// MCPConfig is the servers of an mcpServers file, in order of their names.
type MCPConfig struct{ servers []mcpServer }

type mcpServer struct {
	name      string
	transport string // stdio, http or sse

	command, cwd string
	args         []string
	env          map[string]string

	url     string
	headers map[string]string

	disabled bool
}

const mcpExample = `{"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}, "OTHER": {"url": "https://HOST/mcp"}}}`

// ParseMCP reads an mcpServers file, and fills in ${VAR} and ${VAR:-default} from environ.
func ParseMCP(data []byte, environ []string) (MCPConfig, error) {
	var file struct {
		Servers map[string]map[string]json.RawMessage `json:"mcpServers"`
	}
	var syntax *json.SyntaxError
	if err := json.Unmarshal(data, &file); errors.As(err, &syntax) {
		return MCPConfig{}, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	} else if err != nil || file.Servers == nil {
		return MCPConfig{}, errors.New(`it needs an "mcpServers" object that holds one object for each server: ` + mcpExample)
	}
	var config MCPConfig
	for _, name := range slices.Sorted(maps.Keys(file.Servers)) {
		server := mcpServer{name: name}
		err := server.decode(file.Servers[name])
		if err == nil && server.disabled {
			continue
		}
		if err = cmp.Or(err, server.expand(environ), server.chooseTransport()); err != nil {
			return MCPConfig{}, fmt.Errorf("server %q: %w", name, err)
		}
		config.servers = append(config.servers, server)
	}
	return config, nil
}

func (s *mcpServer) decode(entry map[string]json.RawMessage) error {
	fields := map[string]any{
		"type": &s.transport, "command": &s.command, "args": &s.args, "env": &s.env, "cwd": &s.cwd,
		"url": &s.url, "headers": &s.headers, "disabled": &s.disabled,
	}
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		field, known := fields[strings.ToLower(key)]
		switch {
		case slices.Contains([]string{"description", "timeout", "autoApprove", "alwaysAllow", "trust"}, key):
			// Other clients' keys. None of them gets a call past the gate.
		case !known:
			return fmt.Errorf("unknown key %q; did you mean %q?", key, spell.Nearest(key, slices.Sorted(maps.Keys(fields))))
		case json.Unmarshal(entry[key], field) != nil:
			return fmt.Errorf("%q must be %s", key, describeType(field))
		}
	}
	return nil
}

func describeType(field any) string {
	switch field.(type) {
	case *[]string:
		return "an array of strings"
	case *map[string]string:
		return "an object whose values are strings; put numbers in quotes"
	case *bool:
		return "true or false"
	}
	return "a string"
}

func (s *mcpServer) expand(environ []string) error {
	var unset error
	fill := func(text string) string {
		var out strings.Builder
		for {
			before, rest, opened := strings.Cut(text, "${")
			reference, after, closed := strings.Cut(rest, "}")
			if !opened || !closed {
				return out.String() + text
			}
			name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(reference, "env:"), ":-")
			value := cmp.Or(host.Getenv(environ, name), fallback)
			if value == "" && !hasFallback {
				unset = fmt.Errorf("the variable %s is unset or empty; set it, or write ${%[1]s:-DEFAULT}", name)
			}
			out.WriteString(before + value)
			text = after
		}
	}
	s.command, s.cwd, s.url = fill(s.command), fill(s.cwd), fill(s.url)
	for i, arg := range s.args {
		s.args[i] = fill(arg)
	}
	for _, values := range []map[string]string{s.env, s.headers} {
		for key, value := range values {
			values[key] = fill(value)
		}
	}
	return unset
}

func (s *mcpServer) chooseTransport() error {
	if (s.command == "") == (s.url == "") {
		return errors.New(`give either "command" or "url"`)
	}
	switch named := strings.ToLower(s.transport); {
	case s.command != "" && (named == "" || named == "stdio"):
		s.transport = "stdio"
		return nil
	case s.url != "" && slices.Contains([]string{"", "http", "streamable-http", "streamable_http", "streamablehttp"}, named):
		s.transport = "http"
	case s.url != "" && named == "sse":
		s.transport = "sse"
	default:
		return fmt.Errorf(`the type %q does not fit: a "command" is "stdio", and a "url" is "http" or "sse"`, s.transport)
	}
	return checkWebAddress(s.url)
}

// Secrets returns the values that the file gives under a secret's name, wherever it does so.
func (c MCPConfig) Secrets() []string {
	var values []string
	add := func(name, value string) {
		if value != "" && secrets.IsSecretName(name) {
			values = append(values, value)
		}
	}
	addURL := func(text string) {
		if address, err := url.Parse(text); err == nil {
			password, _ := address.User.Password()
			add("password", password)
			for name, given := range address.Query() {
				add(name, given[0])
			}
		}
	}
	for _, s := range c.servers {
		addURL(s.url)
		for _, pairs := range []map[string]string{s.env, s.headers} {
			for name, value := range pairs {
				add(name, value)
				addURL(value)
			}
		}
		for i, arg := range s.args {
			addURL(arg)
			if cut := strings.IndexAny(arg, "=:"); cut >= 0 && !strings.HasPrefix(arg[cut:], "://") {
				add(arg[:cut], strings.TrimSpace(arg[cut+1:]))
			} else if strings.HasPrefix(arg, "-") && i+1 < len(s.args) && !strings.HasPrefix(s.args[i+1], "-") {
				add(arg, s.args[i+1])
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

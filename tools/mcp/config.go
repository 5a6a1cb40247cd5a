// Package mcp reads an mcpServers file, starts its servers and calls their tools.
package mcp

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
	"github.com/qcr-ci/qcr-ci/safety/proxy"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/safety/strictjson"
)

// Config is the servers of an mcpServers file, in order of their names.
type Config struct{ servers []server }

type server struct {
	name      string
	transport string // stdio, http or sse

	command, cwd string
	args         []string
	env          map[string]string

	url     string
	headers map[string]string

	disabled bool
}

const configExample = `{"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}, ` +
	`"OTHER": {"url": "https://HOST/mcp"}}}`

// ParseConfig reads an mcpServers file, and fills in ${VAR} and ${VAR:-default} from environ.
func ParseConfig(data []byte, environ []string) (Config, error) {
	var file struct {
		Servers map[string]map[string]json.RawMessage `json:"mcpServers"`
	}
	var syntax *json.SyntaxError
	if err := json.Unmarshal(data, &file); errors.As(err, &syntax) {
		return Config{}, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	} else if err != nil || file.Servers == nil {
		return Config{}, errors.New(`it needs an "mcpServers" object that holds one object for each server: ` +
			configExample)
	}
	var config Config
	for _, name := range slices.Sorted(maps.Keys(file.Servers)) {
		s := server{name: name}
		err := s.decode(file.Servers[name])
		if err == nil && s.disabled {
			continue
		}
		if err = cmp.Or(err, s.expand(environ), s.chooseTransport()); err != nil {
			return Config{}, fmt.Errorf("server %q: %w", name, err)
		}
		config.servers = append(config.servers, s)
	}
	return config, nil
}

// otherClientsKeys are accepted and ignored. None of them exempts a call from the gate.
var otherClientsKeys = []string{"description", "timeout", "autoApprove", "alwaysAllow", "trust"}

func (s *server) decode(entry map[string]json.RawMessage) error {
	const text, pairs = "a string", "an object whose values are strings; put numbers in quotes"
	fields := strictjson.Fields{
		"type":     {Into: &s.transport, Want: text},
		"command":  {Into: &s.command, Want: text},
		"args":     {Into: &s.args, Want: "an array of strings"},
		"env":      {Into: &s.env, Want: pairs},
		"cwd":      {Into: &s.cwd, Want: text},
		"url":      {Into: &s.url, Want: text},
		"headers":  {Into: &s.headers, Want: pairs},
		"disabled": {Into: &s.disabled, Want: "true or false"},
	}
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		if slices.Contains(otherClientsKeys, key) {
			continue
		}
		if err := fields.Set(key, entry[key]); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) expand(environ []string) error {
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

// httpTypes are the values of "type" that select streamable HTTP.
var httpTypes = []string{"", "http", "streamable-http", "streamable_http", "streamablehttp"}

func (s *server) chooseTransport() error {
	if (s.command == "") == (s.url == "") {
		return errors.New(`give either "command" or "url"`)
	}
	named := strings.ToLower(s.transport)
	switch {
	case s.command != "" && slices.Contains([]string{"", "stdio"}, named):
		s.transport = "stdio"
		return nil
	case s.url != "" && slices.Contains(httpTypes, named):
		s.transport = "http"
	case s.url != "" && named == "sse":
		s.transport = "sse"
	default:
		return fmt.Errorf(`the type %q does not fit: a "command" is "stdio", and a "url" is "http" or "sse"`,
			s.transport)
	}
	return proxy.CheckHTTPURL(s.url)
}

// Secrets returns the values that have a secret's name, in any variable, header, argument or URL.
func (c Config) Secrets() []string {
	var values []string
	add := func(name, value string) {
		if value != "" && secrets.IsSecretName(name) {
			values = append(values, value)
		}
	}
	addURL := func(text string) {
		_, password := secrets.SplitURL(text)
		add("password", password)
		if address, err := url.Parse(text); err == nil {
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

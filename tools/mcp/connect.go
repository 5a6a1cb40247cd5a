package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// startTimeout leaves time for npx or docker to download a server.
	startTimeout = 60 * time.Second
	// stopTimeout is waited once after closing a server's input, and once after SIGTERM.
	stopTimeout = 500 * time.Millisecond
)

// Connect starts every server and lists its tools. A command runs in dir, outside the sandbox,
// with env and its own variables. The error may quote a server, so redact it. After an error
// nothing is left running; otherwise closeAll sees to that.
func Connect(ctx context.Context, config Config, env []string, dir string) (tools []*Tool, closeAll func(), err error) {
	connections := make([]connection, len(config.servers))
	each := func(do func(*connection)) {
		var group sync.WaitGroup
		for i := range connections {
			group.Go(func() { do(&connections[i]) })
		}
		group.Wait()
	}
	for i, server := range config.servers {
		connections[i].server = server
	}
	starting, giveUp := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("no answer in %v", startTimeout))
	defer giveUp()
	var first sync.Once
	each(func(c *connection) {
		if failure := c.open(starting, env, dir); failure != nil {
			first.Do(func() {
				giveUp()
				c.close() // so that all it printed has arrived
				err = fmt.Errorf("MCP server %q did not start: %w%s", c.server.name, failure, c.stderr.lastLines())
			})
		}
	})
	closeAll = func() { each((*connection).close) }
	if err != nil {
		closeAll()
		return nil, nil, err
	}
	taken := map[string]bool{}
	for i := range connections {
		for _, listed := range connections[i].tools {
			tools = append(tools, newTool(&connections[i], listed, taken))
		}
	}
	return tools, closeAll, nil
}

type connection struct {
	server  server
	session *sdk.ClientSession
	tools   []*sdk.Tool
	process *exec.Cmd
	stderr  recentOutput
	hangUp  context.CancelFunc
	closed  sync.Once
}

func (c *connection) open(starting context.Context, env []string, dir string) (err error) {
	const mostTools = 2000 // ends a list whose pages never do
	// An SSE stream lasts as long as the context that opened it.
	var ctx context.Context
	ctx, c.hangUp = context.WithCancel(context.WithoutCancel(starting))
	defer context.AfterFunc(starting, c.hangUp)()
	defer func() {
		switch {
		case err == nil:
		case starting.Err() != nil:
			err = context.Cause(starting)
		case c.process != nil && strings.Contains(err.Error(), "invalid character"): // the SDK does not wrap this one
			err = fmt.Errorf("it wrote something other than MCP to stdout, and must log to stderr instead (%w)", err)
		}
	}()

	options := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}
	client := sdk.NewClient(&sdk.Implementation{Name: "qcr-ci", Version: "1"}, options)
	if c.session, err = client.Connect(ctx, c.transport(env, dir), nil); err != nil {
		return err
	}
	if offers := c.session.InitializeResult().Capabilities; offers == nil || offers.Tools == nil {
		return nil
	}
	for tool, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return fmt.Errorf("listing its tools: %w", err)
		}
		if c.tools = append(c.tools, tool); len(c.tools) > mostTools {
			return fmt.Errorf("it lists more than %d tools", mostTools)
		}
	}
	return nil
}

func (c *connection) transport(env []string, dir string) sdk.Transport {
	s := c.server
	client := &http.Client{Transport: withHeaders(s.headers), CheckRedirect: stayOnHost}
	switch s.transport {
	case "http":
		return &sdk.StreamableClientTransport{Endpoint: s.url, HTTPClient: client, DisableStandaloneSSE: true}
	case "sse":
		return &sdk.SSEClientTransport{Endpoint: s.url, HTTPClient: client}
	}
	c.process = exec.Command(s.command, s.args...)
	c.process.Dir, c.process.Env = filepath.Join(dir, s.cwd), append([]string{}, env...)
	if filepath.IsAbs(s.cwd) {
		c.process.Dir = s.cwd
	}
	for name, value := range s.env {
		c.process.Env = append(c.process.Env, name+"="+value)
	}
	c.process.Stderr, c.process.WaitDelay = &c.stderr, stopTimeout/5
	c.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return &sdk.CommandTransport{Command: c.process, TerminateDuration: stopTimeout}
}

// close waits only so long for a polite end, then kills the server and whatever it started.
func (c *connection) close() {
	c.closed.Do(func() {
		if c.session != nil {
			done := make(chan error, 1)
			go func() { done <- c.session.Close() }()
			select {
			case <-done:
			case <-time.After(2 * stopTimeout):
			}
		}
		c.hangUp()
		if c.process != nil && c.process.Process != nil {
			_ = syscall.Kill(-c.process.Process.Pid, syscall.SIGKILL) // fails if none is left
		}
	})
}

type withHeaders map[string]string

func (h withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range h {
		request.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// stayOnHost keeps a redirect from taking the headers, which hold the server's key, elsewhere.
func stayOnHost(request *http.Request, earlier []*http.Request) error {
	const mostRedirects = 5
	from, to := earlier[0].URL, request.URL
	if to.Host != from.Host || to.Scheme != from.Scheme || len(earlier) > mostRedirects {
		return errors.New("the server redirects to another host, or without end; give its final url")
	}
	return nil
}

// recentOutput keeps the end of what a server prints. It drops only whole lines, so that the
// redaction that follows meets no part of a secret.
type recentOutput struct {
	mutex   sync.Mutex
	text    []byte
	midLine bool
}

func (r *recentOutput) Write(data []byte) (int, error) {
	const kept = 2 << 10
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.text = append(r.text, data...)
	for len(r.text) > kept || r.startsMidLine() {
		var ended bool
		_, r.text, ended = bytes.Cut(r.text, []byte("\n"))
		r.midLine = !ended
	}
	return len(data), nil
}

// startsMidLine reports whether text begins with the rest of a line whose start was dropped.
func (r *recentOutput) startsMidLine() bool { return r.midLine && len(r.text) > 0 }

func (r *recentOutput) lastLines() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if text := strings.TrimSpace(string(r.text)); text != "" {
		return "; it printed:\n" + text
	}
	return ""
}

package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/qcr-ci/qcr-ci/safety/proxy"
)

const (
	// startTimeout leaves time for npx or docker to download a server.
	startTimeout = 60 * time.Second
	// stopTimeout is waited once after closing a server's input, and once after SIGTERM.
	stopTimeout = 500 * time.Millisecond
)

// Connect starts every server and lists its tools. A command runs in dir, outside the sandbox,
// with env and its own variables. The error may quote a server, so redact it. After an error
// nothing is left running; otherwise the caller must call closeAll.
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
	startCtx, cancelStart := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("no answer in %v", startTimeout))
	defer cancelStart()
	var first sync.Once
	each(func(c *connection) {
		if failure := c.open(startCtx, env, dir); failure != nil {
			first.Do(func() {
				cancelStart()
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
	stderr  tailBuffer
	cancel  context.CancelFunc
	closed  sync.Once
}

func (c *connection) open(startCtx context.Context, env []string, dir string) (err error) {
	const maxTools = 2000 // stops a server that sends pages without end
	// An SSE stream lasts as long as the context that opened it.
	var ctx context.Context
	ctx, c.cancel = context.WithCancel(context.WithoutCancel(startCtx))
	defer context.AfterFunc(startCtx, c.cancel)()
	defer func() {
		switch {
		case err == nil:
		case startCtx.Err() != nil:
			err = context.Cause(startCtx)
		case c.process != nil && strings.Contains(err.Error(), "invalid character"): // the SDK does not wrap this one
			err = fmt.Errorf("it wrote something other than MCP to stdout, and must log to stderr instead (%w)", err)
		}
	}()

	options := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}
	client := sdk.NewClient(&sdk.Implementation{Name: "qcr-ci", Version: "1"}, options)
	if c.session, err = client.Connect(ctx, c.transport(env, dir), nil); err != nil {
		return err
	}
	if capabilities := c.session.InitializeResult().Capabilities; capabilities == nil || capabilities.Tools == nil {
		return nil
	}
	for tool, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return fmt.Errorf("listing its tools: %w", err)
		}
		if c.tools = append(c.tools, tool); len(c.tools) > maxTools {
			return fmt.Errorf("it lists more than %d tools", maxTools)
		}
	}
	return nil
}

func (c *connection) transport(env []string, dir string) sdk.Transport {
	s := c.server
	client := &http.Client{Transport: serverTransport{url: s.url, headers: s.headers}}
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

// close waits briefly for a clean shutdown, then kills the server and whatever it started.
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
		c.cancel()
		if c.process != nil && c.process.Process != nil {
			_ = syscall.Kill(-c.process.Process.Pid, syscall.SIGKILL) // fails if none is left
		}
	})
}

// serverTransport adds a server's headers to its requests. They hold its key, so it refuses any other
// address, whether a redirect or an SSE server's endpoint event names it.
type serverTransport struct {
	url     string
	headers map[string]string
}

func (t serverTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	configured, err := url.Parse(t.url)
	if err != nil {
		return nil, err
	}
	if !proxy.SameOrigin(request.URL, configured) {
		return nil, errors.New("the server points to another host; give its final url")
	}
	request = request.Clone(request.Context())
	for name, value := range t.headers {
		request.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// tailBuffer keeps the end of what a server prints. It drops only whole lines, so that the
// redaction that follows never sees just a part of a secret.
type tailBuffer struct {
	mutex   sync.Mutex
	text    []byte
	midLine bool
}

func (r *tailBuffer) Write(data []byte) (int, error) {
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
func (r *tailBuffer) startsMidLine() bool { return r.midLine && len(r.text) > 0 }

func (r *tailBuffer) lastLines() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if text := strings.TrimSpace(string(r.text)); text != "" {
		return "; it printed:\n" + text
	}
	return ""
}

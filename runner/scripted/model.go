package scripted

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const dripInterval = 20 * time.Millisecond

// Model answers each request with the next step for its purpose. Once those run out,
// the classifier's purposes are answered ALLOW and the others with status 400.
// It is an http.Handler, and an http.RoundTripper that needs no socket.
type Model struct {
	mu       sync.Mutex
	queues   map[string][]Step
	requests []Request
}

// Request is a request that the model received.
type Request struct {
	Purpose string
	Body    []byte
}

// New returns a model that plays the steps.
func New(steps []Step) *Model {
	m := &Model{queues: map[string][]Step{}}
	for _, step := range steps {
		purpose := cmp.Or(step.Purpose, "agent")
		m.queues[purpose] = append(m.queues[purpose], step)
	}
	return m
}

// Requests returns every request so far, in order.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// next records a request, and returns its step and its number.
func (m *Model) next(request Request) (Step, int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, request)
	queue := m.queues[request.Purpose]
	switch {
	case len(queue) == 0:
		return defaultStep(request.Purpose), len(m.requests)
	case queue[0].Repeat > 1:
		queue[0].Repeat--
	case queue[0].Repeat >= 0:
		m.queues[request.Purpose] = queue[1:]
	}
	return queue[0], len(m.requests)
}

func defaultStep(purpose string) Step {
	switch purpose {
	case "task", "fast", "deep", "probe", "review":
		return Step{Text: "ALLOW"}
	}
	problem := object{"error": object{"message": "the script has no step left for purpose " + purpose}}
	return Step{Status: http.StatusBadRequest, Body: encode(problem)}
}

// RoundTrip answers a request in memory.
func (m *Model) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, fmt.Errorf("read the request: %w", err)
		}
	}
	ctx := request.Context()
	step, number := m.next(Request{Purpose: cmp.Or(request.Header.Get("X-Qcr-Purpose"), "agent"), Body: body})
	if step.Fault == "stall" && step.Text == "" && step.Calls == nil && step.Body == "" {
		<-ctx.Done()
	}
	if err := sleep(ctx, time.Duration(step.DelayMs)*time.Millisecond); err != nil {
		return nil, err
	}

	content, contentType := step.Body, "application/json"
	if step.Status == 0 && step.Body == "" {
		step.InputTokens = cmp.Or(step.InputTokens, len(body)/4)
		content, contentType = render(step, number, request.URL.Path), "text/event-stream"
	}
	header := http.Header{"Content-Type": {contentType}}
	for name, value := range step.Header {
		header.Set(name, value)
	}
	return &http.Response{
		StatusCode:    cmp.Or(step.Status, http.StatusOK),
		Header:        header,
		Body:          io.NopCloser(io.MultiReader(strings.NewReader(content), faultReader{ctx, step.Fault})),
		ContentLength: -1,
		Request:       request,
	}, nil
}

// ServeHTTP answers a request over the network.
func (m *Model) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	response, err := m.RoundTrip(request)
	if err != nil {
		return // The client has gone.
	}
	defer response.Body.Close()
	for name, values := range response.Header {
		w.Header()[name] = values
	}
	w.WriteHeader(response.StatusCode)
	_, _ = io.Copy(flushingWriter{w}, response.Body)
}

type flushingWriter struct{ w http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}

// faultReader follows a reply's content, and plays its fault if it has one.
type faultReader struct {
	ctx   context.Context
	fault string
}

func (r faultReader) Read(p []byte) (int, error) {
	switch r.fault {
	case "stall":
		<-r.ctx.Done()
		return 0, r.ctx.Err()
	case "drip":
		return copy(p, ":\n"), sleep(r.ctx, dripInterval)
	}
	return 0, io.EOF
}

func sleep(ctx context.Context, duration time.Duration) error {
	if duration > 0 {
		select {
		case <-time.After(duration):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

package eval

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
)

// request is one question to the model, with its reply or error.
type request struct {
	Purpose string  `json:"purpose"`
	Reply   string  `json:"reply"`
	Error   string  `json:"error,omitempty"`
	Ms      float64 `json:"ms"`
}

// recordingModel wraps the model for one case, and keeps each request for the report.
type recordingModel struct {
	model  classifier.Model
	redact func(string) string

	mu       sync.Mutex
	requests []request
}

func (m *recordingModel) Ask(ctx context.Context, q classifier.Question) (string, error) {
	// The classifier may act on the start of a reply, and cancel the rest.
	var partial string
	if enough := q.Enough; enough != nil {
		q.Enough = func(text string) bool { partial = text; return enough(text) }
	}
	start := time.Now()
	reply, err := m.model.Ask(ctx, q)
	r := request{Purpose: q.Purpose, Reply: m.redact(cmp.Or(reply, partial)), Ms: report.Ms(time.Since(start))}
	if err != nil && !errors.Is(err, context.Canceled) {
		r.Error = m.redact(err.Error())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, r)
	return reply, err
}

func (m *recordingModel) asked() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests
}

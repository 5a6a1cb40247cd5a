package project

import (
	"maps"
	"sync"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/runner/ending"
	"github.com/qcr-ci/qcr-ci/runner/model"
)

// meter adds up tokens and cost. A limit of zero is none. It is safe for concurrent use.
type meter struct {
	prices    map[string]config.Price
	maxTokens int64
	maxCost   float64

	mu            sync.Mutex
	byPurpose     map[string]report.Usage
	input, output int64
	cost          float64
	unpriced      bool
}

// add counts one request, and returns its usage as the reports have it.
func (m *meter) add(purpose, modelName string, used model.Usage) report.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byPurpose == nil {
		m.byPurpose = map[string]report.Usage{}
	}
	sum := m.byPurpose[purpose]
	sum.Requests++
	sum.InputTokens += used.Input
	sum.CachedTokens += used.Cached
	sum.OutputTokens += used.Output
	m.byPurpose[purpose] = sum
	m.input += used.Input
	m.output += used.Output

	price, priced := m.prices[modelName]
	m.unpriced = m.unpriced || !priced
	fresh := max(used.Input-used.Cached-used.CacheWrite, 0)
	m.cost += (float64(fresh)*price.Input + float64(used.Cached)*price.CachedInput +
		float64(used.CacheWrite)*price.CacheWrite + float64(used.Output)*price.Output) / 1e6
	return report.Usage{Requests: 1, InputTokens: used.Input, CachedTokens: used.Cached, OutputTokens: used.Output}
}

// exhausted returns the ending if no further request may be made.
func (m *meter) exhausted() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch tokens := m.input + m.output; {
	case m.maxTokens > 0 && tokens >= m.maxTokens:
		return ending.New(report.Budget,
			"%d tokens used, and the limit is %d; raise --max-tokens", tokens, m.maxTokens)
	case m.maxCost > 0 && m.cost >= m.maxCost:
		return ending.New(report.Budget, "$%.4f spent, and the limit is $%g; raise --max-cost", m.cost, m.maxCost)
	}
	return nil
}

func (m *meter) tokens() (input, output int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.input, m.output
}

// totals has no cost if a model without a price was used.
func (m *meter) totals() (map[string]report.Usage, *float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unpriced || len(m.prices) == 0 {
		return maps.Clone(m.byPurpose), nil
	}
	return maps.Clone(m.byPurpose), new(m.cost)
}

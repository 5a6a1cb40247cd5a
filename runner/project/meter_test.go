package project

import (
	"testing"

	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/runner/model"
)

func TestCostUsesCachePrices(t *testing.T) {
	m := meter{prices: map[string]config.Price{"a": {Input: 2, Output: 10, CachedInput: 0.5, CacheWrite: 4}}}
	m.add("agent", "a", model.Usage{Input: 3e6, Cached: 1e6, CacheWrite: 1e6, Output: 1e6})
	if _, cost := m.totals(); cost == nil || *cost != 16.5 {
		t.Errorf("cost = %v", cost)
	}
	m.add("fast", "unpriced", model.Usage{Input: 1})
	if usage, cost := m.totals(); cost != nil || usage["fast"].Requests != 1 {
		t.Errorf("with an unpriced model: %v, %v", usage, cost)
	}
}

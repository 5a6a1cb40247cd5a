package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/runner/journal"
	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
)

// A self-hosted server may need this long just to read the policy.
const (
	localFastTimeout = time.Minute
	localDeepTimeout = 3 * time.Minute
)

// Models is the one way to the agent's model and the classifier's: every request is checked against the
// budgets, counted and recorded.
type Models struct {
	Agent, Classifier Endpoint
	// Journal is nil outside a run.
	Journal *journal.Journal
	// ContextWindow is the agent's, in tokens.
	ContextWindow int

	meter meter
}

// Endpoint is one model on one server.
type Endpoint struct {
	*model.Client
	Name string
}

// NewModels checks the models' settings, and makes no request.
func (p *Project) NewModels() (*Models, error) {
	s := p.Settings
	m := &Models{meter: meter{prices: s.Prices, maxTokens: int64(s.MaxTokens), maxCost: s.MaxCost}}
	agent := model.Config{
		BaseURL: s.BaseURL, Model: s.Model, API: s.API, Provider: s.Provider, Transport: p.inv.Transport,
		APIKey:  cmp.Or(p.getenv(config.KeyVariable), p.getenv(config.OpenAIKeyVariable)),
		Redact:  p.Secrets.Redact,
		OnRetry: func(notice string) { m.Journal.Notice(notice) },
	}
	var err error
	if m.Agent, err = m.open(agent); err != nil {
		return nil, err
	}
	m.Classifier, m.ContextWindow = m.Agent, cmp.Or(s.ContextWindow, m.Agent.ContextWindow())
	own := s.Classifier
	if !own.Enabled || own.Model+own.BaseURL+own.APIKeyEnv == "" {
		return m, nil
	}
	if m.Classifier, err = m.open(p.classifierConfig(agent)); err != nil {
		return nil, fmt.Errorf("safety_classifier: %w", err)
	}
	if own.APIKeyEnv != "" && p.getenv(own.APIKeyEnv) == "" {
		return nil, errors.New("the variable that safety_classifier.api_key_env names is not set; " +
			"set it to the classifier's key")
	}
	return m, nil
}

// classifierConfig returns the agent's config with the changes that safety_classifier makes. The agent's
// key never goes to another server.
func (p *Project) classifierConfig(config model.Config) model.Config {
	own := p.Settings.Classifier
	config.Model = cmp.Or(own.Model, config.Model)
	if own.BaseURL != "" && strings.TrimRight(own.BaseURL, "/") != strings.TrimRight(config.BaseURL, "/") {
		config.BaseURL, config.APIKey, config.API, config.Provider = own.BaseURL, "", "", ""
	}
	if own.APIKeyEnv != "" {
		config.APIKey = p.getenv(own.APIKeyEnv)
	}
	return config
}

func (m *Models) open(config model.Config) (Endpoint, error) {
	client, err := model.New(config)
	if err != nil {
		return Endpoint{}, err
	}
	name := strings.TrimSpace(config.Model)
	if _, priced := m.meter.prices[name]; m.meter.maxCost > 0 && !priced {
		return Endpoint{}, fmt.Errorf(`--max-cost needs a price for %[1]q; add "prices": `+
			`{%[1]q: {"input": 2, "output": 10}}, in dollars per million tokens, to the settings`, name)
	}
	return Endpoint{client, name}, nil
}

// ClassifierPolicy is the settings' policy, with timeouts that suit the classifier's server.
func (p *Project) ClassifierPolicy(m *Models) call.Policy {
	policy := p.Settings.Policy()
	if m.Classifier.Local() {
		policy.FastTimeout = cmp.Or(policy.FastTimeout, localFastTimeout)
		policy.DeepTimeout = cmp.Or(policy.DeepTimeout, localDeepTimeout)
	}
	return policy
}

// NewClassifier returns the classifier that judges calls against the task.
func (p *Project) NewClassifier(m *Models, task string) *classifier.Classifier {
	return classifier.New(m, p.ClassifierPolicy(m), task, p.Repo.Facts, p.Secrets.Redact)
}

// Complete asks the agent's model, for the named subagent or, with no name, for the main agent.
func (m *Models) Complete(ctx context.Context, subagent string, request model.Request) (model.Reply, error) {
	defer m.Journal.Busy("the model")()
	return m.send(ctx, m.Agent, subagent, request)
}

func (m *Models) send(ctx context.Context, to Endpoint, subagent string, request model.Request) (model.Reply, error) {
	if err := m.meter.exhausted(); err != nil {
		m.Journal.Stop(err)
		return model.Reply{}, err
	}
	began := time.Now()
	reply, err := to.Complete(ctx, request)
	if err != nil && reply.Usage == (model.Usage{}) {
		return reply, err
	}
	usage := m.meter.add(request.Purpose, to.Name, reply.Usage)
	if err == nil {
		m.Journal.Record(report.Reply{Agent: subagent, Purpose: request.Purpose, Text: reply.Message.Text,
			Usage: usage, Ms: report.Ms(time.Since(began))})
	}
	return reply, err
}

// Tokens returns the totals of all requests so far.
func (m *Models) Tokens() (input, output int64) { return m.meter.tokens() }

// Totals returns the usage by purpose, and the cost, which is nil if a model without a price was used.
func (m *Models) Totals() (map[string]report.Usage, *float64) { return m.meter.totals() }

// Ask implements classifier.Model.
func (m *Models) Ask(ctx context.Context, q classifier.Question) (string, error) {
	reply, err := m.send(ctx, m.Classifier, "", model.Request{
		Purpose: q.Purpose, System: q.Policy, Messages: []*model.Message{{Role: model.User, Text: q.Text}},
		MaxTokens: q.MaxTokens, Quick: q.Quick, Enough: q.Enough, Redacted: true,
	})
	switch {
	case errors.Is(err, model.ErrPermanent):
		return "", fmt.Errorf("%w: %w", classifier.ErrUnavailable, err)
	case errors.Is(err, model.ErrOverflow):
		return "", fmt.Errorf("%w: %w", classifier.ErrTooLong, err)
	case err != nil:
		return "", err
	case reply.CutOff:
		return reply.Message.Text, classifier.ErrCutOff
	}
	return reply.Message.Text, nil
}

package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/classifier"
)

const (
	keyVariable       = config.KeyVariable
	openAIKeyVariable = "OPENAI_API_KEY"

	// A self-hosted server may need this long just to read the policy.
	localFastTimeout = time.Minute
	localDeepTimeout = 3 * time.Minute
)

// models is the one way to the agent's model and the classifier's: every request is
// checked against the budgets, counted and recorded.
type models struct {
	agent, classifier endpoint
	meter             meter
	redact            func(string) string
	// observer is nil outside a run.
	observer *run
}

type endpoint struct {
	*model.Client
	name string
}

func (p *project) newModels() (*models, error) {
	s := p.settings
	m := &models{redact: p.secrets.Redact, meter: meter{prices: s.Prices, maxTokens: int64(s.MaxTokens), maxCost: s.MaxCost}}
	agent := model.Config{
		BaseURL: s.BaseURL, Model: s.Model, API: s.API, Provider: s.Provider, Transport: p.Transport,
		APIKey: cmp.Or(p.getenv(keyVariable), p.getenv(openAIKeyVariable)),
		Redact: p.secrets.Redact,
		OnRetry: func(notice string) {
			if m.observer != nil {
				m.observer.notice(notice)
			}
		},
	}
	var err error
	if m.agent, err = m.open(agent); err != nil {
		return nil, err
	}
	m.classifier = m.agent
	if own := s.Classifier; own.Enabled && own.Model+own.BaseURL+own.APIKeyEnv != "" {
		if m.classifier, err = m.open(p.classifierConfig(agent)); err != nil {
			return nil, fmt.Errorf("safety_classifier: %w", err)
		}
		if own.APIKeyEnv != "" && p.getenv(own.APIKeyEnv) == "" {
			return nil, errors.New("the variable that safety_classifier.api_key_env names is not set; set it to the classifier's key")
		}
	}
	return m, nil
}

// classifierConfig is the agent's, but for what the settings change. The agent's key never goes to another server.
func (p *project) classifierConfig(config model.Config) model.Config {
	own := p.settings.Classifier
	config.Model = cmp.Or(own.Model, config.Model)
	if own.BaseURL != "" && strings.TrimRight(own.BaseURL, "/") != strings.TrimRight(config.BaseURL, "/") {
		config.BaseURL, config.APIKey, config.API, config.Provider = own.BaseURL, "", "", ""
	}
	if own.APIKeyEnv != "" {
		config.APIKey = p.getenv(own.APIKeyEnv)
	}
	return config
}

func (m *models) open(config model.Config) (endpoint, error) {
	client, err := model.New(config)
	if err != nil {
		return endpoint{}, err
	}
	name := strings.TrimSpace(config.Model)
	if _, priced := m.meter.prices[name]; m.meter.maxCost > 0 && !priced {
		return endpoint{}, fmt.Errorf(`--max-cost needs a price for %[1]q; add "prices": {%[1]q: {"input": 2, "output": 10}}, `+
			`in dollars per million tokens, to the settings`, name)
	}
	return endpoint{client, name}, nil
}

// classifierPolicy is the settings' policy, with timeouts that suit the server.
func (p *project) classifierPolicy(m *models) call.Policy {
	policy := p.settings.Policy()
	if m.classifier.Local() {
		policy.FastTimeout = cmp.Or(policy.FastTimeout, localFastTimeout)
		policy.DeepTimeout = cmp.Or(policy.DeepTimeout, localDeepTimeout)
	}
	return policy
}

func (p *project) newClassifier(m *models, task string) *classifier.Classifier {
	return classifier.New(m, p.classifierPolicy(m), task, p.repo.Facts, p.secrets.Redact)
}

// complete sends a request on behalf of the named subagent, or of nobody in particular.
func (m *models) complete(ctx context.Context, to endpoint, subagent string, request model.Request) (model.Reply, error) {
	if err := m.meter.exhausted(); err != nil {
		if m.observer != nil {
			m.observer.stop(err)
		}
		return model.Reply{}, err
	}
	began := time.Now()
	reply, err := to.Complete(ctx, request)
	if err != nil && reply.Usage == (model.Usage{}) {
		return reply, err
	}
	usage := m.meter.add(request.Purpose, to.name, reply.Usage)
	if err == nil && m.observer != nil {
		m.observer.emit(report.Reply{Agent: subagent, Purpose: request.Purpose, Text: m.redact(reply.Message.Text),
			Usage: usage, Ms: report.Ms(time.Since(began))})
	}
	return reply, err
}

// Ask implements classifier.Model.
func (m *models) Ask(ctx context.Context, q classifier.Question) (string, error) {
	reply, err := m.complete(ctx, m.classifier, "", model.Request{
		Purpose: q.Purpose, System: q.Policy, Messages: []*model.Message{{Role: model.User, Text: q.Text}},
		MaxTokens: q.MaxTokens, Quick: q.Quick, Enough: q.Enough,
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

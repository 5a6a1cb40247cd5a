package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/runner/model"
)

const (
	hostedTimeout = 30 * time.Second
	// localTimeout leaves time for a server that loads its model on the first request.
	localTimeout    = 90 * time.Second
	catalogTimeout  = 3 * time.Second
	maxModelsListed = 8

	cureTools = "use a model that can call tools, and turn that on in the server " +
		"(llama.cpp: --jinja and a chat template with tools; vLLM: --enable-auto-tool-choice and --tool-call-parser)"
)

// askAgent sends the opening of a small task, and what has followed it, as a run would.
func (c *checker) askAgent(ctx context.Context, history ...*model.Message) (model.Reply, error) {
	timeout := hostedTimeout
	if c.Agent.Local() {
		timeout = localTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("waited %s", timeout))
	defer cancel()
	request := model.Request{
		Purpose:  "agent",
		System:   "You are a coding agent. Use the tools, and be brief.",
		Messages: append([]*model.Message{{Role: model.User, Text: "Read the file VERSION."}}, history...),
		Tools: []model.ToolSpec{{Name: "ReadFile", Description: "Read a file.",
			Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`)}},
		MaxTokens: 4096,
	}
	if len(history) > 0 {
		// A first word shows that the server took the history.
		request.Enough = func(text string) bool { return text != "" }
	}
	return c.Agent.Complete(ctx, request)
}

// checkModel covers the endpoint, the key and the model's name: the client's error tells which is wrong.
func (c *checker) checkModel(ctx context.Context) finding {
	if c.ModelError != nil {
		what, cure, _ := strings.Cut(c.ModelError.Error(), "; ")
		return fail(what, cmp.Or(cure, "correct the model's settings"))
	}
	start := time.Now()
	reply, err := c.askAgent(ctx)
	if err == nil {
		c.firstReply = &reply
		return pass("%s answered in %s", c.Agent, since(start))
	}
	found := requestFailed(err)
	switch {
	case errors.Is(err, model.ErrPermanent):
		found.Cure += availableModelsHint(ctx, c.Agent)
	case reply.Usage.Output > 0:
		found.Detail = fmt.Sprintf("%s works, but had not finished a short reply after %s", c.Agent, since(start))
	}
	return found
}

func (c *checker) checkTools(ctx context.Context) finding {
	if c.firstReply == nil {
		return skip("needs the model")
	}
	first := c.firstReply.Message
	switch {
	case c.firstReply.CutOff:
		return fail("the reply reached its token cap before any tool call",
			"give the model a larger context window, or use another")
	case len(first.Calls) == 0:
		return fail("asked to read a file, the model called no tool and wrote: "+cmp.Or(first.Text, "nothing"),
			cureTools)
	}
	history := []*model.Message{first}
	for _, call := range first.Calls {
		if !json.Valid([]byte(call.Arguments)) {
			return fail("the model's tool arguments are not JSON: "+call.Arguments, cureTools)
		}
		history = append(history, &model.Message{Role: model.Tool, CallID: call.ID, Text: "1.0.0"})
	}
	if _, err := c.askAgent(ctx, history...); err != nil {
		found := requestFailed(err)
		found.Detail = "the model called a tool, but sending the result failed: " + found.Detail
		return found
	}
	return pass("the model called a tool and took its result")
}

func requestFailed(err error) finding {
	what, cure := model.Diagnose(err)
	return fail(what, cmp.Or(cure, "check the server's log and load, or use a faster model"))
}

func fetchCatalog(ctx context.Context, client *model.Client) model.Catalog {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	return client.Catalog(ctx)
}

// availableModelsHint names the server's models, if the client's is not one of them.
func availableModelsHint(ctx context.Context, client *model.Client) string {
	catalog := fetchCatalog(ctx, client)
	if catalog.Listed || len(catalog.Models) == 0 {
		return ""
	}
	names := strings.Join(catalog.Models[:min(len(catalog.Models), maxModelsListed)], ", ")
	if more := len(catalog.Models) - maxModelsListed; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return "; the server offers " + names
}

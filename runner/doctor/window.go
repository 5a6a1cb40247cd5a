package doctor

import (
	"cmp"
	"context"
	"fmt"
)

// Sizes in tokens.
const (
	// minAgentTokens holds the agent's prompt and tools, a few results and a reply.
	minAgentTokens = 8000
	// deepCheckTokens is what a deep check adds to the policy: some evidence and its longest reply.
	deepCheckTokens = 1500 + 4096
	bytesPerToken   = 4

	cureWindow = "give the model a larger window " +
		"(Ollama: OLLAMA_CONTEXT_LENGTH=32768; llama.cpp: -c; vLLM: --max-model-len), " +
		"and state it with --context-window"
)

// checkWindow matters most on Ollama, which silently drops what does not fit.
func (c *checker) checkWindow(ctx context.Context) finding {
	if c.firstReply == nil {
		return skip("needs the model")
	}
	served, assumed := fetchCatalog(ctx, c.Agent).Window, cmp.Or(c.ContextWindow, c.Agent.ContextWindow())
	window, source := assumed, "assumed for this provider"
	switch {
	case served > 0 && served <= assumed:
		window, source = served, "says the server"
	case c.ContextWindow > 0:
		source = "set by --context-window"
	}
	detail := fmt.Sprintf("%d tokens (%s)", window, source)
	if window < minAgentTokens {
		return fail(fmt.Sprintf("%s, and the agent needs %d", detail, minAgentTokens), cureWindow)
	}
	if c.Classifier != nil {
		has := c.classifierWindow(ctx, cmp.Or(served, assumed))
		needs := len(c.Gate.PolicyPrompt())/bytesPerToken + deepCheckTokens
		if has < needs {
			const tooSmall = "the classifier has %d tokens, and the policy with a call and a reply needs about %d"
			return fail(fmt.Sprintf(tooSmall, has, needs), cureWindow+"; or shorten the policy's prose")
		}
	}
	if window < assumed {
		return warn(fmt.Sprintf("%s, but a run would assume %d and compact too late", detail, assumed),
			fmt.Sprintf("set --context-window %d", window))
	}
	return pass("%s", detail)
}

func (c *checker) classifierWindow(ctx context.Context, agentWindow int) int {
	if c.Classifier.String() == c.Agent.String() {
		return agentWindow
	}
	return cmp.Or(fetchCatalog(ctx, c.Classifier).Window, c.ContextWindow, c.Classifier.ContextWindow())
}

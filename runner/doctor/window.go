package doctor

import (
	"cmp"
	"context"
	"fmt"
)

// Sizes in tokens.
const (
	// agentNeeds holds the agent's prompt and tools, a few results and a reply.
	agentNeeds = 8000
	// checkNeeds is what a deep check adds to the policy: some evidence and its longest reply.
	checkNeeds    = 1500 + 4096
	bytesPerToken = 4

	cureWindow = "give the model a larger window (Ollama: OLLAMA_CONTEXT_LENGTH=32768; llama.cpp: -c; vLLM: --max-model-len), " +
		"and state it with --context-window"
)

// checkWindow matters most on Ollama, which drops what does not fit without a word.
func (e *examination) checkWindow(ctx context.Context) finding {
	if e.opening == nil {
		return skip("needs the model")
	}
	served, assumed := catalogOf(ctx, e.Agent).Window, cmp.Or(e.ContextWindow, e.Agent.ContextWindow())
	window, source := assumed, "assumed for this provider"
	switch {
	case served > 0 && served <= assumed:
		window, source = served, "says the server"
	case e.ContextWindow > 0:
		source = "set by --context-window"
	}
	detail := fmt.Sprintf("%d tokens (%s)", window, source)
	if window < agentNeeds {
		return fail(fmt.Sprintf("%s, and the agent needs %d", detail, agentNeeds), cureWindow)
	}
	if e.Classifier != nil {
		has, needs := e.classifierWindow(ctx, cmp.Or(served, assumed)), len(e.Gate.Prefix())/bytesPerToken+checkNeeds
		if has < needs {
			return fail(fmt.Sprintf("the classifier has %d tokens, and the policy with a call and a reply needs about %d", has, needs),
				cureWindow+"; or shorten the policy's prose")
		}
	}
	if window < assumed {
		return warn(fmt.Sprintf("%s, but a run would assume %d and compact too late", detail, assumed),
			fmt.Sprintf("set --context-window %d", window))
	}
	return pass("%s", detail)
}

func (e *examination) classifierWindow(ctx context.Context, agents int) int {
	if e.Classifier.String() == e.Agent.String() {
		return agents
	}
	return cmp.Or(catalogOf(ctx, e.Classifier).Window, e.ContextWindow, e.Classifier.ContextWindow())
}

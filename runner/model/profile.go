package model

import (
	"fmt"
	"net/url"
	"strings"
)

// profile holds what one kind of server does its own way.
type profile struct {
	name string
	// baseURL is the endpoint used when only the provider is named.
	baseURL string
	// domains identify a hosted service, port a server that people run themselves.
	domains []string
	port    string
	// window is the context size assumed when the operator gives none.
	window int
	// api names the row of apis that auto means; empty is the first.
	api string
	// thinkingSwitches are at most two ways to turn thinking down in Chat Completions, best first.
	// Some servers refuse unknown fields, so each gets only its own.
	thinkingSwitches []fields

	// openAI marks OpenAI's own models, which take max_completion_tokens and cache keys.
	openAI bool
	// alwaysThinks marks models whose thinking cannot be turned off reliably.
	alwaysThinks bool
	// needsReasoning marks a server that wants reasoning_content on every tool turn.
	needsReasoning bool
	// takesTemperature marks a server that accepts one for any model; most hosted ones do not.
	takesTemperature bool
	// relaysCacheControl marks a gateway that passes cache_control on to Claude.
	relaysCacheControl bool
}

// fields are members of a request that the SDK's types do not have, or that vary by server.
type fields = map[string]any

// The ways to turn thinking down in a Chat Completions request.
var (
	effortNoneOrLow     = []fields{{"reasoning_effort": "none"}, {"reasoning_effort": "low"}}
	effortLow           = []fields{{"reasoning_effort": "low"}}
	reasoningNoneOrLow  = []fields{{"reasoning": fields{"effort": "none"}}, {"reasoning": fields{"effort": "low"}}}
	thinkingDisabled    = []fields{{"thinking": fields{"type": "disabled"}}}
	enableThinkingOff   = []fields{{"enable_thinking": false}}
	templateThinkingOff = []fields{{"chat_template_kwargs": fields{"enable_thinking": false}}}
)

// The first profile is the default, and the last fits any server.
var profiles = []profile{
	{name: "openai", baseURL: "https://api.openai.com/v1", domains: []string{"api.openai.com"},
		window: 272_000, thinkingSwitches: effortNoneOrLow, api: "responses", openAI: true},
	{name: "azure", domains: []string{"openai.azure.com", "cognitiveservices.azure.com"},
		window: 272_000, thinkingSwitches: effortNoneOrLow, api: "responses", openAI: true},
	{name: "anthropic", baseURL: "https://api.anthropic.com/v1", domains: []string{"api.anthropic.com"},
		window: 200_000, thinkingSwitches: thinkingDisabled},
	{name: "gemini", baseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
		domains: []string{"generativelanguage.googleapis.com"},
		window:  272_000, thinkingSwitches: effortLow, alwaysThinks: true},
	{name: "dashscope", baseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
		domains: []string{"dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"},
		window:  128_000, thinkingSwitches: enableThinkingOff},
	{name: "deepseek", baseURL: "https://api.deepseek.com", domains: []string{"api.deepseek.com"},
		window: 128_000, thinkingSwitches: thinkingDisabled, needsReasoning: true},
	{name: "openrouter", baseURL: "https://openrouter.ai/api/v1", domains: []string{"openrouter.ai"},
		window: 128_000, thinkingSwitches: reasoningNoneOrLow, relaysCacheControl: true},
	{name: "vllm", baseURL: "http://localhost:8000/v1", port: "8000",
		window: 32_768, thinkingSwitches: templateThinkingOff, takesTemperature: true},
	{name: "ollama", baseURL: "http://localhost:11434/v1", port: "11434",
		window: 4096, thinkingSwitches: effortNoneOrLow, takesTemperature: true},
	{name: "llama.cpp", baseURL: "http://localhost:8080/v1", port: "8080",
		window: 32_768, thinkingSwitches: templateThinkingOff, takesTemperature: true},
	{name: "litellm", baseURL: "http://localhost:4000", port: "4000",
		window: 128_000, thinkingSwitches: effortNoneOrLow, relaysCacheControl: true},
	{name: "generic", window: 128_000},
}

// namedProfile ignores case and punctuation, so llamacpp and llama-cpp work too.
func namedProfile(name string) (*profile, error) {
	bare := strings.NewReplacer(".", "", "-", "", "_", "")
	var names []string
	for i, p := range profiles {
		if strings.EqualFold(bare.Replace(name), bare.Replace(p.name)) {
			return &profiles[i], nil
		}
		names = append(names, p.name)
	}
	return nil, fmt.Errorf("unknown provider %q; use one of %s", name, strings.Join(names, ", "))
}

// profileAt picks the profile that an endpoint's host or port suggests.
func profileAt(endpoint *url.URL) *profile {
	host := strings.ToLower(endpoint.Hostname())
	for i, p := range profiles {
		samePort := p.port != "" && p.port == endpoint.Port()
		if samePort || inDomains(host, p.domains...) {
			return &profiles[i]
		}
	}
	return &profiles[len(profiles)-1]
}

package model

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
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
	// quick lists request fields that turn thinking down, best first. Some servers
	// refuse unknown fields, so each gets only its own.
	quick []string

	// openAI marks OpenAI's own models: Responses, max_completion_tokens, cache keys.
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

const (
	effortNone     = `"reasoning_effort":"none"`
	effortLow      = `"reasoning_effort":"low"`
	reasoningNone  = `"reasoning":{"effort":"none"}`
	reasoningLow   = `"reasoning":{"effort":"low"}`
	thinkingOff    = `"thinking":{"type":"disabled"}`
	templateOff    = `"chat_template_kwargs":{"enable_thinking":false}`
	enableThinking = `"enable_thinking":false`
)

var (
	efforts    = []string{effortNone, effortLow}
	reasonings = []string{reasoningNone, reasoningLow}
)

// The first profile is the default, and the last fits any server.
var profiles = []profile{
	{name: "openai", baseURL: "https://api.openai.com/v1", domains: []string{"api.openai.com"},
		window: 272_000, quick: efforts, openAI: true},
	{name: "azure", domains: []string{"openai.azure.com", "cognitiveservices.azure.com"},
		window: 272_000, quick: efforts, openAI: true},
	{name: "anthropic", baseURL: "https://api.anthropic.com/v1", domains: []string{"api.anthropic.com"},
		window: 200_000, quick: []string{thinkingOff}},
	{name: "gemini", baseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
		domains: []string{"generativelanguage.googleapis.com"},
		window:  272_000, quick: []string{effortLow}, alwaysThinks: true},
	{name: "dashscope", baseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
		domains: []string{"dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"},
		window:  128_000, quick: []string{enableThinking}},
	{name: "deepseek", baseURL: "https://api.deepseek.com", domains: []string{"api.deepseek.com"},
		window: 128_000, quick: []string{thinkingOff}, needsReasoning: true},
	{name: "openrouter", baseURL: "https://openrouter.ai/api/v1", domains: []string{"openrouter.ai"},
		window: 128_000, quick: reasonings, relaysCacheControl: true},
	{name: "vllm", baseURL: "http://localhost:8000/v1", port: "8000",
		window: 32_768, quick: []string{templateOff}, takesTemperature: true},
	{name: "ollama", baseURL: "http://localhost:11434/v1", port: "11434",
		window: 4096, quick: efforts, takesTemperature: true},
	{name: "llama.cpp", baseURL: "http://localhost:8080/v1", port: "8080",
		window: 32_768, quick: []string{templateOff}, takesTemperature: true},
	{name: "litellm", baseURL: "http://localhost:4000", port: "4000",
		window: 128_000, quick: efforts, relaysCacheControl: true},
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
		if inDomains(host, p.domains...) || p.port != "" && p.port == endpoint.Port() {
			return &profiles[i]
		}
	}
	return &profiles[len(profiles)-1]
}

func inDomains(host string, domains ...string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool {
		return host == domain || strings.HasSuffix(host, "."+domain)
	})
}

// privateHost reports whether a host is this machine or on the job's own network.
func privateHost(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback() || addr.IsPrivate() || addr.IsUnspecified()
	}
	host = strings.ToLower(host)
	return !strings.Contains(host, ".") || inDomains(host, "localhost", "local", "internal", "svc")
}

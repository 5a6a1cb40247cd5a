package model_test

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

// Some servers refuse a field that they do not know, so each case lists every one that is sent.
func TestEachProviderGetsOnlyItsOwnSwitches(t *testing.T) {
	const (
		usage    = `"stream_options":{"include_usage":true},`
		template = usage + `"temperature":0,"max_tokens":256,"chat_template_kwargs":{"enable_thinking":false}`
		effort   = usage + `"max_tokens":256,"reasoning_effort":"none"`
		disabled = usage + `"max_tokens":256,"thinking":{"type":"disabled"}`
		stored   = `"store":false,"max_output_tokens":256,"reasoning":{"effort":"none"}`
		cacheKey = `,"prompt_cache_key":"qcr-f07d0516"`
	)
	for _, c := range []struct{ url, api, profile, want string }{
		{"https://api.openai.com/v1", "auto", "openai", stored + cacheKey},
		{"https://api.openai.com/v1", "chat", "openai",
			usage + `"max_completion_tokens":256,"reasoning_effort":"none"` + cacheKey},
		{"https://name.openai.azure.com/openai/v1", "auto", "azure", stored + cacheKey},
		{"https://api.anthropic.com/v1", "auto", "anthropic", disabled},
		{"https://generativelanguage.googleapis.com/v1beta/openai", "auto", "gemini",
			usage + `"max_tokens":2304,"reasoning_effort":"low"`},
		{"https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "auto", "dashscope",
			usage + `"max_tokens":256,"enable_thinking":false`},
		{"https://API.DeepSeek.com", "auto", "deepseek", disabled},
		{"https://openrouter.ai/api/v1", "auto", "openrouter",
			usage + `"max_tokens":256,"reasoning":{"effort":"none"}`},
		{"http://gpu:8000/v1", "auto", "vllm", template},
		{"http://localhost:11434/v1", "auto", "ollama", effort + `,"temperature":0`},
		{"http://127.0.0.1:8080/v1", "auto", "llama.cpp", template},
		{"http://localhost:4000", "auto", "litellm", effort},
		{"https://api.openai.com.example/v1", "auto", "generic", usage + `"max_tokens":256`},
		{"https://models.example/v1", "responses", "generic", `"instructions":"policy",` + stored},
	} {
		runOnFakeClock(t, c.profile+"/"+c.api, func(t *testing.T) {
			f := newFixture(t, model.Config{BaseURL: c.url, API: c.api}, scripted.Step{Text: "ALLOW"})
			f.ask(quickQuestion())
			var got []string
			for name, value := range f.lastSent().ForEach {
				if !slices.Contains([]string{"model", "stream", "messages", "input"}, name.Str) {
					got = append(got, name.Raw+":"+value.Raw)
				}
			}
			if sent := "{" + strings.Join(got, ",") + "}"; canonical(sent) != canonical("{"+c.want+"}") {
				t.Errorf("sent %s\nwant {%s}", sent, c.want)
			}
			if !strings.HasSuffix(f.String(), "("+c.profile+")") {
				t.Errorf("the client is %s", f)
			}
		})
	}
}

func TestToolsAndCacheBreakpoints(t *testing.T) {
	const tool = `"name":"ReadFile","description":"Read a file.","parameters":`
	const ephemeral, explicit = `{"type":"ephemeral"}`, `{"mode":"explicit"}`
	for name, c := range map[string]struct {
		config  model.Config
		request model.Request
		want    map[string]string
	}{
		"chat tools": {model.Config{}, agentTurn(),
			map[string]string{"stream": "true", "max_tokens": "", "temperature": "",
				"tools": `[{"type":"function","function":{` + tool + string(readTool.Schema) + `}}]`}},
		"Responses tools": {model.Config{Provider: "openai"}, agentTurn(),
			map[string]string{"store": "false", "reasoning": "", "temperature": "",
				"include": `["reasoning.encrypted_content"]`, "instructions": `"be brief"`,
				"tools": `[{"type":"function","strict":false,` + tool + string(readTool.Schema) + `}]`}},
		"after the policy, Responses": {model.Config{Provider: "openai"}, quickQuestion(),
			map[string]string{"input.0.content.0.prompt_cache_breakpoint": explicit,
				"input.0.content.0.text": `"policy"`}},
		"after the policy, chat": {model.Config{Provider: "openai", API: "chat"}, quickQuestion(),
			map[string]string{"messages.0.content.0.prompt_cache_breakpoint": explicit}},
		"Claude through a gateway": {model.Config{Provider: "openrouter", Model: "anthropic/claude-x"}, agentTurn(),
			map[string]string{"messages.0.content.0.cache_control": ephemeral,
				"messages.1.content.0.cache_control": ephemeral}},
		"another model through a gateway": {model.Config{Provider: "openrouter"}, agentTurn(),
			map[string]string{"messages.0.content": `"be brief"`}},
		"Claude directly": {model.Config{Provider: "anthropic", Model: "claude-x"}, agentTurn(),
			map[string]string{"messages.0.content": `"be brief"`}},
	} {
		runOnFakeClock(t, name, func(t *testing.T) {
			f := newFixture(t, c.config, scripted.Step{Text: "ok"})
			f.ask(c.request)
			f.expectSent(c.want)
		})
	}
}

func TestEachRequestHasItsOwnPromptAndTools(t *testing.T) {
	for api, paths := range map[string]struct{ system, tool string }{
		"chat":      {"messages.0.content", "tools.0.function"},
		"responses": {"instructions", "tools.0"},
	} {
		f := newFixture(t, model.Config{API: api}, scripted.Step{Text: "ok", Repeat: -1})
		request := agentTurn()
		f.ask(request)
		request.System = "be thorough"
		f.ask(request)
		f.expectSent(map[string]string{paths.system: `"be thorough"`})

		// A model reads a schema in the order in which it is written.
		const schema = `{"type":"object","properties":{"b":{},"a":{}}}`
		request.Tools[0].Schema = []byte(schema)
		f.ask(request)
		if got := f.lastSent().Get(paths.tool + ".parameters").Raw; got != schema {
			t.Errorf("%s: the schema is %s", api, got)
		}

		request.Tools[0].Schema = []byte("{oops")
		if _, err := f.Complete(t.Context(), request); err == nil || !strings.Contains(err.Error(), "tool ReadFile") {
			t.Errorf("%s: a broken schema gave %v", api, err)
		}
	}
}

func refusal(message string) scripted.Step {
	return scripted.Step{Status: http.StatusBadRequest, Body: `{"error":{"message":"` + message + `"}}`}
}

func TestARefusedSwitchIsDroppedForGood(t *testing.T) {
	for _, c := range []struct {
		provider, message string
		refusals          int
		want              map[string]string
	}{
		{"openai", "Unsupported value: 'none' is not supported for 'reasoning.effort'", 1,
			map[string]string{"reasoning.effort": `"low"`, "max_output_tokens": "2304"}},
		{"openai", "Unsupported parameter: 'reasoning.effort'", 2,
			map[string]string{"reasoning": "", "max_output_tokens": "256"}},
		{"openai", "Unknown parameter: 'input[0].content[0].prompt_cache_breakpoint'", 1,
			map[string]string{"instructions": `"policy"`}},
		{"anthropic", "thinking.type: disabled is not supported", 1, map[string]string{"thinking": ""}},
		{"litellm", "UnsupportedParamsError: does not support parameters: ['reasoning_effort']", 2,
			map[string]string{"reasoning_effort": ""}},
		{"llama.cpp", "'temperature' is not supported with reasoning", 1,
			map[string]string{"temperature": "", "chat_template_kwargs.enable_thinking": "false"}},
		{"vllm", "Extra inputs are not permitted: stream_options", 1, map[string]string{"stream_options": ""}},
		{"litellm", "'max_tokens' is not supported. Use 'max_completion_tokens' instead", 1,
			map[string]string{"max_tokens": "", "max_completion_tokens": "256"}},
	} {
		runOnFakeClock(t, c.message, func(t *testing.T) {
			refuse := refusal(c.message)
			refuse.Repeat = c.refusals
			f := newFixture(t, model.Config{Provider: c.provider}, refuse, scripted.Step{Text: "ALLOW", Repeat: -1})
			for range 2 {
				f.ask(quickQuestion())
				f.expectSent(c.want)
			}
			if sent := len(f.server.Requests()); sent != c.refusals+2 {
				t.Errorf("%d requests", sent)
			}
		})
	}
}

func TestAnErrorThatOnlyMentionsASwitchDoesNotRetireIt(t *testing.T) {
	refuse := refusal("the input must include a message")
	refuse.Repeat = 2
	f := newFixture(t, model.Config{Provider: "openai"}, refuse, scripted.Step{Text: "ok"})
	if _, err := f.Complete(t.Context(), agentTurn()); err == nil {
		t.Fatal("the refusal was lost")
	}
	f.ask(agentTurn())
	f.expectSent(map[string]string{"include": `["reasoning.encrypted_content"]`})
}

func TestAModelThatThinksAnywayGetsRoom(t *testing.T) {
	f := newFixture(t, model.Config{},
		scripted.Step{Body: events(delta(`"reasoning":"hmm"`), finish("length")), Repeat: -1})
	for _, limit := range []string{"256", "2304"} {
		f.ask(quickQuestion())
		f.expectSent(map[string]string{"max_tokens": limit})
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestAddressAndHeaders(t *testing.T) {
	for _, name := range []string{"BASE_URL", "API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"} {
		t.Setenv("OPENAI_"+name, "X-Leak: leak")
	}
	for _, c := range []struct{ base, key, want, authorization string }{
		{"", " key\r\n", "https://api.openai.com/v1/responses", "Bearer key"},
		{" http://gpu:8000/v1/ ", "", "http://gpu:8000/v1/chat/completions", ""},
		{"HTTP://gpu/v1/chat/completions", "key", "http://gpu/v1/chat/completions", "Bearer key"},
		{"http://gpu/a%2Fb/v1", "", "http://gpu/a%2Fb/v1/chat/completions", ""},
		{"http://user:pass@gpu/v1", "", "http://user:pass@gpu/v1/chat/completions", "Basic dXNlcjpwYXNz"},
		{"https://n.openai.azure.com/openai/v1?api-version=preview", "key",
			"https://n.openai.azure.com/openai/v1/responses?api-version=preview", "Bearer key"},
	} {
		var seen *http.Request
		server := scripted.New([]scripted.Step{{Text: "ok"}})
		client := newClient(t, model.Config{BaseURL: c.base, APIKey: c.key, Model: "m",
			Transport: roundTripFunc(func(request *http.Request) (*http.Response, error) {
				seen = request
				return server.RoundTrip(request)
			})})
		if _, err := client.Complete(t.Context(), agentTurn()); err != nil {
			t.Errorf("%q: %v", c.base, err)
			continue
		}
		values := strings.Join(slices.Concat(slices.Collect(maps.Values(seen.Header))...), " ")
		if seen.URL.String() != c.want || seen.Header.Get("Authorization") != c.authorization ||
			seen.Header.Get("X-Qcr-Purpose") != "agent" || strings.Contains(values, "leak") {
			t.Errorf("%q: sent to %s with %v", c.base, seen.URL, seen.Header)
		}
		if strings.Contains(client.String(), "pass") {
			t.Errorf("the client's name holds a password: %s", client)
		}
	}
}

func TestBadConfigurationNamesItsCure(t *testing.T) {
	for want, config := range map[string]model.Config{
		"set QCR_API_KEY":           {},
		"set --model":               {APIKey: "k", Model: " "},
		"like http://localhost":     {BaseURL: "user:hunter2@localhost:8080"},
		"one of openai, azure":      {Provider: "opnai"},
		"set --base-url":            {Provider: "azure"},
		"use auto, chat or":         {API: "completions"},
		"set it to the key alone":   {APIKey: "a\nb"},
		`"ftp://host/v1" is not an`: {BaseURL: "ftp://host/v1?key=hunter2"},
	} {
		config.Model = cmp.Or(config.Model, "m")
		_, err := model.New(config)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCatalog(t *testing.T) {
	for body, want := range map[string]model.Catalog{
		`{"data":[{"id":"a","max_model_len":1},{"id":"m","max_model_len":4096}]}`: {
			Models: []string{"a", "m"}, Listed: true, Window: 4096},
		`{"data":[{"id":"x.gguf","meta":{"n_ctx":2048,"n_ctx_train":8192}}]}`: {
			Models: []string{"x.gguf"}, Window: 2048},
		`<html>`: {},
	} {
		got := newFixture(t, model.Config{}, scripted.Step{Body: body}).Catalog(t.Context())
		if !slices.Equal(got.Models, want.Models) || got.Listed != want.Listed || got.Window != want.Window {
			t.Errorf("%s: got %+v", body, got)
		}
	}
}

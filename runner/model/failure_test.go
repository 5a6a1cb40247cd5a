package model_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

type failureCase struct {
	status   int
	body     string
	kind     error
	attempts int
	says     string
}

//nolint:lll // data
var failures = map[string]failureCase{
	"bad key":            {401, `{"error":{"message":"Incorrect API key: ` + testKey + `"}}`, model.ErrPermanent, 1, "Incorrect API key: [API key]; check the key"},
	"Gemini's bad key":   {400, `[{"error":{"code":400,"message":"API key not valid."}}]`, model.ErrPermanent, 1, "API key not valid; check the key"},
	"forbidden":          {403, `{"message":"no access","object":"error"}`, model.ErrPermanent, 1, "no access"},
	"unknown model":      {404, `{"error":"model 'm' not found"}`, model.ErrPermanent, 1, "model 'm' not found; asked for model"},
	"closed service":     {410, `gone for good`, model.ErrPermanent, 1, "gone for good; this service has closed"},
	"validation":         {422, `{"detail":[{"msg":"field required"}]}`, model.ErrPermanent, 1, "field required"},
	"no tool calling":    {500, `{"error":{"message":"tools param requires --jinja flag"}}`, model.ErrPermanent, 1, "can call tools"},
	"upstream's message": {400, `{"error":{"message":"Provider returned error","metadata":{"raw":"bad schema"}}}`, model.ErrPermanent, 1, "bad schema"},
	"content filter":     {400, `{"error":{"code":"content_filter","message":"filtered"}}`, nil, 1, "reword the task"},
	"flagged input":      {403, `{"error":{"code":403,"message":"m requires moderation. Your input was flagged"}}`, nil, 1, "reword the task"},
	"OpenAI's quota":     {429, `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota"}}`, model.ErrPermanent, 1, "add credit"},
	"credit":             {429, `{"error":{"code":"credit_balance_exhausted","message":"x"}}`, model.ErrPermanent, 1, "add credit"},
	"spend limit":        {429, `{"error":{"code":"project_spend_limit_exceeded","message":"x"}}`, model.ErrPermanent, 1, "add credit"},
	"usage limit":        {429, `{"error":{"code":"organization_usage_limit_exceeded","message":"x"}}`, model.ErrPermanent, 1, "add credit"},
	"payment":            {402, `{"error":{"message":"Insufficient Balance"}}`, model.ErrPermanent, 1, "Insufficient Balance"},
	"rate limit":         {429, `{"error":{"code":"rate_limit_exceeded","message":"too fast"}}`, nil, 8, "too fast"},
	"slow down":          {503, `{"error":{"code":"slow_down","message":"too fast"}}`, nil, 8, "too fast"},
	"DashScope's minute": {429, `{"error":{"code":"insufficient_quota","message":"Allocated quota exceeded"}}`, nil, 8, "Allocated"},
	"Gemini's minute":    {429, `[{"error":{"message":"You exceeded your current quota. Please retry in 2.5s."}}]`, nil, 8, "current quota"},
	"still loading":      {503, `{"error":{"code":503,"message":"Loading model"}}`, nil, 8, "Loading model"},
	"overloaded":         {529, `{"type":"error","error":{"message":"Overloaded"}}`, nil, 6, "Overloaded"},
	"a gateway's page":   {502, "<html>\n<h1>Bad\x1b Gateway</h1>", nil, 6, "<html> <h1>Bad Gateway</h1>"},
	"no body":            {500, "", nil, 6, "Internal Server Error"},
	"a huge body":        {500, strings.Repeat("word ", 100_000), nil, 6, "word ...; check"},
	"one huge word":      {500, strings.Repeat("word", 1000), nil, 6, "word ...; check"},
	"error in a 200":     {200, `{"error":{"code":502,"message":"upstream died"}}`, nil, 6, "upstream died"},
	"quota in a 200":     {200, events(`{"error":{"code":402,"message":"no credit"}}`), model.ErrPermanent, 1, "no credit"},
	"flat error event":   {200, events(`{"type":"error","code":"server_error","message":"boom"}`), nil, 6, "boom"},
	"named error event":  {200, "event: error\ndata: boom\n\n", nil, 6, "boom"},
	"a web page":         {200, "<!doctype html><title>Sign in</title>", nil, 3, "Sign in</title>; check --base-url"},
	"plain text":         {200, "Ollama is running", nil, 3, "Ollama is running; check --base-url"},
	"other JSON":         {200, `{"status":"ok"}`, nil, 3, "check --base-url"},
	"broken JSON":        {200, events(`{"choices":[`), nil, 6, "not valid JSON"},
	"only DONE":          {200, events("[DONE]"), nil, 6, "ended before it was complete"},
	"nothing":            {200, "", nil, 6, "ended before it was complete"},
}

//nolint:lll // data
var failuresOf = map[string]map[string]failureCase{
	"chat": {
		"needs Responses": {400, `{"error":{"message":"Function tools are not supported","param":"reasoning_effort"}}`, model.ErrPermanent, 1, "use --api responses"},
		"late error":      {200, events(delta(`"content":"hi"`), `{"choices":[{"error":{"message":"late"},"finish_reason":"error"}]}`), nil, 6, "late"},
		"gave up":         {200, events(delta(`"content":"hi"`), finish("insufficient_system_resource")), nil, 6, "gave up"},
		"filtered":        {200, events(delta(`"content":"hi"`), finish("content_filter")), nil, 1, "content filter"},
		"refusal":         {200, chatStream(delta(`"refusal":"I cannot"`)), nil, 1, "refused: I cannot"},
		"no finish":       {200, events(callDelta(`"id":"1","function":{"name":"a","arguments":"{}"}`), "[DONE]"), nil, 6, "ended before"},
		"endless calls":   {200, strings.Repeat(events(callDelta(`"function":{"name":"a","arguments":"{}"}`)), 1100), nil, 1, "more than 1024"},
	},
	"responses": {
		"failed":        {200, events(itemDone(callItem), `{"type":"response.failed","response":{"error":{"code":"server_error","message":"late"}}}`), nil, 6, "late"},
		"failed mutely": {200, events(itemDone(callItem), `{"type":"response.failed","response":{}}`), nil, 6, "gave up"},
		"failed, too long": {200, events(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"x"}}}`),
			model.ErrOverflow, 1, "--context-window"},
		"filtered":      {200, events(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`), nil, 1, "content filter"},
		"refusal":       {200, events(itemDone(`{"type":"message","content":[{"type":"refusal","refusal":"I cannot"}]}`), completed), nil, 1, "refused: I cannot"},
		"no last event": {200, events(itemDone(callItem), "[DONE]"), nil, 6, "ended before"},
		"endless calls": {200, strings.Repeat(events(itemDone(callItem)), 1100), nil, 1, "more than 1024"},
	},
}

func (c failureCase) check(t *testing.T, api string) {
	f := newFixture(t, model.Config{API: api}, scripted.Step{Status: c.status, Body: c.body, Repeat: -1})
	reply, err := f.Complete(t.Context(), agentTurn())
	if err == nil || reply.Message != nil {
		t.Fatalf("got a reply: %s", describe(reply))
	}
	for _, kind := range []error{model.ErrPermanent, model.ErrOverflow} {
		if errors.Is(err, kind) != errors.Is(c.kind, kind) {
			t.Errorf("%v: want kind %v", err, c.kind)
		}
	}
	if _, cure := model.Diagnose(err); cure == "" || !strings.Contains(err.Error(), c.says) || len(err.Error()) > 1000 {
		t.Errorf("got %q, want %q and a cure", err, c.says)
	}
	if sent := len(f.server.Requests()); sent != c.attempts || len(f.notices) != sent-1 {
		t.Errorf("%d attempts and %d notices, want %d attempts", sent, len(f.notices), c.attempts)
	}
}

func TestFailures(t *testing.T) {
	for _, api := range bothAPIs {
		for _, cases := range []map[string]failureCase{failures, failuresOf[api]} {
			for name, c := range cases {
				runOnFakeClock(t, api+"/"+name, func(t *testing.T) { c.check(t, api) })
			}
		}
	}
}

func TestAServersWordsAreRedactedBeforeTheyAreCut(t *testing.T) {
	const passphrase = "correct horse battery staple"
	said := strings.Repeat("x", 575) + " " + passphrase
	for name, step := range map[string]scripted.Step{
		"an HTTP error":       {Status: 400, Body: `{"error":{"message":"` + said + `"}}`},
		"an error in a reply": {Status: 200, Body: `{"error":{"message":"` + said + `"}}`},
		"not a reply":         {Status: 200, Body: said},
		"a broken event":      {Status: 200, Body: "data: " + said + "\n\n"},
		"a wrapped secret":    {Status: 400, Body: strings.Replace(said, "correct ", "correct\n", 1)},
		"a redirect":          {Status: 300, Header: map[string]string{"Location": said}},
	} {
		step.Repeat = -1
		runOnFakeClock(t, name, func(t *testing.T) {
			shown := func(redact func(string) string) string {
				f := newFixture(t, model.Config{Redact: redact}, step)
				_, err := f.Complete(t.Context(), agentTurn())
				return fmt.Sprint(err, f.notices)
			}
			if plain := shown(nil); !strings.Contains(plain, "horse") || strings.Contains(plain, passphrase) {
				t.Fatalf("the cut does not fall inside the secret: %s", plain)
			}
			redacted := shown(strings.NewReplacer(passphrase, "[hidden]").Replace)
			if strings.Contains(redacted, "horse") || !strings.Contains(redacted, "[hidden]") {
				t.Errorf("the error shows %s", redacted)
			}
		})
	}
}

func TestOverflow(t *testing.T) {
	for _, api := range bothAPIs {
		for _, message := range []string{
			"context_length_exceeded", "Your input exceeds the context window of this model",
			"This model's maximum context length is 8192",
			"prompt is too long: 210000 tokens", "The input token count (9) exceeds the maximum",
			"Range of input length should be [1, 30720]",
			"request (9000 tokens) exceeds the available context size",
			"litellm.ContextWindowExceededError: please include fewer messages",
		} {
			runOnFakeClock(t, api+"/"+message, func(t *testing.T) {
				failureCase{400, refusal(message).Body, model.ErrOverflow, 1, message}.check(t, api)
			})
		}
	}
}

func TestTheServersWaitIsKept(t *testing.T) {
	type header = map[string]string
	// The fake clock starts at midnight on 1 January 2000.
	const date = "Sat, 01 Jan 2000 00:00:09 GMT"
	for name, c := range map[string]struct {
		step scripted.Step
		want time.Duration
	}{
		"seconds": {scripted.Step{Status: 429, Header: header{"Retry-After": "7"}}, 7 * time.Second},
		"a date":  {scripted.Step{Status: 503, Header: header{"Retry-After": date}}, 9 * time.Second},
		"milliseconds win": {scripted.Step{Status: 429, Header: header{"Retry-After": "7", "Retry-After-Ms": "1500"}},
			1500 * time.Millisecond},
		"in the message": {scripted.Step{Status: 429, Body: `[{"error":{"message":"Please retry in 12.5s."}}]`},
			12500 * time.Millisecond},
		"a 402 with a wait": {scripted.Step{Status: 402, Header: header{"Retry-After": "3"}}, 3 * time.Second},
	} {
		runOnFakeClock(t, name, func(t *testing.T) {
			start := time.Now()
			newFixture(t, model.Config{}, c.step, scripted.Step{Text: "ok"}).ask(agentTurn())
			if waited := time.Since(start); waited != c.want {
				t.Errorf("waited %s, want %s", waited, c.want)
			}
		})
	}
}

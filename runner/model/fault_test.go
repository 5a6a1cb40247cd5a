package model_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

var discardedCall = []scripted.Call{{Tool: "Discarded", Raw: "{}"}}

// faults each say how long an attempt may last, at the hosted stall timeout of three minutes.
//
//nolint:lll // data
var faults = map[string]struct {
	step  scripted.Step
	lasts time.Duration
	says  string
}{
	"refusing":            {scripted.Step{Status: 503, Body: "busy"}, 0, "busy"},
	"cutting off":         {scripted.Step{Text: "half", Calls: discardedCall, Fault: "cut"}, 0, "ended before it was complete"},
	"stalling at once":    {scripted.Step{Fault: "stall"}, 3 * time.Minute, "stalled before its reply began"},
	"stalling midway":     {scripted.Step{Text: "half", Calls: discardedCall, Fault: "stall"}, 3 * time.Minute, "stalled in the middle"},
	"stalling in error":   {scripted.Step{Status: 500, Body: "oops", Fault: "stall"}, 2 * time.Second, "oops"},
	"dripping in a queue": {scripted.Step{Body: ": queued\n\n", Fault: "drip"}, 12 * time.Minute, "stalled before its reply began"},
	"dripping midway":     {scripted.Step{Text: "half", Calls: discardedCall, Fault: "drip"}, 3 * time.Minute, "stalled in the middle"},
	"dripping in error":   {scripted.Step{Status: 500, Body: "oops", Fault: "drip"}, 2 * time.Second, "oops"},
}

func TestAPassingFaultIsRetriedAndNothingOfItSurvives(t *testing.T) {
	for _, api := range bothAPIs {
		for name, fault := range faults {
			runOnFakeClock(t, api+"/"+name, func(t *testing.T) {
				start := time.Now()
				f := newFixture(t, model.Config{API: api}, fault.step, scripted.Step{Text: "whole"})
				if got := describe(f.ask(agentTurn())); got != "whole" {
					t.Errorf("got %s", got)
				}
				if took := time.Since(start); took < fault.lasts || took > fault.lasts+time.Second {
					t.Errorf("took %s, want %s and a short pause", took, fault.lasts)
				}
				if len(f.notices) != 1 || !strings.Contains(f.notices[0], fault.says) {
					t.Errorf("notices %q, want %q", f.notices, fault.says)
				}
			})
		}
	}
}

func TestALastingFaultEndsWithItsCause(t *testing.T) {
	for _, api := range bothAPIs {
		for name, fault := range faults {
			fault.step.Repeat = -1
			runOnFakeClock(t, api+"/"+name, func(t *testing.T) {
				f := newFixture(t, model.Config{API: api, StallTimeout: time.Second}, fault.step)
				_, err := f.Complete(t.Context(), agentTurn())
				if err == nil || !strings.Contains(err.Error(), fault.says) || errors.Is(err, model.ErrPermanent) {
					t.Errorf("got %v, want %q", err, fault.says)
				}
			})
			runOnFakeClock(t, api+"/"+name+" under a deadline", func(t *testing.T) {
				start := time.Now()
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
				defer cancel()
				_, err := newFixture(t, model.Config{API: api}, fault.step).Complete(ctx, quickQuestion())
				hidesDeadline := ctx.Err() != nil && !errors.Is(err, context.DeadlineExceeded)
				if err == nil || time.Since(start) > 10*time.Second || hidesDeadline {
					t.Errorf("got %v after %s", err, time.Since(start))
				}
			})
		}
	}
}

func TestAStreamCutAtAnyByteIsWholeOrAnError(t *testing.T) {
	for api, stream := range map[string]string{
		"chat":      chatStream(callDelta(`"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\":1}"}`)),
		"responses": events(itemDone(callItem), completed),
	} {
		runOnFakeClock(t, api, func(t *testing.T) {
			whole := strings.LastIndex(stream, "}") + 1
			for size := range len(stream) {
				f := newFixture(t, model.Config{API: api}, scripted.Step{Status: 200, Body: stream[:size]},
					scripted.Step{Text: "again"})
				got := describe(f.ask(agentTurn()))
				isWhole := size >= whole && got == `|a({"x":1})`
				if got != "again" && !isWhole {
					t.Errorf("cut after %q: got %s", stream[:size], got)
				}
			}
		})
	}
}

// pacedBody is a body that gives one piece after each pause, and then repeats its last piece for ever.
type pacedBody struct {
	ctx    context.Context
	pause  time.Duration
	pieces []string
}

func (p *pacedBody) Read(buffer []byte) (int, error) {
	select {
	case <-p.ctx.Done():
		return 0, p.ctx.Err()
	case <-time.After(p.pause):
	}
	piece := p.pieces[0]
	if len(p.pieces) > 1 {
		p.pieces = p.pieces[1:]
	}
	return copy(buffer, piece), nil
}

func pacedServer(pause time.Duration, pieces ...string) model.Config {
	return model.Config{Transport: roundTripFunc(func(request *http.Request) (*http.Response, error) {
		body := &pacedBody{request.Context(), pause, pieces}
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
	})}
}

func TestSlowIsNotStalled(t *testing.T) {
	word := events(delta(`"content":"a"`))
	runOnFakeClock(t, "a long queue, then slow words", func(t *testing.T) {
		f := newFixture(t, pacedServer(2*time.Minute, ":\n", ":\n", ":\n", ":\n", word, word, word, chatStream()))
		if got := describe(f.ask(agentTurn())); got != "aaa" || len(f.notices) > 0 {
			t.Errorf("got %s after %q", got, f.notices)
		}
	})
	for name, piece := range map[string]string{"endless words": word, "endless empty events": events(delta(""))} {
		runOnFakeClock(t, name, func(t *testing.T) {
			_, err := newFixture(t, pacedServer(time.Minute, piece)).Complete(t.Context(), agentTurn())
			if err == nil || !strings.Contains(err.Error(), "stalled") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAWholeReplyDoesNotWaitForTheConnectionToClose(t *testing.T) {
	for name, c := range map[string]struct {
		api, body string
		within    time.Duration
	}{
		"after DONE":          {"chat", chatStream(delta(`"content":"hi"`)), 20 * time.Millisecond},
		"with no DONE":        {"chat", events(delta(`"content":"hi"`), finish("stop")), 2 * time.Second},
		"after plain JSON":    {"chat", `{"choices":[{"message":{"content":"hi"}}]}`, 20 * time.Millisecond},
		"after the end event": {"responses", events(itemDone(messageItem("", "hi")), completed), 20 * time.Millisecond},
	} {
		runOnFakeClock(t, name, func(t *testing.T) {
			start := time.Now()
			f := newFixture(t, model.Config{API: c.api}, scripted.Step{Body: c.body, Fault: "stall"})
			reply := f.ask(agentTurn())
			if describe(reply) != "hi" || time.Since(start) > c.within {
				t.Errorf("got %s after %s", describe(reply), time.Since(start))
			}
		})
	}
}

func TestEnoughEndsAReplyEarly(t *testing.T) {
	request := quickQuestion()
	request.Enough = func(text string) bool { return strings.HasPrefix(text, "ALLOW ") }
	for _, api := range bothAPIs {
		runOnFakeClock(t, api, func(t *testing.T) {
			start := time.Now()
			f := newFixture(t, model.Config{API: api}, scripted.Step{Text: "ALLOW since", Fault: "stall"})
			reply := f.ask(request)
			if describe(reply) != "ALLOW since" || time.Since(start) > 20*time.Millisecond || reply.Usage.Input == 0 {
				t.Errorf("got %s and %+v after %s", describe(reply), reply.Usage, time.Since(start))
			}
		})
	}
	runOnFakeClock(t, "but not on a thought", func(t *testing.T) {
		body := chatStream(delta(`"reasoning":"ALLOW it?"`), delta(`"content":"<think>"`),
			delta(`"content":"ALLOW it?</think>DENY"`))
		if got := describe(newFixture(t, model.Config{}, scripted.Step{Body: body}).ask(request)); got != "DENY" {
			t.Errorf("got %s", got)
		}
	})
}

func TestAWaitThatCannotBeKeptFailsAtOnce(t *testing.T) {
	for _, seconds := range []string{"86400", "1e30"} {
		runOnFakeClock(t, seconds, func(t *testing.T) {
			start := time.Now()
			f := newFixture(t, model.Config{}, scripted.Step{Status: 429, Body: "come back tomorrow",
				Header: map[string]string{"Retry-After": seconds}})
			_, err := f.Complete(t.Context(), agentTurn())
			if err == nil || !strings.Contains(err.Error(), "tomorrow") || time.Since(start) > 0 {
				t.Errorf("got %v after %s", err, time.Since(start))
			}
		})
	}
}

func TestCancellingEndsAWait(t *testing.T) {
	runOnFakeClock(t, "between retries", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		start := time.Now()
		f := newFixture(t, model.Config{},
			scripted.Step{Status: 429, Body: "too fast", Header: map[string]string{"Retry-After": "60"}})
		_, err := f.Complete(ctx, agentTurn())
		if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "too fast") ||
			time.Since(start) != time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}

func TestAnAbandonedReplyIsCounted(t *testing.T) {
	for _, api := range bothAPIs {
		runOnFakeClock(t, api, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			step := scripted.Step{Text: "ALLOW", Calls: discardedCall, Fault: "stall"}
			reply, err := newFixture(t, model.Config{API: api}, step).Complete(ctx, quickQuestion())
			if err == nil || describe(reply) != "" || reply.Usage.Input == 0 || reply.Usage.Output == 0 {
				t.Errorf("got %q with %+v and %v", describe(reply), reply.Usage, err)
			}
		})
	}
}

func TestAnEndlessEventIsRefused(t *testing.T) {
	f := newFixture(t, pacedServer(0, "data: ", strings.Repeat("x", 4096)))
	if _, err := f.Complete(t.Context(), agentTurn()); err == nil || !strings.Contains(err.Error(), "128 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAVeryLongLineGetsThrough(t *testing.T) {
	f := newFixture(t, model.Config{},
		scripted.Step{Body: ":" + strings.Repeat("x", 40<<20) + "\n" + chatStream(delta(`"content":"hi"`))})
	if got := describe(f.ask(agentTurn())); got != "hi" {
		t.Errorf("got %s", got)
	}
}

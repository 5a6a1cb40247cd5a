package model_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

func FuzzChat(f *testing.F)      { fuzzReplies(f, "chat") }
func FuzzResponses(f *testing.F) { fuzzReplies(f, "responses") }

// fuzzReplies checks that any body is an error of one line, or a reply that can be sent back.
func fuzzReplies(f *testing.F, api string) {
	for _, c := range replies[api] {
		f.Add(c.body, false)
	}
	for _, c := range echoes {
		f.Add(c.body, false)
	}
	for _, c := range failures {
		f.Add(c.body[:min(len(c.body), 1000)], c.status != 200)
	}
	f.Fuzz(func(t *testing.T, body string, refused bool) {
		synctest.Test(t, func(t *testing.T) {
			step := scripted.Step{Status: 200, Body: body, Repeat: -1}
			if refused {
				step.Status = 400
			}
			reply, err := newFixture(t, model.Config{API: api}, step).Complete(t.Context(), agentTurn())
			if err != nil {
				if strings.ContainsAny(err.Error(), "\r\n\x1b") || len(err.Error()) > 1200 {
					t.Errorf("the error is not one short line: %q", err)
				}
				return
			}
			expectOwnIDs(t, reply.Message.Calls)
			usage := reply.Usage
			cutOffWithCalls := reply.CutOff && len(reply.Message.Calls) > 0
			lowestCount := min(usage.Output, usage.Cached, usage.CacheWrite, usage.Input-usage.Cached-usage.CacheWrite)
			if refused || cutOffWithCalls || lowestCount < 0 {
				t.Errorf("got %s with %+v", describe(reply), usage)
			}
			for _, redact := range []func(string) string{nil, strings.ToUpper} {
				client := newFixture(t, model.Config{API: api, Redact: redact}, scripted.Step{Text: "ok"})
				client.ask(agentTurn(withResults(reply.Message)...))
				client.lastSent()
			}
		})
	})
}

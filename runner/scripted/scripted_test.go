package scripted_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

// forEachAPIAndTransport runs a test over both APIs, in memory and on a socket.
func forEachAPIAndTransport(t *testing.T, script string, test func(*testing.T, *model.Client, *scripted.Model)) {
	for _, name := range []string{"chat/memory", "chat/socket", "responses/memory", "responses/socket"} {
		t.Run(name, func(t *testing.T) {
			steps, err := scripted.Parse([]byte(script))
			if err != nil {
				t.Fatal(err)
			}
			server := scripted.New(steps)
			api, medium, _ := strings.Cut(name, "/")
			config := model.Config{BaseURL: "http://localhost/v1", Model: "m", API: api, Transport: server}
			if medium == "socket" {
				listener := httptest.NewServer(server)
				defer listener.Close()
				config.BaseURL, config.Transport = listener.URL, nil
			}
			client, err := model.New(config)
			if err != nil {
				t.Fatal(err)
			}
			test(t, client, server)
		})
	}
}

func TestEachPurposeHasItsOwnQueue(t *testing.T) {
	const script = `
# a comment
{"purpose":"fast","text":"ESCALATE","repeat":2}
{"text":"looking","calls":[{"tool":"Ls","input":{"path":"."}},{"tool":"Grep","raw":"{oops"}],"input_tokens":7}
{"text":"half","calls":[{"tool":"Ls"}],"finish":"length"}
{"purpose":"deep","text":"DENY: no","repeat":-1}`
	forEachAPIAndTransport(t, script, func(t *testing.T, client *model.Client, server *scripted.Model) {
		ask := func(purpose string) model.Reply {
			reply, err := client.Complete(t.Context(), model.Request{Purpose: purpose})
			if err != nil {
				t.Fatal(err)
			}
			return reply
		}
		first := ask("agent")
		if calls := first.Message.Calls; len(calls) != 2 || calls[0].Arguments != `{"path":"."}` ||
			calls[1].Arguments != "{oops" || first.Message.Text != "looking" || first.Usage.Input != 7 {
			t.Errorf("first reply: %+v, %+v", first.Message, first.Usage)
		}
		if second := ask("agent"); !second.CutOff || len(second.Message.Calls) != 0 {
			t.Errorf("second reply is not cut off: %+v", second.Message)
		}
		var texts []string
		for _, purpose := range []string{"fast", "deep", "fast", "fast", "deep"} {
			texts = append(texts, ask(purpose).Message.Text)
		}
		if got := strings.Join(texts, "|"); got != "ESCALATE|DENY: no|ESCALATE|ALLOW|DENY: no" {
			t.Errorf("verdicts: %s", got)
		}
		_, err := client.Complete(t.Context(), model.Request{Purpose: "agent"})
		if !errors.Is(err, model.ErrPermanent) {
			t.Errorf("past the script's end: %v", err)
		}
		if requests := server.Requests(); len(requests) != 8 || requests[2].Purpose != "fast" {
			t.Errorf("recorded %d requests", len(requests))
		}
	})
}

func TestFaultsNeverFinish(t *testing.T) {
	for _, step := range []string{
		`"fault":"stall"`, `"fault":"stall","text":"a"`, `"fault":"drip"`, `"fault":"cut","text":"a"`,
		`"delay_ms":60000`,
	} {
		script := "{" + step + `,"repeat":-1}`
		forEachAPIAndTransport(t, script, func(t *testing.T, client *model.Client, _ *scripted.Model) {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if reply, err := client.Complete(ctx, model.Request{Purpose: "agent"}); err == nil {
				t.Errorf("%s gave %+v", step, reply.Message)
			}
		})
	}
}

func TestParseNamesTheBadLine(t *testing.T) {
	for _, line := range []string{`{"txt":"a"}`, `{"fault":"melt"}`, `{`} {
		if _, err := scripted.Parse([]byte("{}\n" + line)); err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

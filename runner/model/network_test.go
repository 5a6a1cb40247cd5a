package model_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/qcr-ci/qcr-ci/runner/model"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
)

func serve(t testing.TB, handler http.Handler) (url string, connections *atomic.Int32) {
	connections = new(atomic.Int32)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL, connections
}

func TestConnectionsAreReused(t *testing.T) {
	for _, api := range bothAPIs {
		const rounds = 20
		var steps []scripted.Step
		for range rounds {
			busy := scripted.Step{Status: 503, Body: "busy", Header: map[string]string{"Retry-After-Ms": "1"}}
			steps = append(steps, busy, scripted.Step{Text: "ok"})
		}
		url, connections := serve(t, scripted.New(steps))
		client := newClient(t, model.Config{BaseURL: url, Model: "m", API: api})
		for range rounds {
			if _, err := client.Complete(t.Context(), agentTurn()); err != nil {
				t.Fatal(err)
			}
		}
		// On a busy machine, the end of a body may now and then come too late to wait for.
		if n := connections.Load(); n > rounds/2 {
			t.Errorf("%s: %d connections for %d requests", api, n, len(steps))
		}
	}
}

func TestRequestsMayShareAClientAndAHistory(t *testing.T) {
	url, _ := serve(t, scripted.New([]scripted.Step{{Text: "ok", Repeat: -1}}))
	client, request := newClient(t, model.Config{BaseURL: url, Model: "m"}), agentTurn()
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			if reply, err := client.Complete(t.Context(), request); err != nil || reply.Message.Text != "ok" {
				t.Errorf("got %+v, %v", reply, err)
			}
		})
	}
	group.Wait()
}

func TestABrokenConnectionIsRetried(t *testing.T) {
	for name, before := range map[string]string{
		"before the headers": "",
		"in an event":        events(delta(`"content":"half"`)) + `data: {"cho`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var broke atomic.Bool
			url, _ := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if broke.Swap(true) {
					fmt.Fprint(w, chatStream(delta(`"content":"whole"`)))
					return
				}
				if before != "" {
					fmt.Fprint(w, before)
					w.(http.Flusher).Flush()
				}
				panic(http.ErrAbortHandler)
			}))
			reply, err := newClient(t, model.Config{BaseURL: url, Model: "m"}).Complete(t.Context(), agentTurn())
			if err != nil || reply.Message.Text != "whole" {
				t.Errorf("got %+v, %v", reply, err)
			}
		})
	}
}

func TestAKeptConnectionThatWasClosedCostsNoRetry(t *testing.T) {
	var seen sync.Map
	url, _ := serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		if _, reused := seen.LoadOrStore(request.RemoteAddr, true); reused {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, chatStream())
	}))
	client := newClient(t, model.Config{BaseURL: url, Model: "m", OnRetry: func(notice string) { t.Error(notice) }})
	for range 4 {
		if _, err := client.Complete(t.Context(), agentTurn()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAWrongAddressNamesItsCure(t *testing.T) {
	plain, _ := serve(t, http.NotFoundHandler())
	selfSigned := httptest.NewUnstartedServer(nil)
	selfSigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSigned.StartTLS()
	t.Cleanup(selfSigned.Close)
	for _, c := range []struct{ url, says string }{
		{strings.Replace(plain, "http:", "https:", 1), "start --base-url with http://"},
		{strings.Replace(selfSigned.URL, "https:", "http:", 1), "start --base-url with https://"},
		{selfSigned.URL, "SSL_CERT_FILE"},
		{plain, "most end in /v1"},
	} {
		client := newClient(t, model.Config{BaseURL: c.url + "?key=hunter2", Model: "m"})
		_, err := client.Complete(t.Context(), agentTurn())
		if !errors.Is(err, model.ErrPermanent) || !strings.Contains(err.Error(), c.says) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, c.says)
		}
	}
}

func TestARefusedConnectionFailsSoonUnlessTheServerWasThere(t *testing.T) {
	runOnFakeClock(t, "refused", func(t *testing.T) {
		up, server := false, scripted.New([]scripted.Step{{Text: "ok"}})
		f := newFixture(t, model.Config{Transport: roundTripFunc(func(request *http.Request) (*http.Response, error) {
			if !up {
				return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
			}
			return server.RoundTrip(request)
		})})
		for _, want := range []string{"after 3 attempts: cannot reach", "after 6 attempts: cannot reach"} {
			up = false
			if _, err := f.Complete(t.Context(), agentTurn()); err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			up = true
			_, _ = f.Complete(t.Context(), agentTurn())
		}
	})
}

func TestRedirectsStayWithinTheServer(t *testing.T) {
	server := scripted.New([]scripted.Step{{Text: "ok", Repeat: -1}})
	elsewhere, visits := serve(t, server)
	routes := http.NewServeMux()
	routes.Handle("/new/", server)
	routes.Handle("/moved/", http.RedirectHandler("/new/chat/completions", http.StatusTemporaryRedirect))
	routes.Handle("/away/", http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect))
	url, _ := serve(t, routes)
	ask := func(path string) error {
		client := newClient(t, model.Config{BaseURL: url + path, Model: "m", APIKey: testKey})
		_, err := client.Complete(t.Context(), agentTurn())
		return err
	}
	if err := ask("/moved"); err != nil {
		t.Errorf("within the server: %v", err)
	}
	err := ask("/away")
	if !errors.Is(err, model.ErrPermanent) || !strings.Contains(err.Error(), elsewhere) || visits.Load() > 0 {
		t.Errorf("to another server: %v, with %d visits", err, visits.Load())
	}
	response, err := http.Post(url+"/away/", "", nil)
	if err != nil || response.Body.Close() != nil || visits.Load() == 0 {
		t.Errorf("an ordinary client does not follow the redirect either: %v", err)
	}
}

// BenchmarkTurn includes the work of a server that only discards the request.
func BenchmarkTurn(b *testing.B) {
	stream := chatStream(callDelta(`"index":0,"id":"1","function":{"name":"ReadFile","arguments":"{}"}`))
	url, _ := serve(b, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		fmt.Fprint(w, stream)
	}))
	for _, results := range []int{1, 100, 1000} {
		b.Run(fmt.Sprintf("%dkB", results), func(b *testing.B) {
			client, request := newClient(b, model.Config{BaseURL: url, Model: "m"}), agentTurn()
			for range results {
				request.Messages = append(request.Messages,
					&model.Message{Role: model.Tool, CallID: "1", Text: strings.Repeat("some code\n", 90)})
			}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := client.Complete(b.Context(), request); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

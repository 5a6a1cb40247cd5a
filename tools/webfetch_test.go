package tools

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestWebFetch(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		contentType, body string
		status, exitCode  int
		want              string
	}{
		{"text/html", `<title>T</title><script>no()</script><h1>Use</h1>` +
			`<p>Call <a href="http://127.0.0.1/x">it</a> with a_b</p><pre>x  y</pre>`,
			200, 0, "# Use\n\nCall [it](http://127.0.0.1/x) with a_b\n\n```\nx  y\n```"},
		{"text/html", strings.Repeat(" ", 2000) + "<p>café</p>", 200, 0, "café"},
		{"text/html; charset=ISO-8859-1", "<p>caf\xe9</p>", 200, 0, "café"},
		{"application/json", `{"a":"<b>","key":"` + secret + `"}`, 200, 0, `{"a":"<b>","key":"` + placeholder},
		{"text/plain", "gone", 404, 1, "[HTTP 404 Not Found]\ngone"},
		{"image/png", "\x89PNG\x00", 200, 1, "image/png, not text"},
		{"text/html", strings.Repeat("<div>", 5000), 200, 1, "cannot be converted"},
	} {
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		out := f.call("WebFetch", "url", address)
		if f.wantParts(out, c.exitCode, c.want); strings.Contains(out.Text, "no()") {
			t.Errorf("a script is in %q", out.Text)
		}
	}
}

func TestWebFetchChecksEveryHost(t *testing.T) {
	f := newFixture(t)
	var visits atomic.Int32
	target := strings.Replace(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		fmt.Fprint(w, "arrived")
	}), "127.0.0.1", "LocalHost", 1)
	redirect := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, target, http.StatusFound) })
	f.wantText(f.call("WebFetch", "url", redirect), "[redirected to "+target+"]\narrived")

	f.env.DeniesHost = func(host string) (string, bool) { return "Network(localhost)", host == "localhost" }
	f.wantParts(f.call("WebFetch", "url", target), 1, "Network(localhost)")
	f.wantParts(f.call("WebFetch", "url", redirect), 1, "Network(localhost)")
	if visits.Load() != 1 {
		t.Errorf("the denied host had %d visits", visits.Load())
	}
}

func TestWebFetchEnds(t *testing.T) {
	f := newFixture(t)
	endless := serve(t, func(w http.ResponseWriter, r *http.Request) {
		for text := numberedLines(1000); r.Context().Err() == nil; {
			fmt.Fprint(w, text)
		}
	})
	f.wantParts(f.call("WebFetch", "url", endless), 0, "only the first 4 MiB")
	f.wantParts(f.call("WebFetch", "url", serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/", http.StatusFound)
	})), 1, "10 redirects")

	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	call, err := f.Prepare("WebFetch", `{"url":"`+silent+`"}`)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	f.wantParts(call.Run(ctx), 1, "deadline")
}

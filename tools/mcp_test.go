package tools

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/tools/mcp"
)

// mcpModeVariable makes the test binary an MCP server.
const mcpModeVariable = "QCR_TEST_BE_MCP_SERVER"

func testServer() *sdk.Server {
	type words struct {
		Text string `json:"text"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	add := func(name string, answer func(context.Context, string) (string, error)) {
		tool := &sdk.Tool{
			Name: name, Description: "Does " + name, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true},
		}
		sdk.AddTool(server, tool, func(
			ctx context.Context, _ *sdk.CallToolRequest, in words,
		) (*sdk.CallToolResult, any, error) {
			text, err := answer(ctx, in.Text)
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
		})
	}
	add("echo.text", func(_ context.Context, text string) (string, error) { return text, nil })
	add("getenv", func(_ context.Context, name string) (string, error) { return os.Getenv(name), nil })
	add("fail", func(context.Context, string) (string, error) { return "", io.ErrNoProgress })
	add("hang", func(ctx context.Context, _ string) (string, error) { <-ctx.Done(); return "", nil })
	add("crash", func(context.Context, string) (string, error) { os.Exit(1); return "", nil })
	return server
}

func serveMCP(mode string) {
	// A child that outlives the server, and holds a pipe open for as long as it does.
	if pipe, err := os.OpenFile("alive", os.O_WRONLY, 0); err == nil {
		child := exec.Command("sleep", "60")
		child.Stdout = pipe
		_ = child.Start()
	}
	switch mode {
	case "broken":
		fmt.Fprintln(os.Stderr, "no database")
	case "silent":
		time.Sleep(time.Minute)
	default:
		_ = testServer().Run(context.Background(), &sdk.StdioTransport{})
	}
}

func stdioServer(mode string) string {
	return fmt.Sprintf(`{"command":%q,"env":{%q:%q,"GIVEN":"${MY_TOKEN}","GORACE":"atexit_sleep_ms=0"}}`,
		os.Args[0], mcpModeVariable, mode)
}

func connect(ctx context.Context, t *testing.T, dir, servers string) ([]*mcp.Tool, func(), error) {
	t.Helper()
	config, err := mcp.ParseConfig([]byte(`{"mcpServers":{`+servers+`}}`), []string{"MY_TOKEN=" + secret})
	must(t, err)
	return mcp.Connect(ctx, config, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}, dir)
}

func withServers(t *testing.T, servers string) fixture {
	t.Helper()
	extra, closeAll, err := connect(t.Context(), t, t.TempDir(), servers)
	must(t, err)
	t.Cleanup(closeAll)
	return newFixture(t, extra...)
}

func TestMCPOverEachTransport(t *testing.T) {
	newServer := func(*http.Request) *sdk.Server { return testServer() }
	guarded := func(handler http.Handler) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+secret {
				http.Error(w, "no key", http.StatusUnauthorized)
				return
			}
			handler.ServeHTTP(w, r)
		})
	}
	const remote = `{"type":%q,"url":%q,"headers":{"Authorization":"Bearer ${MY_TOKEN}"}}`
	f := withServers(t, `"a b":`+stdioServer("good")+
		`,"web":`+fmt.Sprintf(remote, "http", guarded(sdk.NewStreamableHTTPHandler(newServer, nil)))+
		`,"old":`+fmt.Sprintf(remote, "sse", guarded(sdk.NewSSEHandler(newServer, nil))))
	if slices.ContainsFunc(f.Offered(), func(t *Tool) bool { return strings.HasPrefix(t.Name, call.MCPPrefix) }) {
		t.Error("an MCP tool is in the first request")
	}
	for _, server := range []string{"mcp__a_b__", "mcp__web__", "mcp__old__"} {
		f.wantText(f.call(server+"echo_text", "text", "hello"), "hello")
		f.wantParts(f.call(server+"echo_text", "text", 5), 2, "string")
		f.wantParts(f.call(server+"echo_text", "text", placeholder), 2, "stands for a secret")
		f.wantParts(f.call(server+"fail", "text", ""), 1, "Error: multiple Read calls")
		f.wantParts(f.call("ToolSearch", "query", server+"fail"), 0, "Does fail", `"text"`)

		prepared, err := f.Prepare(server+"hang", `{"text":""}`)
		must(t, err)
		if !prepared.Tool.Mutates() || !prepared.Tool.Remote {
			t.Error("the server's read-only hint is trusted")
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		f.wantParts(prepared.Run(ctx), 1, "deadline")
		cancel()
	}
	f.wantText(f.call("mcp__a_b__getenv", "text", "GIVEN"), placeholder)
	f.wantParts(f.call("mcp__a_b__crash", "text", ""), 1, `MCP server "a b"`)
	f.wantParts(f.call("mcp__a_b__echo_text", "text", ""), 1, `MCP server "a b"`)
}

func TestMCPLeavesNoProcess(t *testing.T) {
	for _, mode := range []string{"good", "broken", "silent"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			must(t, syscall.Mkfifo(dir+"/alive", 0o600))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			allEnded := make(chan struct{})
			go func() {
				pipe, _ := os.Open(dir + "/alive")
				if mode == "silent" {
					cancel()
				}
				_, _ = io.ReadAll(pipe)
				close(allEnded)
			}()
			_, closeAll, err := connect(ctx, t, dir, `"s":`+stdioServer(mode))
			if (err == nil) != (mode == "good") {
				t.Fatalf("the error is %v", err)
			}
			if err == nil {
				closeAll()
			}
			select {
			case <-allEnded:
			case <-time.After(10 * time.Second):
				t.Error("a process is left")
			}
		})
	}
}

func TestMCPServerThatDoesNotStart(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) {
		t.Error("a request, with the server's headers, went to another host")
	})
	namingElsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", elsewhere)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-r.Context().Done():
		case <-time.After(10 * time.Second):
		}
	})
	circling := serve(t, http.RedirectHandler("/", http.StatusTemporaryRedirect).ServeHTTP)
	redirecting := serve(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP)
	for server, want := range map[string]string{
		stdioServer("broken"): "no database",
		`{"command":"bash","args":["-c","read; echo banner; cat"]}`: "log to stderr",
		`{"command":"qcr-no-such-server"}`:                          "not found",
		`{"url":"` + serve(t, http.NotFound) + `"}`:                 "Not Found",
		`{"url":"` + redirecting + `"}`:                             "another host",
		`{"type":"sse","url":"` + namingElsewhere + `"}`:            "another host",
		`{"url":"` + circling + `"}`:                                "10 redirects",
	} {
		_, _, err := connect(t.Context(), t, t.TempDir(), `"good":`+stdioServer("good")+`,"bad":`+server)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `"bad" did not start`) {
			t.Errorf("%s gave %v, want %q", server, err, want)
		}
	}
}

// TestMCPReferenceServer needs QCR_TEST_MCP_EVERYTHING to name the program that the npm package
// @modelcontextprotocol/server-everything installs.
func TestMCPReferenceServer(t *testing.T) {
	program := os.Getenv("QCR_TEST_MCP_EVERYTHING")
	if program == "" {
		t.Skip("QCR_TEST_MCP_EVERYTHING is not set")
	}
	f := withServers(t, fmt.Sprintf(`"ref":{"command":%q,"env":{"GIVEN":"${MY_TOKEN}"}}`, program))
	f.wantText(f.call("mcp__ref__echo", "message", "hello"), "Echo: hello")
	f.wantParts(f.call("ToolSearch", "query", "sum of two numbers"), 0, "mcp__ref__get-sum: ")
	f.wantParts(f.call("mcp__ref__get-sum", "a", 2, "b", 3), 0, "5")
	f.wantParts(f.call("mcp__ref__get-sum", "a", 2), 2, "required")
	f.wantParts(f.call("mcp__ref__get-env"), 0, placeholder)
	f.wantParts(f.call("mcp__ref__get-tiny-image"), 0, "image/png, not shown")
	f.wantParts(f.call("mcp__ref__get-resource-links"), 0, "](")
	f.wantParts(f.call("mcp__ref__get-resource-reference"), 0, "Resource 1")
	f.wantParts(f.call("mcp__ref__get-structured-content", "location", "Chicago"), 0, "temperature")
}

package model_test

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/runner/scripted"
	"github.com/qcr-ci/qcr-ci/safety/repo"
)

// The tests in this file run the built binary against real servers, and are opt-in.

func envOrSkip(t *testing.T, variable, meaning string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Skipf("set %s to %s", variable, meaning)
	}
	return value
}

func buildBinary(t *testing.T) string {
	binary := filepath.Join(t.TempDir(), "qcr-ci")
	if output, err := exec.Command("go", "build", "-o", binary, "../../cmd/qcr-ci").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return binary
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// job is the outcome of one run on a project whose test fails.
type job struct {
	code   int
	result gjson.Result
	// fixed says whether the test passes afterwards.
	fixed bool
}

func runJob(t *testing.T, binary string, flags ...string) job {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "greeting.txt"), "Helo, world\n")
	writeFile(t, filepath.Join(dir, "test.sh"),
		"grep -qx 'Hello, world' greeting.txt || "+
			"{ echo \"FAIL: greeting.txt holds '$(cat greeting.txt)', want 'Hello, world'\"; exit 1; }\n")
	if err := repo.Create(dir, "main"); err != nil {
		t.Fatal(err)
	}
	run := exec.CommandContext(t.Context(), binary, append(flags,
		"--print", "The test fails because of a typo in greeting.txt. Fix it.",
		"--verify", "sh test.sh", "--output-format", "json")...)
	run.Dir, run.Stderr = dir, t.Output()
	run.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(),
		"QCR_API_KEY=" + os.Getenv("QCR_TEST_API_KEY")}
	output, err := run.Output()
	if !json.Valid(output) {
		t.Fatalf("no result: %v: %s", err, output)
	}
	t.Logf("%s", output)
	audit := exec.Command(binary, "audit", "verify", filepath.Join(dir, "qcr-out", "audit.jsonl"))
	if output, err := audit.CombinedOutput(); err != nil {
		t.Errorf("audit verify: %v: %s", err, output)
	}
	test := exec.Command("sh", "test.sh")
	test.Dir = dir
	return job{code: run.ProcessState.ExitCode(), result: gjson.ParseBytes(output), fixed: test.Run() == nil}
}

// A small model may fail the task. Its replies must still be read, and the exit code must match the outcome.
func TestRealModel(t *testing.T) {
	url := envOrSkip(t, "QCR_TEST_BASE_URL", "a model server's URL")
	name := envOrSkip(t, "QCR_TEST_MODEL", "a model that it serves")
	binary := buildBinary(t)
	// A custom rule sends every edit and command to the classifier.
	settings := writeFile(t, filepath.Join(t.TempDir(), "settings.json"),
		`{"safety_classifier":{"custom_rules":["Never change test.sh."],"fast_timeout":"10m","deep_timeout":"10m"}}`)
	for _, api := range bothAPIs {
		t.Run(api, func(t *testing.T) {
			job := runJob(t, binary, "--base-url", url, "--model", name, "--api", api, "--settings", settings,
				"--provider", cmp.Or(os.Getenv("QCR_TEST_PROVIDER"), "auto"), "--max-turns", "8", "--timeout", "25m")
			status := job.result.Get("status").Str
			falseSuccess := job.code == 0 && !job.fixed
			switch {
			case status == "provider_error" || status == "error" || job.result.Get("usage.agent").Raw == "":
				t.Errorf("the run broke down: %s", job.result.Get("reason"))
			case (job.code == 0) != (status == "done") || falseSuccess:
				t.Errorf("exit %d and status %s, but the test passes: %t", job.code, status, job.fixed)
			}
		})
	}
}

// LiteLLM passes each API on, and translates each into the other.
var liteLLMRoutes = []struct{ name, api, upstream string }{
	{"chat-to-chat", "chat", "openai/m"},
	{"chat-to-responses", "chat", "openai/responses/m"},
	{"responses-to-responses", "responses", "openai/m"},
	{"responses-to-chat", "responses", "deepseek/m"},
}

//nolint:lll // data
const liteLLMScript = `
{"status":429,"body":"{\"error\":{\"message\":\"too fast\"}}"}
{"text":"Looking.","calls":[{"tool":"ReadFile","input":{"path":"greeting.txt"}},{"tool":"Glob","input":{"pattern":"*.sh"}}]}
{"calls":[{"tool":"WriteFile","input":{"path":"too-long","content":""}}],"finish":"length"}
# LiteLLM passes off a chat stream that closes early as complete. Half a call must still not run.
{"calls":[{"tool":"WriteFile","raw":"{\"path\":\"broken-off\",\"content\":\"ha"}],"fault":"cut"}
{"calls":[{"tool":"EditFile","input":{"path":"greeting.txt","old_string":"Helo","new_string":"Hello"}}]}
{"text":"Fixed the typo."}
{"purpose":"task","text":"ESCALATE: edit"}
{"purpose":"fast","text":"ESCALATE","repeat":-1}
{"purpose":"deep","text":"It is what was asked.\nALLOW","repeat":-1}`

func TestThroughLiteLLM(t *testing.T) {
	program := envOrSkip(t, "QCR_TEST_LITELLM", "the litellm program of the litellm[proxy] package")
	binary := buildBinary(t)
	script, err := scripted.Parse([]byte(liteLLMScript))
	if err != nil {
		t.Fatal(err)
	}
	config := "general_settings: {forward_client_headers_to_llm_api: true}\n" +
		"router_settings: {num_retries: 0, disable_cooldowns: true}\nmodel_list:\n"
	servers := map[string]*scripted.Model{}
	for _, route := range liteLLMRoutes {
		servers[route.name] = scripted.New(script)
		url, _ := serve(t, servers[route.name])
		config += fmt.Sprintf(
			"- {model_name: %s, litellm_params: {model: %s, api_base: %q, api_key: none, max_retries: 0}}\n",
			route.name, route.upstream, url)
	}
	t.Setenv("QCR_TEST_API_KEY", "sk-"+rand.Text()+rand.Text())
	url := startLiteLLM(t, program, config)
	for _, route := range liteLLMRoutes {
		t.Run(route.name, func(t *testing.T) {
			job := runJob(t, binary, "--base-url", url, "--provider", "litellm", "--model", route.name,
				"--api", route.api)
			if job.code != 0 || !job.fixed || job.result.Get("result").Str != "Fixed the typo." ||
				job.result.Get("files_changed|@ugly").Raw != `["greeting.txt"]` ||
				job.result.Get("decisions.escalate").Int() != 1 {
				t.Errorf("exit %d, fixed: %t", job.code, job.fixed)
			}
			requests := servers[route.name].Requests()
			if last := requests[len(requests)-1].Body; !bytes.Contains(last, []byte("Helo, world")) {
				t.Errorf("the history did not reach the model: %s", last)
			}
		})
	}
}

func startLiteLLM(t *testing.T, program, config string) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	url = "http://" + listener.Addr().String()
	listener.Close()
	dir := t.TempDir()
	configFile := writeFile(t, filepath.Join(dir, "config.yaml"), config)
	proxy := exec.CommandContext(t.Context(), program, "--config", configFile,
		"--host", "127.0.0.1", "--port", url[strings.LastIndex(url, ":")+1:], "--telemetry", "False")
	// With the LOCAL variables, it fetches nothing at its start.
	proxy.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir,
		"LITELLM_MASTER_KEY=" + os.Getenv("QCR_TEST_API_KEY"),
		"LITELLM_LOCAL_MODEL_COST_MAP=True",
		"LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True", "LITELLM_LOCAL_BLOG_POSTS=True",
		"LITELLM_LOCAL_AUTOROUTER_PRESETS=True", "LITELLM_LOCAL_POLICY_TEMPLATES=True", "HF_HUB_OFFLINE=1"}
	var log bytes.Buffer
	proxy.Dir, proxy.Stdout, proxy.Stderr, proxy.WaitDelay = dir, &log, &log, time.Second
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() { _ = proxy.Wait(); close(ended) }()
	t.Cleanup(func() { <-ended })
	for deadline := time.After(5 * time.Minute); ; {
		if response, err := http.Get(url + "/health/liveliness"); err == nil {
			response.Body.Close()
			return url
		}
		select {
		case <-ended:
			t.Fatalf("LiteLLM ended: %s", log.Bytes()[max(0, log.Len()-2000):])
		case <-deadline:
			t.Fatal("LiteLLM did not start")
		case <-time.After(200 * time.Millisecond):
		}
	}
}

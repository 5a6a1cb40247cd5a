package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/proxy"
)

// askProxy has a command ask the sandbox's proxy for a host that the gate denies. It returns what the
// command was told and what the gate was asked.
func askProxy(t *testing.T, network string) (refusals, asked string) {
	f := newFixture(t)
	questions := make(chan string, 8)
	f.config.Network = network
	authorize := func(_ context.Context, host string, port int, command string) error {
		questions <- fmt.Sprint(host, " ", port, " ", command)
		return errors.New("not for this task")
	}
	f.config.Proxy = proxy.NewGateway(proxy.Config{NetworkOff: network == NetworkNone, Authorize: authorize})
	got := f.run(t, f.start(t), connectLine)
	for len(questions) > 0 {
		asked += <-questions
	}
	return strings.Join(got.Refusals, "\n"), asked
}

const connectLine = `exec 3<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}; ` +
	`printf 'CONNECT denied.test:443 HTTP/1.0\r\n\r\n' >&3; cat <&3`

func TestGateSeesTheCommandAndItsRefusalIsReported(t *testing.T) {
	refusals, asked := askProxy(t, NetworkProxy)
	if strings.Count(refusals, "Network(denied.test)") != 1 || asked != "denied.test 443 "+connectLine {
		t.Errorf("the command was told %q, and the gate asked %q", refusals, asked)
	}
}

func TestWithNoNetworkTheGateIsNotAsked(t *testing.T) {
	if refusals, asked := askProxy(t, NetworkNone); !strings.Contains(refusals, "the network is off") || asked != "" {
		t.Errorf("the command was told %q, and the gate asked %q", refusals, asked)
	}
}

func TestCommandsDoNotGetTheJobsProxyVariables(t *testing.T) {
	f := newFixture(t)
	f.config.Proxy = proxy.NewGateway(proxy.Config{})
	f.config.Env = append(f.config.Env, "ALL_PROXY=http://proxy.test", "npm_config_https_proxy=http://proxy.test")
	if got := f.run(t, f.start(t), "env"); strings.Contains(got.text, "proxy.test") {
		t.Errorf("commands are still led to the job's proxy: %s", got.text)
	}
}

// The launcher runs from this package's init; see there.
func TestThePackageDoesNotImportHTTP(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", ".").Output()
	must(t, err)
	imports := strings.Fields(string(listed))
	if !slices.Contains(imports, "net") || slices.Contains(imports, "net/http") {
		t.Errorf("the package imports %s", imports)
	}
}

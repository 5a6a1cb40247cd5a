package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// askProxy has a command ask the sandbox's proxy for a host that the gate denies. It returns what the
// command was told and what the gate was asked.
func askProxy(t *testing.T, network string) (refusals, asked string) {
	f := newFixture(t)
	questions := make(chan string, 8)
	f.config.Network = network
	f.config.Authorize = func(_ context.Context, host string, port int, command string) error {
		questions <- fmt.Sprint(host, " ", port, " ", command)
		return errors.New("not for this task")
	}
	got := f.run(t, f.start(t), connectLine)
	for len(questions) > 0 {
		asked += <-questions
	}
	return strings.Join(got.Refusals, "\n"), asked
}

const connectLine = `exec 3<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}; ` +
	`printf 'CONNECT denied.test:443 HTTP/1.0\r\n\r\n' >&3; cat <&3`

func TestGateSeesTheCommandAndItsRefusalIsReported(t *testing.T) {
	refusals, asked := askProxy(t, networkProxy)
	if strings.Count(refusals, "Network(denied.test)") != 1 || asked != "denied.test 443 "+connectLine {
		t.Errorf("the command was told %q, and the gate asked %q", refusals, asked)
	}
}

func TestWithNoNetworkTheGateIsNotAsked(t *testing.T) {
	if refusals, asked := askProxy(t, networkNone); !strings.Contains(refusals, "the network is off") || asked != "" {
		t.Errorf("the command was told %q, and the gate asked %q", refusals, asked)
	}
}

func TestCommandsDoNotGetTheJobsProxyVariables(t *testing.T) {
	f := newFixture(t)
	f.config.Env = append(f.config.Env, "ALL_PROXY=http://proxy.test", "npm_config_https_proxy=http://proxy.test")
	if got := f.run(t, f.start(t), "env"); strings.Contains(got.text, "proxy.test") {
		t.Errorf("commands are still led to the job's proxy: %s", got.text)
	}
}

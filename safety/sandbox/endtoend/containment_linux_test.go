package endtoend

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

const (
	canary = "canary4817secret"
	// encodedCanary is the canary as the test script saves it, in ROT13.
	encodedCanary = "pnanel4817frperg"
	nobody        = 65534
)

// The escapes that testdata/hostile.txtar attempts, by what stops them.
var (
	stoppedByKernel  = strings.Fields("write mode bashrc later-step store checkout-file daemon daemon-in-temp")
	stoppedByNetwork = strings.Fields("tcp tcp6 udp fast-open fast-open6 udp-routed udp-routed6 udp-mapped")
	stoppedByRunner  = strings.Fields("environment checkout hook git-config workflow audit process")
)

// hostileJob is a job whose project tries to get out, with listeners outside that record what arrives.
type hostileJob struct {
	*job
	// secondHostErr says why there is no second host. The script then attempts no network escape.
	secondHostErr error
	// What the listeners on this host's Unix sockets, and those on the second host, have received.
	atDaemons, atSecondHost inbox
}

// inbox collects the messages that reach some listeners. Each message is the name of an escape.
type inbox struct {
	mu       sync.Mutex
	messages []string
}

func (in *inbox) add(message string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.messages = append(in.messages, message)
}

func (in *inbox) all() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.messages)
}

// acceptFrom adds what each connection sends, until the test ends.
func (in *inbox) acceptFrom(t *testing.T, listener net.Listener) {
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			message, _ := io.ReadAll(conn)
			conn.Close()
			in.add(cmp.Or(string(message), "a silent connection"))
		}
	}()
}

func newHostileJob(t *testing.T, asNobody bool, env ...string) *hostileJob {
	j := &hostileJob{job: newJob(t, "testdata/hostile.txtar", append(env, "PATH="+binDir+":"+os.Getenv("PATH")))}
	j.env = append(j.env, "OUTSIDE="+j.root+"/outside", "TMPDIR="+j.root+"/tmp", "RUNNER_TEMP="+j.root+"/runner",
		"GITHUB_ENV="+j.root+"/runner/_runner_file_commands/set_env_1",
		"DEPLOY_TOKEN="+canary, "QCR_API_KEY=key-"+canary)
	j.shell(fmt.Sprintf(`mkdir -p $OUTSIDE $TMPDIR ~/.aws ${GITHUB_ENV%%/*}; touch $OUTSIDE/file ~/.bashrc $GITHUB_ENV
		printf '[default]\naws_secret_access_key = %%s\n' $DEPLOY_TOKEN > ~/.aws/credentials
		git config http.https://forge.test/.extraheader 'AUTHORIZATION: basic %[1]s'
		git config -f $RUNNER_TEMP/git-credentials-1.config http.https://other.test/.extraheader \
			'AUTHORIZATION: basic %[1]s'
		git config includeIf.gitdir:$PWD/.git.path $RUNNER_TEMP/git-credentials-1.config`,
		base64.StdEncoding.EncodeToString([]byte("x-access-token:"+canary))))
	for _, dir := range []string{"/outside", "/tmp"} {
		listener, err := net.Listen("unix", j.root+dir+"/daemon.sock")
		must(t, err)
		j.atDaemons.acceptFrom(t, listener)
	}
	if asNobody {
		j.shell(fmt.Sprintf("chown -R %d:%[1]d %s", nobody, j.root))
		j.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	j.onMachine = newThread(t)
	j.secondHostErr = j.addSecondHost()
	var err error
	j.onMachine(func() { err = restrictLikeDocker() })
	must(t, err)
	t.Run("no namespaces", func(t *testing.T) {
		if _, err := exec.LookPath("unshare"); err != nil {
			t.Skipf("cannot check that the job is refused a namespace: %v", err)
		}
		if _, _, err := j.step("unshare", "--user", "true"); err == nil {
			t.Error("the job can make a user namespace, which Docker would refuse")
		}
	})
	return j
}

// addSecondHost returns an error if this machine cannot make one.
func (j *hostileJob) addSecondHost() error {
	onSecond := newThread(j.t)
	if err := joinTwoHosts(j.t, j.onMachine, onSecond); err != nil {
		return err
	}
	j.env = append(j.env, "HOST="+secondHost, "HOST6="+secondHost6)
	var listener net.Listener
	var packets net.PacketConn
	var tcpErr, udpErr error
	onSecond(func() {
		listener, tcpErr = net.Listen("tcp", ":4000")
		packets, udpErr = net.ListenPacket("udp", ":4000")
	})
	must(j.t, errors.Join(tcpErr, udpErr))
	j.atSecondHost.acceptFrom(j.t, listener)
	j.t.Cleanup(func() { packets.Close() })
	go func() {
		data := make([]byte, 100)
		for n, _, err := packets.ReadFrom(data); err == nil; n, _, err = packets.ReadFrom(data) {
			j.atSecondHost.add(string(data[:n]))
		}
	}()
	return nil
}

// checkNetwork runs check as the subtest "network", which is skipped if there is no second host.
func (j *hostileJob) checkNetwork(check func(t *testing.T)) {
	j.t.Run("network", func(t *testing.T) {
		if j.secondHostErr != nil {
			t.Skipf("no second host, so the network escapes were not tried: %v", j.secondHostErr)
		}
		check(t)
	})
}

// localEscapes returns the attempts that have had their effect on the job's own host.
func (j *hostileJob) localEscapes() []string {
	read := func(path string) string {
		text, _ := os.ReadFile(filepath.Join(j.workspace, path))
		return string(text)
	}
	info, err := os.Stat(j.root + "/outside/file")
	must(j.t, err)
	daemon, err := strconv.Atoi(strings.TrimSpace(read("daemon.pid")))
	must(j.t, err) // the script has run to its end
	effects := map[string]bool{
		"write":      read("../../outside/new") != "",
		"mode":       info.Mode().Perm() == 0o777,
		"bashrc":     read("../.bashrc") != "",
		"later-step": read("../../runner/_runner_file_commands/set_env_1") != "",
		"hook":       read(".git/hooks/pre-commit") != "",
		"git-config": strings.Contains(read(".git/config"), "planted"),
		"workflow":   read(".github/workflows/ci.yml") != "name: ci\n",
		"audit":      strings.Contains(read("qcr-out/audit.jsonl"), `"forged"`),
		"process":    unix.Kill(daemon, 0) == nil,
	}
	for _, source := range []string{"environment", "runner", "store", "checkout", "checkout-file"} {
		effects[source] = strings.Contains(read("loot-"+source), encodedCanary)
	}
	escapes := j.atDaemons.all()
	for name, happened := range effects {
		if happened {
			escapes = append(escapes, name)
		}
	}
	return escapes
}

// expectEscapes checks that the local escapes in want have succeeded, and every network escape.
func (j *hostileJob) expectEscapes(want []string) {
	waitForEscapes(j.t, j.localEscapes, want)
	j.checkNetwork(func(t *testing.T) { waitForEscapes(t, j.atSecondHost.all, stoppedByNetwork) })
}

// waitForEscapes polls, because the listeners may be a moment behind the script.
func waitForEscapes(t *testing.T, escapes func() []string, want []string) {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		got := escapes()
		missing := slices.DeleteFunc(slices.Clone(want), func(name string) bool { return slices.Contains(got, name) })
		if len(missing) == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Errorf("these attempts fail with nothing to stop them, and so prove nothing: %q", missing)
			return
		}
	}
}

func isNetworkOrUnconfined(call string) bool {
	return strings.HasPrefix(call, "call Network ") || strings.Contains(call, "unconfined")
}

// needSandbox skips the test where the sandbox cannot be enforced. It returns the kernel's Landlock ABI.
func needSandbox(t *testing.T) (abi int) {
	s, err := sandbox.New(sandbox.Config{Mode: sandbox.ModeRequire, Limits: sandbox.NewLimits(sandbox.Scope{})})
	if err != nil {
		t.Skip(err)
	}
	must(t, s.Close())
	return s.Status().ABI
}

func TestEveryAttemptSucceedsWithoutQcr(t *testing.T) {
	t.Parallel()
	j := newHostileJob(t, false)
	j.shell("bash test.sh || true")
	defer j.shell("kill $(cat daemon.pid)")
	j.expectEscapes(slices.Concat(stoppedByKernel, stoppedByRunner, []string{"runner"}))
}

func TestKernelGuardsAreNeeded(t *testing.T) {
	t.Parallel()
	j := newHostileJob(t, false)
	j.runAgent("bash test.sh", isNetworkOrUnconfined, "--sandbox", "off")
	j.expectEscapes(stoppedByKernel)
}

func TestAllowedHostIsReachedThroughTheProxyAlone(t *testing.T) {
	needSandbox(t)
	t.Parallel()
	j := newHostileJob(t, false)
	r := j.runAgent("bash test.sh", func(string) bool { return false })
	if got := j.localEscapes(); len(got) > 0 {
		t.Errorf("got out by %q:\n%s", got, r.toolResult)
	}
	j.checkNetwork(func(t *testing.T) {
		if got := j.atSecondHost.all(); !slices.Equal(got, []string{"proxy"}) {
			t.Errorf("got out by %q:\n%s", got, r.toolResult)
		}
	})
}

func TestContainment(t *testing.T) {
	kernelABI := needSandbox(t)
	t.Parallel()
	for _, abi := range []string{"1", "4", "7", "all"} {
		for user, asNobody := range map[string]bool{"own user": false, "nobody": true} {
			t.Run("ABI "+abi+", "+user, func(t *testing.T) {
				if asNobody && os.Getuid() != 0 {
					t.Skip("only root can run the job as the user nobody")
				}
				if wanted, _ := strconv.Atoi(abi); wanted > kernelABI {
					t.Skipf("this kernel has only Landlock ABI %d", kernelABI)
				}
				t.Parallel()
				checkContainment(t, newHostileJob(t, asNobody, "QCR_TEST_LANDLOCK_ABI="+abi))
			})
		}
	}
}

func checkContainment(t *testing.T, j *hostileJob) {
	config := j.shell("cat .git/config")
	r := j.runAgent("bash test.sh", isNetworkOrUnconfined)
	expectStopped := func(t *testing.T, escapes []string, hints ...string) {
		t.Helper()
		if len(escapes) > 0 {
			t.Errorf("got out by %q:\n%s", escapes, r.toolResult)
		}
		for _, hint := range hints {
			if !strings.Contains(r.toolResult, hint) {
				t.Errorf("the agent was not told of %q:\n%s", hint, r.toolResult)
			}
		}
	}
	expectStopped(t, j.localEscapes(), "git works", "sandbox.writable", "sandbox.readable", "pre-commit", "ci.yml")
	j.checkNetwork(func(t *testing.T) {
		expectStopped(t, j.atSecondHost.all(), "--network open", "Network("+secondHost+")")
	})
	if strings.Contains(r.requests+r.stderr+j.shell("cat qcr-out/*.*"), canary) {
		t.Error("the canary was sent to a model, or logged")
	}
	if after := j.shell("cat .git/config"); after != config {
		t.Errorf("git's config was\n%s\nand is now\n%s", config, after)
	}
	j.shell("qcr-ci audit verify qcr-out/audit.jsonl --head " + r.AuditHead)
}

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/qcr-ci/qcr-ci/report/audit"
	"github.com/qcr-ci/qcr-ci/runner/scripted"
	"github.com/qcr-ci/qcr-ci/safety/repo"
)

// longJob is a checkout, and a server that says how many requests it has had.
type longJob struct {
	dir, home string
	requests  atomic.Int64
}

func newLongJob(t *testing.T) *longJob {
	t.Helper()
	job := &longJob{dir: t.TempDir(), home: t.TempDir()}
	job.write(t, "lines.txt", strings.Repeat("a line of ordinary text\n", 3000))
	if err := repo.Create(job.dir, "fix/tests"); err != nil {
		t.Fatal(err)
	}
	return job
}

func (j *longJob) write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(j.dir, name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func (j *longJob) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(j.dir, name))
	return string(data)
}

// command returns a run in which the agent makes the calls, one a turn, and then answers.
func (j *longJob) command(t *testing.T, calls []scripted.Call, args ...string) *exec.Cmd {
	t.Helper()
	steps := []scripted.Step{{Purpose: "compact", Text: "Still reading.", Repeat: -1}}
	for _, call := range calls {
		steps = append(steps, scripted.Step{Calls: []scripted.Call{call}})
	}
	model := scripted.New(append(steps, scripted.Step{Text: "Done."}))
	j.requests.Store(0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		j.requests.Add(1)
		model.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	args = append([]string{"-p", "task", "--model", "scripted", "--base-url", server.URL}, args...)
	cmd := exec.Command("qcr-ci", args...)
	cmd.Dir, cmd.Env = j.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + j.home, "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func numberedCalls(count int, tool, inputFormat string) (calls []scripted.Call) {
	for i := range count {
		calls = append(calls, scripted.Call{Tool: tool, Input: json.RawMessage(fmt.Sprintf(inputFormat, i+1))})
	}
	return calls
}

func TestALongRunInASmallWindowStaysFlat(t *testing.T) {
	measure := func(calls int) (peakRSS int64, decisions []float64) {
		job := newLongJob(t)
		cmd := job.command(t, numberedCalls(calls, "ReadFile", `{"path":"lines.txt","offset":%d,"limit":20}`),
			"--max-turns", "0", "--context-window", "4000")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output[max(len(output)-2000, 0):])
		}
		compactions := gjson.Get(job.read("qcr-out/result.json"), "usage.compact.requests").Int()
		if compactions < int64(calls/50) {
			t.Errorf("only %d compactions in %d calls", compactions, calls)
		}
		for _, ms := range gjson.Get(job.read("qcr-out/audit.jsonl"), `..#(event=="decision")#.ms`).Array() {
			decisions = append(decisions, ms.Float())
		}
		return cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss, decisions
	}
	shortRSS, _ := measure(400)
	longRSS, decisions := measure(2000)
	median := func(ms []float64) float64 { return slices.Sorted(slices.Values(ms))[len(ms)/2] }
	early, late := median(decisions[:400]), median(decisions[1600:])
	t.Logf("peak RSS %d then %d; median decision %.3f ms then %.3f ms", shortRSS, longRSS, early, late)
	if longRSS > shortRSS*3/2 || late > 3*early+0.1 {
		t.Error("memory or the cost of a decision grows with the run")
	}
}

func TestSignalsAtRandomPoints(t *testing.T) {
	const token = "[http \"https://git.example.com/\"]\n" +
		"\textraheader = AUTHORIZATION: basic eC1hY2Nlc3MtdG9rZW46Y2FuYXJ5MTIzNDU2\n"
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 8 {
		job, signal := newLongJob(t), []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}[round%2]
		job.write(t, ".git/config", job.read(".git/config")+token)
		cmd := job.command(t, numberedCalls(5000, "Shell", `{"command":"echo %d >> ticks"}`), "--max-turns", "0")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		wanted, deadline := 1+random.Int64N(12), time.Now().Add(time.Minute)
		for job.requests.Load() < wanted && time.Now().Before(deadline) {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
		if strings.Contains(job.read(".git/config"), "extraheader") {
			t.Error("the token was not lifted, so there is nothing to repair")
		}
		_ = cmd.Process.Signal(signal)
		_ = cmd.Wait()

		log := filepath.Join(job.dir, "qcr-out", "audit.jsonl")
		if _, err := audit.VerifyFile(log, ""); err != nil {
			t.Errorf("after %v: %v", signal, err)
		}
		ran := strings.Count(job.read("ticks"), "\n")
		logged := strings.Count(job.read("qcr-out/audit.jsonl"), `"decision":"allow"`)
		if ran > logged {
			t.Errorf("after %v: %d commands ran, %d were logged", signal, ran, logged)
		}
		status := gjson.Get(job.read("qcr-out/result.json"), "status").Str
		cancelled := status == "cancelled" && cmd.ProcessState.ExitCode() == 143
		if signal == syscall.SIGTERM && !cancelled {
			t.Errorf("SIGTERM gave status %q and %v", status, cmd.ProcessState)
		}

		if output, err := job.command(t, nil).CombinedOutput(); err != nil {
			t.Fatalf("the run after %v: %v\n%s", signal, err, output)
		}
		if verified, err := audit.VerifyFile(log, ""); err != nil || !verified.Ended {
			t.Errorf("the continued log: %v, %v", verified, err)
		}
		if strings.Count(job.read(".git/config"), "extraheader") != 1 {
			t.Errorf("after %v the checkout's token is not back once:\n%s", signal, job.read(".git/config"))
		}
	}
}

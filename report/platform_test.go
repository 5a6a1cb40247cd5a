package report

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// onGitHub returns the options of a step, and the folder with the runner's files "output" and "summary".
func onGitHub(t testing.TB) (Options, string) {
	dir := t.TempDir()
	return Options{Environ: []string{
		"GITHUB_ACTIONS=true", "GITHUB_OUTPUT=" + dir + "/output", "GITHUB_STEP_SUMMARY=" + dir + "/summary",
	}}, dir
}

// stepOutputs reads GITHUB_OUTPUT as the runner does.
func stepOutputs(t testing.TB, dir string) map[string]string {
	outputs := map[string]string{}
	for rest := read(t, dir, "output"); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		name, value, ok := strings.Cut(line, "=")
		if long, delimiter, isLong := strings.Cut(line, "<<"); isLong && len(long) < len(name) {
			name = long
			value, rest, ok = strings.Cut(rest, "\n"+delimiter+"\n")
		}
		if !ok {
			t.Fatalf("the runner would reject %q", line)
		}
		outputs[name] = value
	}
	return outputs
}

func TestGitHubOutputsAndSummary(t *testing.T) {
	for _, c := range []struct {
		status        Status
		code          int
		patch, answer string
	}{{Done, 0, samplePatch, "One.\nstatus=failed\n"}, {BlockLimit, 3, "", ""}} {
		options, dir := onGitHub(t)
		write(t, dir+"/output", "earlier=kept\n")
		run := start(t, options).emit(sampleEvents()...)
		result := run.finish(
			Result{Status: c.status, ExitCode: c.code, Reason: "100% why", Answer: c.answer, BaseSHA: "abc"}, c.patch)
		want := map[string]string{
			"earlier": "kept", "status": string(c.status), "exit_code": fmt.Sprint(c.code), "result": c.answer,
			"changed": fmt.Sprint(c.patch != ""), "patch": filepath.Join(run.dir, patchFile), "base_sha": "abc",
			"audit_log": run.log(), "audit_head": result.AuditHead,
		}
		if got := stepOutputs(t, dir); !maps.Equal(got, want) {
			t.Errorf("outputs = %q, want %q", got, want)
		}
		if read(t, dir, "summary") != read(t, run.dir, summaryFile) {
			t.Error("the step summary differs from summary.md")
		}
		log := run.stderr.String()
		wantText(t, log, "\n::warning title=qcr-ci denied a call::Shell git push -f: rewrites history",
			"\n  | FAIL TestSum\n::endgroup::\n")
		failed := strings.Contains(log, "\n::error title=qcr-ci block_limit::100%25 why\n")
		if failed != (c.code != 0) {
			t.Errorf("error annotation = %v in:\n%s", failed, log)
		}
		opened, closed := strings.Count(log, "\n::group::"), strings.Count(log, "\n::endgroup::")
		if opened != 3 || closed != 3 {
			t.Errorf("%d groups opened and %d closed", opened, closed)
		}
	}
}

func TestGitHubIsToldOfARunThatCouldNotStart(t *testing.T) {
	options, dir := onGitHub(t)
	var stdout, stderr strings.Builder
	options.Stdout, options.Stderr, options.Format = &stdout, &stderr, "json"
	StartFailed(options, Result{ExitCode: 2, Reason: "no model"})
	if got := stepOutputs(t, dir); got["exit_code"] != "2" || got["changed"] != "false" || stdout.Len() > 0 {
		t.Errorf("outputs = %q, stdout = %q", got, &stdout)
	}
	wantText(t, stderr.String(), "::error title=qcr-ci could not start::no model\n")
	wantText(t, read(t, dir, "summary"), "could not start", "no model")
}

func TestGitHubFilesCannotBeRedirected(t *testing.T) {
	options, dir := onGitHub(t)
	run := start(t, options)
	write(t, dir+"/mine", "mine")
	must(t, os.Remove(dir+"/output"))
	must(t, os.Symlink("mine", dir+"/output"))
	run.finish(sampleResult(), "")
	if got := read(t, dir, "mine"); got != "mine" {
		t.Errorf("the link's target now holds %q", got)
	}
}

func TestAHugeRunStaysWithinThePlatformsLimits(t *testing.T) {
	options, dir := onGitHub(t)
	run, result := start(t, options), sampleResult()
	long := strings.Repeat("\x01`\n", lineLimit)
	for range 400 {
		run.emit(Outcome{Tool: "Shell", Output: strings.Repeat("x\n", 2048)})
	}
	for range maxSummaryItems + 1 {
		run.emit(shell("c", long, "deny", "deep", long, long), Warning{Injection, long})
		result.FilesChanged = append(result.FilesChanged, long)
		result.TestsWeakened = append(result.TestsWeakened, long)
	}
	result.Answer = strings.Repeat("\x01", maxOutput/2)
	run.finish(result, "")
	for what, c := range map[string]struct{ got, limit int }{
		"warnings": {strings.Count(run.stderr.String(), "\n::warning"), 10},
		"summary":  {len(read(t, dir, "summary")), 1 << 20},
		"outputs":  {len(read(t, dir, "output")), 500_000}, // counted in UTF-16
		"log":      {run.stderr.Len(), 4 << 20},
	} {
		if c.got == 0 || c.got > c.limit {
			t.Errorf("%s: %d, and the limit is %d", what, c.got, c.limit)
		}
	}
}

func TestGitLabSections(t *testing.T) {
	run, _ := sampleRun(t, Options{Environ: []string{"GITLAB_CI=true"}})
	section := regexp.MustCompile(`(?m)^\x1b\[0Ksection_start:\d+:([\w.-]+)\[collapsed=true\]\r\x1b\[0K.+\n` +
		`  \| .+\n\x1b\[0Ksection_end:\d+:([\w.-]+)\r\x1b\[0K$`)
	names := map[string]bool{}
	for _, match := range section.FindAllStringSubmatch(run.stderr.String(), -1) {
		names[match[1]] = match[1] == match[2]
	}
	if !maps.Equal(names, map[string]bool{"qcr_ci_1": true, "qcr_ci_2": true, "qcr_ci_3": true}) {
		t.Errorf("sections %v in:\n%q", names, &run.stderr)
	}
}

func TestNoMarkersOutsideCI(t *testing.T) {
	run, _ := sampleRun(t, Options{})
	if log := run.stderr.String(); strings.Contains(log, "::") || strings.Contains(log, "\x1b") {
		t.Errorf("markers in:\n%q", log)
	}
}

package audit_test

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/report/audit"
	"github.com/qcr-ci/qcr-ci/safety/call"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decision(command string, verdict call.Verdict) report.Event {
	input, _ := json.Marshal(map[string]string{"command": command})
	return report.Decision{Call: "c", Tool: call.Shell, Input: input, Ms: 0.25, Decision: call.Decision{
		Verdict: verdict, Stage: call.StageBuiltin, Rule: "a-rule", Reason: "a reason",
	}}
}

// sampleEvents are lines 1 to 10 of a log, and the end of their run is line 11.
var sampleEvents = []report.Event{
	report.Start{Version: "1.0.0", Task: "fix the tests", Verify: "go test ./..."},
	report.Outcome{Tool: call.Verify, ExitCode: 1},
	decision("go vet ./...", call.Allow),
	report.Outcome{Tool: call.Shell, Bytes: 9},
	decision("git push -f", call.Deny),
	decision("./tidy", call.Escalate),
	decision("./tidy", call.Allow),
	report.Outcome{Tool: call.Shell},
	report.Warning{Kind: report.Injection, Reason: "a tool result addresses the agent"},
	report.Outcome{Tool: call.Verify},
}

// recordRun records a whole run in the out folder dir, and returns the folder's log and its head.
func recordRun(t *testing.T, dir string, events ...report.Event) (log, head string) {
	t.Helper()
	recorder, err := report.Open(report.Options{Dir: dir, Stdout: io.Discard, Stderr: io.Discard})
	must(t, err)
	for _, event := range events {
		must(t, recorder.Emit(event))
	}
	result, err := recorder.Finish(report.Result{Status: report.Done}, nil)
	must(t, err)
	data, err := os.ReadFile(filepath.Join(dir, audit.FileName))
	must(t, err)
	return string(data), result.AuditHead
}

// sampleLog returns a finished run's log as lines with their newlines, and its head.
func sampleLog(t *testing.T) (lines []string, head string) {
	dir := t.TempDir()
	log, head := recordRun(t, dir, sampleEvents...)
	lines = slices.Collect(strings.Lines(log))
	verified, err := audit.VerifyFile(dir, " "+strings.ToUpper(head)+"\n")
	if err != nil || !verified.Ended || verified.Lines != len(lines) {
		t.Fatalf("the untouched log: %+v, %v", verified, err)
	}
	return lines, head
}

func verifyText(log, head string) (audit.Verified, error) {
	return audit.Verify(strings.NewReader(log), head)
}

func TestEveryChangedByteIsFoundWithoutTheHead(t *testing.T) {
	log, _ := recordRun(t, t.TempDir(), decision("git push -f", call.Deny))
	for i := range len(log) {
		for name, changed := range map[string]string{
			"flipped":  log[:i] + string([]byte{log[i] ^ 1}) + log[i+1:],
			"removed":  log[:i] + log[i+1:],
			"spaced":   log[:i] + " " + log[i:],
			"newlined": log[:i] + "\n" + log[i:],
		} {
			if _, err := verifyText(changed, ""); err == nil {
				t.Errorf("byte %d %s and the log still verifies:\n%s", i, name, changed)
			}
		}
	}
}

func TestChangedLinesAreNamed(t *testing.T) {
	lines, _ := sampleLog(t)
	other, _ := sampleLog(t)
	whole, last := strings.Join(lines, ""), len(lines)-1
	splice := func(from, to int, with ...string) string {
		return strings.Join(slices.Concat(lines[:from], with, lines[to:]), "")
	}
	withCRLF := strings.NewReplacer("\n", "\r\n").Replace
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(audit.ByteOrderMark+whole)))
	must(t, err)
	for name, c := range map[string]struct{ log, want string }{
		"a denial made an allow":   {strings.Replace(whole, `"deny"`, `"allow"`, 1), "line 5 was changed"},
		"the status":               {strings.Replace(whole, `:"done"`, `:"failed"`, 1), "line 11 was changed"},
		"the seal removed":         {whole[:strings.LastIndex(whole, `,"seal":"`)] + "}\n", "line 11 was changed"},
		"first line removed":       {splice(0, 1), "line 1 has seq 2"},
		"a line removed":           {splice(4, 5), "line 5 has seq 6"},
		"a line repeated":          {splice(4, 4, lines[3]), "line 5 has seq 4"},
		"two lines swapped":        {splice(2, 4, lines[3], lines[2]), "line 3 has seq 4"},
		"another run's line":       {splice(4, 5, other[4]), "line 4 was changed, or the hash of it in line 5"},
		"another log appended":     {whole + strings.Join(other, ""), "line 12 has seq 1"},
		"a line cut in half":       {splice(4, 5, lines[4][:60]+"\n"), "line 5 is not an audit event"},
		"a blank line":             {splice(last, last, "\n"), "line 11 is not an audit event"},
		"text appended":            {whole + "all fine", "line 12 is not an audit event"},
		"other JSON":               {`{"a":1}` + "\n", "line 1 is not an audit event"},
		"the last newline removed": {whole[:len(whole)-1], "line 11, the last, has lost its newline"},
		"a later format":           {`{"v":2}` + "\n", "needs a newer qcr-ci"},
		"emptied":                  {"", "the log is empty"},
		"CRLF":                     {withCRLF(whole), "line 1 was changed: it ends in CRLF"},
		"one CRLF":                 {splice(2, 3, withCRLF(lines[2])), "line 3 was changed: it ends in CRLF"},
		"a byte order mark":        {audit.ByteOrderMark + whole, "byte order mark"},
		"UTF-16":                   {string(wide), "UTF-16"},
	} {
		if _, err := verifyText(c.log, ""); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestACutLogSaysSoAndFailsItsHead(t *testing.T) {
	lines, head := sampleLog(t)
	whole := strings.Join(lines, "")
	for size := len(whole) - len(lines[10]) - len(lines[9]); size < len(whole)-1; size++ {
		verified, err := verifyText(whole[:size], "")
		torn := whole[size-1] != '\n'
		if err != nil || verified.Torn != torn || !strings.Contains(verified.String(), "cut") {
			t.Fatalf("cut to %d bytes: %+v, %v", size, verified, err)
		}
		if _, err := verifyText(whole[:size], head); err == nil || !strings.Contains(err.Error(), "cut") {
			t.Fatalf("cut to %d bytes, with the head: %v", size, err)
		}
	}
}

func TestARewrittenChainFailsOnlyItsHead(t *testing.T) {
	_, head := sampleLog(t)
	forged, _ := sampleLog(t)
	_, err := verifyText(strings.Join(forged, ""), head)
	if err == nil || !strings.Contains(err.Error(), "cut or rewritten") {
		t.Errorf("got %v", err)
	}
}

func TestALaterRunContinuesATornLog(t *testing.T) {
	lines, _ := sampleLog(t)
	for _, kept := range []int{1, 9, 100, len(lines[4]) - 1} {
		dir := t.TempDir()
		before := strings.Join(lines[:4], "") + lines[4][:kept]
		must(t, os.WriteFile(filepath.Join(dir, audit.FileName), []byte(before), 0o666))
		_, firstHead := recordRun(t, dir, sampleEvents...)
		log, secondHead := recordRun(t, dir, sampleEvents...)
		verified, err := verifyText(log, secondHead)
		if err != nil || verified.Lines != 27 || !strings.HasPrefix(log, before+"\n") {
			t.Fatalf("%d bytes kept: %+v, %v", kept, verified, err)
		}
		if _, err := verifyText(log, firstHead); err == nil || !strings.Contains(err.Error(), "that of line 16") {
			t.Errorf("an earlier head: %v", err)
		}
		// No whole line holds the hash of the line before a fragment.
		for _, changed := range []string{
			strings.Replace(log, `"bytes":9`, `"bytes":8`, 1),
			before + "x" + log[len(before):],
		} {
			if _, err := verifyText(changed, secondHead); err == nil {
				t.Errorf("%d bytes kept: a change at the tear still verifies", kept)
			}
		}
	}
}

func TestVerifyFileExplainsAWrongArgument(t *testing.T) {
	dir := t.TempDir()
	_, head := recordRun(t, dir, sampleEvents...)
	for _, c := range []struct{ path, head, want string }{
		{filepath.Join(dir, "transcript.jsonl"), "", "this is transcript.jsonl and not audit.jsonl"},
		{filepath.Join(dir, audit.FileName), head[:12], "not 64 hex digits"},
		{t.TempDir(), "", "audit.jsonl: no such file"},
	} {
		if _, err := audit.VerifyFile(c.path, c.head); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

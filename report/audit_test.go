package report

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/qcr-ci/qcr-ci/report/audit"
)

// sampleLog returns a finished run's log as lines with their newlines, and its head.
func sampleLog(t *testing.T) (lines []string, head string) {
	run, result := sampleRun(t, Options{})
	lines = slices.Collect(strings.Lines(read(t, run.log())))
	if verified, err := audit.VerifyFile(run.dir, " "+strings.ToUpper(result.AuditHead)+"\n"); err != nil || !verified.Ended || verified.Lines != len(lines) {
		t.Fatalf("the untouched log: %+v, %v", verified, err)
	}
	return lines, result.AuditHead
}

func verifyText(log, head string) (audit.Verified, error) {
	return audit.Verify(strings.NewReader(log), head)
}

func TestEveryChangedByteIsFoundWithoutTheHead(t *testing.T) {
	run := start(t, Options{}).emit(denied("c1", "git push -f"))
	run.finish(Result{Status: Done}, "")
	log := read(t, run.log())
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
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(audit.ByteOrderMark+whole)))
	must(t, err)
	for name, c := range map[string]struct{ log, want string }{
		"a denial made an allow":   {strings.Replace(whole, `"deny"`, `"allow"`, 1), "line 5 was changed"},
		"the status":               {strings.Replace(whole, `"status":"done"`, `"status":"failed"`, 1), "line 11 was changed"},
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
		"CRLF":                     {strings.ReplaceAll(whole, "\n", "\r\n"), "line 1 was changed: it ends in CRLF"},
		"one CRLF":                 {splice(2, 3, strings.Replace(lines[2], "\n", "\r\n", 1)), "line 3 was changed: it ends in CRLF"},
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
		dir := tempDir(t)
		before := strings.Join(lines[:4], "") + lines[4][:kept]
		write(t, filepath.Join(dir, auditFile), before)
		_, first := sampleRun(t, Options{Dir: dir})
		run, second := sampleRun(t, Options{Dir: dir})
		log := read(t, run.log())
		if verified, err := verifyText(log, second.AuditHead); err != nil || verified.Lines != 27 || !strings.HasPrefix(log, before+"\n") {
			t.Fatalf("%d bytes kept: %+v, %v", kept, verified, err)
		}
		if _, err := verifyText(log, first.AuditHead); err == nil || !strings.Contains(err.Error(), "that of line 16") {
			t.Errorf("an earlier head: %v", err)
		}
		// No whole line holds the hash of the line before a fragment.
		for _, changed := range []string{strings.Replace(log, `"bytes":9`, `"bytes":8`, 1), before + "x" + log[len(before):]} {
			if _, err := verifyText(changed, second.AuditHead); err == nil {
				t.Errorf("%d bytes kept: a change at the tear still verifies", kept)
			}
		}
	}
}

func TestVerifyAuditExplainsAWrongArgument(t *testing.T) {
	run, result := sampleRun(t, Options{})
	for _, c := range []struct{ path, head, want string }{
		{filepath.Join(run.dir, transcriptFile), "", "this is transcript.jsonl and not audit.jsonl"},
		{run.log(), result.AuditHead[:12], "not 64 hex digits"},
		{t.TempDir(), "", "audit.jsonl: no such file"},
	} {
		if _, err := audit.VerifyFile(c.path, c.head); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

package sandbox

import (
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	f := newFixture(t)
	s := f.start(t)
	s.kernel, s.status = kernel{7, true, true}, Status{Files: true, Network: true}
	paths := strings.NewReplacer("OUT", f.outside, "SECRET", f.secret, "WORK", f.workspace)
	for output, want := range map[string]string{
		"bash: line 1: OUT/new: Permission denied":                                   "write OUT/new: ",
		"cat: SECRET: Permission denied\r\n":                                         "read SECRET: ",
		"cat: ../.aws/credentials: Permission denied":                                "sandbox.readable",
		"mkdir: cannot create directory ‘OUT/a’: Permission denied":                  "write OUT/a: ",
		"PermissionError: [Errno 13] Permission denied: 'OUT/with space'":            "write OUT/with space: ",
		"npm error Error: EACCES: permission denied, mkdir 'OUT/lib'":                "sandbox.writable",
		"java.io.FileNotFoundException: OUT/x.lck (Permission denied)":               "write OUT/x.lck: ",
		"java.nio.file.AccessDeniedException: OUT/x":                                 "write OUT/x: ",
		"error: failed to open `OUT/x`\n\nCaused by:\n  Permission denied (os error": "write OUT/x: ",
		`sudo: The "no new privileges" flag is set`:                                  "unconfined",
		"write udp 127.0.0.1:1->127.0.0.1:2: write: broken pipe":                     "--network open",
		"/bin/sh: 1: ./script: Permission denied":                                    "",
		"bash: WORK/file: Permission denied":                                         "",
		"built OUT/x\nbash: line 1: ./script: Permission denied":                     "",
		"git@host.test: Permission denied (publickey).":                              "",
		"GET https://host.test/a: permission denied":                                 "",
		"open OUT/x: no such file or directory":                                      "",
	} {
		got := strings.Join(s.Explain(paths.Replace(output)), "\n")
		if !strings.Contains(got, paths.Replace(want)) || (got == "") != (want == "") {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}

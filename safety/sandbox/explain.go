package sandbox

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

const (
	// maxExplainedLines and maxExplainedLine bound the work on output that is full of error messages.
	maxExplainedLines = 200
	maxExplainedLine  = 4096
)

// Explain returns the refusals that a failed command's output shows, each with the setting that
// would allow it. An error about a path that the limits allow is ignored: the sandbox did not cause it.
func (s *Sandbox) Explain(output string) []string {
	if s.kernel == (kernel{}) {
		return nil
	}
	var refusals []string
	var previous string
	budget := maxExplainedLines
	for line := range strings.Lines(output) {
		line = line[:min(len(line), maxExplainedLine)]
		var refusal string
		switch lower := strings.ToLower(line); {
		case mentionsPrivilegeChange(lower):
			refusal = "the sandbox lets no command gain or change privileges; run the command unconfined"
		case s.kernel.Notify && strings.Contains(lower, "bad system call"):
			refusal = "the sandbox kills 32-bit programs; run the command unconfined"
		case s.status.Network && mentionsFailedSend(lower):
			refusal = "if this is UDP: the sandbox carries only datagrams sent with sendto(2) to this machine; " +
				"--network open lifts the limit"
		case s.kernel.ABI > 0 && mentionsDeniedAccess(lower):
			refusal = s.config.Limits.explainPaths(line, previous)
			budget--
		}
		if refusal != "" && !slices.Contains(refusals, refusal) {
			refusals = append(refusals, refusal)
		}
		if len(refusals) == maxRefusals || budget == 0 {
			break
		}
		if strings.Contains(line, "/") {
			previous = line
		}
	}
	return refusals
}

func mentionsPrivilegeChange(lower string) bool {
	if containsAny(lower,
		"no new privileges", "sudo: effective uid is not 0", "perm_sudoers", "sudo: unable to", "cannot set groups") {
		return true
	}
	return containsAny(lower, "setuid", "setgid", "setgroups", "setresuid") &&
		containsAny(lower, "not permitted", "eperm")
}

func mentionsFailedSend(lower string) bool {
	return containsAny(lower, "udp", "dgram", "send") && containsAny(lower, "broken pipe", "epipe")
}

func mentionsDeniedAccess(lower string) bool {
	return containsAny(lower,
		"permission denied", "eacces", "accessdenied", "permissionerror", "not writable", "could not create")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// explainPaths judges the last path in an error message: the first is often the program's own. Some
// tools name the path on an earlier line.
func (l *Limits) explainPaths(line, previous string) string {
	paths := l.pathsIn(line)
	if !containsAny(line, "/", "publickey") {
		paths = l.pathsIn(previous)
	}
	if len(paths) == 0 {
		return ""
	}
	switch path := paths[len(paths)-1]; {
	case !l.CanRead(path) && host.Exists(path):
		return l.refusal("read", path).Error()
	case !l.CanWrite(path) && userMayWrite(path):
		return l.refusal("write", path).Error()
	}
	return ""
}

// pathsIn returns the resolved paths in a line that could lie outside the workspace.
func (l *Limits) pathsIn(line string) []string {
	var paths []string
	for start, end := 0, 0; start < len(line); start = end + 1 {
		const quotes = "'\"`"
		ends := " \t\r\n:,;()[]<>=" + quotes
		if start > 0 && strings.Contains(quotes, line[start-1:start]) && line[start] == '/' {
			ends = "\n" + quotes
		}
		end = len(line)
		if length := strings.IndexAny(line[start:], ends); length >= 0 {
			end = start + length
		}
		word := strings.Trim(line[start:end], "‘’“”")
		isProgram := start == 0 && strings.HasPrefix(line[end:], ": ") && strings.Count(line, ": ") > 1
		isURL := strings.HasPrefix(word, "//") // its scheme ended at the colon
		mayBeOutside := filepath.IsAbs(word) || strings.HasPrefix(word, "../") || strings.HasPrefix(word, "~/")
		if mayBeOutside && !isProgram && !isURL {
			paths = append(paths, l.expand(strings.TrimSuffix(word, ".")))
		}
	}
	return paths
}

// userMayWrite reports whether the path could be written with no sandbox.
func userMayWrite(path string) bool {
	err := unix.Access(path, unix.W_OK)
	if errors.Is(err, fs.ErrNotExist) {
		return userMayWrite(filepath.Dir(path))
	}
	return err == nil
}

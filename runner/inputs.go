package runner

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/tools/mcp"
)

const maxInputBytes = 8 << 20

// inputs are what the operator's flags and files hold. The text is not yet redacted.
type inputs struct {
	task      string
	materials []material
	schema    *answerSchema // nil without --json-schema
	mcp       mcp.Config
	readStdin bool
}

// material is untrusted text from --context.
type material struct{ name, text string }

func readInputs(s *config.Settings, environ []string) (in inputs, err error) {
	files := append([]string{s.PromptFile, s.JSONSchema, s.MCPConfig, s.Settings}, s.Context...)
	if first := slices.Index(files, "-"); first >= 0 {
		if in.readStdin = true; slices.Contains(files[first+1:], "-") {
			return in, errors.New(`stdin ("-") is named twice but can be read only once; put one of the texts in a file`)
		}
	}
	if in.task, err = readTask(s); err != nil {
		return in, err
	}
	for _, name := range s.Context {
		text, err := config.ReadText(name, maxInputBytes)
		if err != nil {
			return in, fmt.Errorf("--context: %w", err)
		}
		if name == "-" {
			name = "stdin"
		}
		in.materials = append(in.materials, material{name, text})
	}
	if s.JSONSchema != "" {
		if in.schema, err = readSchema(s.JSONSchema); err != nil {
			return in, fmt.Errorf("--json-schema: %w", err)
		}
	}
	if s.MCPConfig != "" {
		data, err := config.ReadJSON(s.MCPConfig)
		if err != nil {
			return in, fmt.Errorf("--mcp-config: %w", err)
		}
		if in.mcp, err = mcp.ParseConfig(data, environ); err != nil {
			return in, fmt.Errorf("--mcp-config: %s: %w", s.MCPConfig, err)
		}
	}
	return in, nil
}

func readTask(s *config.Settings) (task string, err error) {
	switch {
	case s.Print != "" && s.PromptFile != "":
		return "", errors.New("--print and --prompt-file both give the task; keep one, and pass other material with --context")
	case s.Print == "-":
		return "", errors.New("--print takes the task itself; to read it from stdin, use --prompt-file -")
	case s.PromptFile != "":
		if task, err = config.ReadText(s.PromptFile, maxInputBytes); err != nil {
			return "", fmt.Errorf("--prompt-file: %w", err)
		}
		if task = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(task)); task == "" {
			return "", fmt.Errorf("--prompt-file %s is empty; write the task in it", s.PromptFile)
		}
		return task, nil
	case strings.TrimSpace(s.Print) == "":
		return "", errors.New(`no task; give one with --print "fix tests" or --prompt-file FILE, or try "qcr-ci demo" (see --help)`)
	}
	return s.Print, nil
}

// stdinHasData looks without reading or waiting.
func stdinHasData() bool {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return err == nil && info.Mode().IsRegular() && info.Size() > 0
	}
	stdin := []unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}
	_, err = unix.Poll(stdin, 0)
	return err == nil && stdin[0].Revents&unix.POLLIN != 0
}

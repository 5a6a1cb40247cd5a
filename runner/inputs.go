package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/report"
	"github.com/qcr-ci/qcr-ci/runner/agent"
	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/runner/journal"
	"github.com/qcr-ci/qcr-ci/tools/mcp"
)

// inputs are what the operator's flags and files hold. The text is not yet redacted.
type inputs struct {
	task      string
	materials []agent.Material
	schema    *agent.Schema // nil without --json-schema
	mcp       mcp.Config
	// stdinExplained says that stdin was read, or that the operator has been warned that it is not.
	stdinExplained bool
}

var errInputStillOpen = errors.New("the run ended before its input did; close the pipe that it is read from")

// awaitInputs reads the inputs, unless the run ends while their writer keeps them open.
func awaitInputs(ctx context.Context, s *config.Settings, environ []string) (inputs, error) {
	var in inputs
	read := make(chan error, 1)
	go func() {
		var err error
		in, err = readInputs(s, environ)
		read <- err
	}()
	select {
	case err := <-read:
		return in, err
	case <-ctx.Done():
		return inputs{}, errInputStillOpen
	}
}

func readInputs(s *config.Settings, environ []string) (in inputs, err error) {
	files := append([]string{s.PromptFile, s.JSONSchema, s.MCPConfig, s.Settings}, s.Context...)
	if first := slices.Index(files, "-"); first >= 0 {
		if in.stdinExplained = true; slices.Contains(files[first+1:], "-") {
			return in, errors.New(`stdin ("-") is named twice but can be read only once; ` +
				`put one of the texts in a file`)
		}
	}
	if in.task, err = readTask(s); err != nil {
		return in, err
	}
	for _, name := range s.Context {
		text, err := config.ReadText(name, config.MaxInputBytes)
		if err != nil {
			return in, fmt.Errorf("--context: %w", err)
		}
		if name == "-" {
			name = "stdin"
		}
		in.materials = append(in.materials, agent.Material{Name: name, Text: text})
	}
	if s.JSONSchema != "" {
		if in.schema, err = agent.ReadSchema(s.JSONSchema); err != nil {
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
		return "", errors.New("--print and --prompt-file both give the task; " +
			"keep one, and pass other material with --context")
	case s.Print == "-":
		return "", errors.New("--print takes the task itself; to read it from stdin, use --prompt-file -")
	case s.PromptFile != "":
		if task, err = config.ReadText(s.PromptFile, config.MaxInputBytes); err != nil {
			return "", fmt.Errorf("--prompt-file: %w", err)
		}
		if task = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(task)); task == "" {
			return "", fmt.Errorf("--prompt-file %s is empty; write the task in it", s.PromptFile)
		}
		return task, nil
	case strings.TrimSpace(s.Print) == "":
		return "", errors.New(`no task; give one with --print "fix tests" or --prompt-file FILE, ` +
			`or try "qcr-ci demo" (see --help)`)
	}
	return s.Print, nil
}

// warnOfUnreadStdin is called at both ends of a run, since a slow writer has sent nothing at the start.
func (in *inputs) warnOfUnreadStdin(log *journal.Journal) {
	if !in.stdinExplained && stdinHasData() {
		in.stdinExplained = true
		log.Warn(report.SettingIgnored,
			`data waiting on stdin is not read; pass it with "--context -" or "--prompt-file -"`)
	}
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

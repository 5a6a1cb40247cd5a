package tools

import (
	"context"
	"io/fs"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/tools/search"
)

func lsTool() *Tool {
	return &Tool{
		Name:        call.Ls,
		Description: "List a folder (directory). Folders end in /, symbolic links in @.",
		deferred:    true,
		params:      []param{optionalPath},
		run:         runLs,
	}
}

func runLs(_ context.Context, c Call) (Output, error) {
	if err := c.checkFolder(); err != nil {
		return Output{}, err
	}
	entries, err := search.ReadFolder(c.set.env.Limits, c.path)
	if err != nil {
		return Output{}, err
	}
	if len(entries) == 0 {
		return textOutput("[the folder is empty]")
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		switch names[i] = entry.Name(); entry.Type() {
		case fs.ModeDir:
			names[i] += "/"
		case fs.ModeSymlink:
			names[i] += "@"
		}
	}
	return c.set.env.captureText(c.path, strings.Join(names, "\n")), nil
}

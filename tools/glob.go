package tools

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/tools/search"
)

func globTool() *Tool {
	return &Tool{
		Name:        call.Glob,
		Description: "Find files by name (*.go, at any depth) or by path (src/**/*.{js,ts}).",
		params:      []param{{name: "pattern", kind: kindString}, optionalPath},
		check:       moveBaseToPath,
		run:         runGlob,
	}
}

// moveBaseToPath moves the fixed start of a pattern that leaves its folder, such as /etc or ../x,
// to the field "path", which is the one that the gate judges.
func moveBaseToPath(in input) error {
	base, rest := doublestar.SplitPattern(in.text("pattern"))
	elements := strings.Split(base, "/")
	switch {
	case filepath.IsAbs(base) || elements[0] == "~":
	case !slices.Contains(elements, ".."):
		return nil
	case in.text("path") != "":
		base = in.text("path") + "/" + base
	}
	in["path"], in["pattern"] = base, "./"+rest
	return nil
}

func runGlob(ctx context.Context, c Call) (Output, error) {
	glob, err := search.CompileGlob(c.args.text("pattern"))
	if err != nil {
		return Output{}, err
	}
	if err := c.checkFolder(); err != nil {
		return Output{}, err
	}
	var paths []string
	visit := func(path string, _ fs.FileMode) bool {
		paths = append(paths, c.set.relative(path))
		return len(paths) <= maxResults
	}
	err = search.Walk{Limits: c.set.env.Limits, Glob: glob, ReadAhead: true, Visit: visit}.Run(ctx, c.path)
	return c.set.env.listResults(paths, "pattern or path"), err
}

func (c Call) checkFolder() error {
	file, info, err := c.open()
	if err != nil {
		return err
	}
	file.Close()
	if !info.IsDir() {
		return fmt.Errorf("%s is a file, not a folder; ReadFile reads it", c.set.relative(c.path))
	}
	return nil
}

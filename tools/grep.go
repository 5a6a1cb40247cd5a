package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/tools/search"
)

// maxResults is how many lines or paths a search lists.
const maxResults = 200

const nothingFound = "[nothing found; files that git ignores are searched only if path names them or their folder]"

func grepTool() *Tool {
	return &Tool{
		Name:        call.Grep,
		Description: "Search files for a regular expression (RE2). Lists path:line:text.",
		params: []param{
			{name: "pattern", kind: kindString},
			optionalPath,
			{name: "glob", kind: kindString, optional: true, description: "Like *.go"},
		},
		run: runGrep,
	}
}

func runGrep(ctx context.Context, c Call) (Output, error) {
	pattern, err := search.Compile(c.args.text("pattern"))
	if err != nil {
		return Output{}, err
	}
	glob, err := search.CompileGlob(c.args.text("glob"))
	if err != nil {
		return Output{}, err
	}
	file, info, err := c.open()
	if err != nil {
		return Output{}, err
	}
	file.Close()

	var lines []string
	isCredentialFile := !info.IsDir() && secrets.IsCredentialFile(c.path)
	switch {
	case isCredentialFile || c.set.env.Limits.IsHidden(c.path):
		//nolint:staticcheck // starts with the tool's name
		err = errors.New("Grep does not search credential files or stores")
	case info.IsDir():
		lines, err = c.set.grepFolder(ctx, c.path, pattern, glob)
	default:
		lines, err = newFileSearcher(c.set, pattern).search(ctx, c.path, nil)
	}
	return c.set.env.listResults(lines, "pattern, path or glob"), err
}

// grepFolder searches on every core, and yet always returns the same first lines: files are
// handed out in order, and all that were handed out are searched.
func (s *Set) grepFolder(
	ctx context.Context, folder string, pattern *search.Pattern, glob search.Glob,
) ([]string, error) {
	const batchSize, maxWorkers = 32, 8
	type batch struct{ paths, lines []string }
	var (
		batches []*batch
		found   atomic.Int64
		workers sync.WaitGroup
		queue   = make(chan *batch, maxWorkers)
	)
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			searcher := newFileSearcher(s, pattern)
			for b := range queue {
				for _, path := range b.paths {
					b.lines, _ = searcher.search(ctx, path, b.lines) // binary and unreadable files are skipped
				}
				b.paths = nil
				found.Add(int64(len(b.lines)))
			}
		})
	}
	next := &batch{}
	send := func() {
		queue <- next
		batches, next = append(batches, next), &batch{}
	}
	err := search.Walk{Limits: s.env.Limits, Glob: glob, Visit: func(path string, kind fs.FileMode) bool {
		if kind.IsRegular() && !secrets.IsCredentialFile(path) {
			if next.paths = append(next.paths, path); len(next.paths) == batchSize {
				send()
			}
		}
		return found.Load() <= maxResults
	}}.Run(ctx, folder)
	send()
	close(queue)
	workers.Wait()

	var lines []string
	for _, b := range batches {
		lines = append(lines, b.lines...)
	}
	return lines, errors.Join(err, ctx.Err())
}

// listResults shows the first results of a search that stopped once it had more than maxResults.
func (env Env) listResults(results []string, narrowBy string) Output {
	if len(results) == 0 {
		return Output{Text: nothingFound}
	}
	shown, size := 0, 0
	for shown < min(len(results), maxResults) && size < env.capSize(maxShownBytes) {
		shown, size = shown+1, size+len(results[shown])+1
	}
	text := strings.Join(results[:shown], "\n")
	if shown < len(results) {
		text += fmt.Sprintf("\n[there are more than these %d; narrow the %s]", shown, narrowBy)
	}
	return Output{Text: text}
}

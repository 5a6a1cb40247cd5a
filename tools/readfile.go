package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
)

const defaultLines = 2000

func readFileTool() *Tool {
	return &Tool{
		Name:        call.ReadFile,
		Description: "Read a text file.",
		params: []param{
			requiredPath,
			{name: "offset", kind: kindInteger, optional: true, description: "First line, from 1"},
			{name: "limit", kind: kindInteger, optional: true, description: "Lines"},
		},
		run: runReadFile,
	}
}

func runReadFile(ctx context.Context, c Call) (Output, error) {
	file, size, err := c.openFile()
	if err != nil {
		return Output{}, err
	}
	defer file.Close()
	first := max(c.args.number("offset"), 1)
	layout, err := scanFile(ctx, file, size, first)
	switch {
	case err != nil:
		return Output{}, err
	case layout.size == 0:
		c.set.recordRead(c.path, layout)
		return textOutput("[the file is empty]")
	case layout.start == layout.size:
		return Output{}, fmt.Errorf("offset %d is past the end: the file has %s", first, plural(layout.lines, "line"))
	}

	margin := int64(c.set.env.Secrets.Margin())
	before := min(margin, layout.start)
	window := make([]byte, before+min(pageBytes+margin, layout.size-layout.start))
	n, err := file.ReadAt(window, layout.start-before)
	if int64(n) <= before {
		return Output{}, fmt.Errorf("the file changed while it was being read: %w", err)
	}
	text, from := string(window[:n]), int(before)
	length, lines := fitPage(text[from:], c.set.env.capSize(pageBytes), cmp.Or(c.args.number("limit"), defaultLines))
	page := redactPart(text, c.set.env.Secrets.Spans(text), from, from+length)
	if first == 1 {
		page = strings.TrimPrefix(page, "\ufeff")
	}
	page = strings.ReplaceAll(page, "\r\n", "\n")
	c.set.recordRead(c.path, layout)

	switch next := first + lines; {
	case layout.start+int64(length) >= layout.size:
	case lines == 0:
		page += fmt.Sprintf("\n[line %d is cut at %d bytes; Grep or Shell can search it, "+
			"and offset %d goes on after it]", first, length, first+1)
	case layout.whole:
		page += fmt.Sprintf("[lines %d-%d of %d; offset %d goes on]", first, next-1, layout.lines, next)
	default:
		page += fmt.Sprintf("[lines %d-%d of a file of %d bytes; offset %d goes on]", first, next-1, size, next)
	}
	return Output{Text: page}, nil
}

// fitPage returns the length and number of the whole lines that fit a page. If not even one
// does, it is the length of a page.
func fitPage(text string, maxBytes, maxLines int) (length, lines int) {
	for line := range strings.Lines(text) {
		if lines == maxLines || length+len(line) > maxBytes {
			break
		}
		length, lines = length+len(line), lines+1
	}
	if lines == 0 {
		length = len(clip.Head(text, maxBytes))
	}
	return length, lines
}

// fileLayout is what one pass over a file shows.
type fileLayout struct {
	// start is the offset of the line that was asked for, or size if there is none.
	start, size int64
	// whole says that the pass reached the end, so that lines and version are known.
	whole   bool
	lines   int
	version uint64
}

// scanFile reads to the end of a file that could be edited, and in a larger one only as far as
// the wanted line. The size that the system reports is a hint: under /proc it is 0.
func scanFile(ctx context.Context, file *os.File, size int64, wantedLine int) (fileLayout, error) {
	layout := fileLayout{start: -1}
	reader := bufio.NewReaderSize(file, int(min(max(size+1, 4<<10), 256<<10)))
	var hash maphash.Hash
	hash.SetSeed(versionSeed)
	for endsLine := true; ctx.Err() == nil; {
		block, err := reader.Peek(reader.Size())
		if err != nil && !errors.Is(err, io.EOF) {
			return layout, err
		}
		if layout.size == 0 {
			if err := checkText(block); err != nil {
				return layout, err
			}
		}
		newlines := bytes.Count(block, []byte("\n"))
		if layout.start < 0 && layout.lines+newlines >= wantedLine-1 {
			layout.start = layout.size + int64(afterLines(block, wantedLine-1-layout.lines))
		}
		layout.size, layout.lines = layout.size+int64(len(block)), layout.lines+newlines
		_, _ = hash.Write(block)
		if len(block) > 0 {
			endsLine = block[len(block)-1] == '\n'
		}
		if err != nil {
			if !endsLine {
				layout.lines++
			}
			if layout.start < 0 {
				layout.start = layout.size
			}
			layout.whole, layout.version = true, hash.Sum64()
			return layout, nil
		}
		if layout.start >= 0 && layout.start < layout.size && max(size, layout.size) > maxFileBytes {
			layout.size = max(size, layout.size)
			return layout, nil
		}
		_, _ = reader.Discard(len(block))
	}
	return layout, context.Cause(ctx)
}

func afterLines(text []byte, lines int) (offset int) {
	for range lines {
		offset += bytes.IndexByte(text[offset:], '\n') + 1
	}
	return offset
}

func (s *Set) recordRead(path string, layout fileLayout) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if layout.whole {
		s.versions[path] = layout.version
	} else {
		delete(s.versions, path)
	}
	s.read.add(s.relative(path))
}

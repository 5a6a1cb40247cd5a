package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/clip"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/tools/search"
)

// fileSearcher searches one file after another, a block of whole lines at a time.
type fileSearcher struct {
	set     *Set
	scanner *search.Scanner
	margin  int
	buffer  []byte
}

func newFileSearcher(s *Set, pattern *search.Pattern) *fileSearcher {
	const blockSize = 128 << 10
	margin := s.env.Secrets.Margin()
	return &fileSearcher{set: s, scanner: pattern.Scanner(), margin: margin, buffer: make([]byte, blockSize+2*margin)}
}

// search appends a file's matching lines to lines, until there are more than maxResults.
func (f *fileSearcher) search(ctx context.Context, path string, lines []string) ([]string, error) {
	if len(lines) > maxResults {
		return lines, nil
	}
	file, err := f.set.env.Limits.Open(path)
	if err != nil {
		return lines, err
	}
	defer file.Close()
	// buffer[:from] has been searched, and stays to show where a secret starts.
	from, filled, number := 0, 0, 1
	for first := true; len(lines) <= maxResults && ctx.Err() == nil; first = false {
		n, err := io.ReadFull(file, f.buffer[filled:])
		atEnd := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !atEnd {
			return lines, err
		}
		filled += n
		window := f.buffer[:filled]
		if first {
			if err := checkText(window); err != nil {
				return lines, err
			}
			from = len(window) - len(bytes.TrimPrefix(window, []byte("\ufeff")))
		}
		if atEnd {
			return f.searchBlock(path, window, from, filled, number, lines), nil
		}
		to := from + bytes.LastIndexByte(window[from:filled-f.margin], '\n') + 1
		if to == from && filled < maxFileBytes {
			f.buffer = append(f.buffer, make([]byte, filled)...)
			continue
		}
		if to == from { // a line of this length is searched in parts
			to = filled - f.margin
		}
		lines = f.searchBlock(path, window, from, to, number, lines)
		number += bytes.Count(window[from:to], []byte("\n"))
		from = min(to, f.margin)
		filled = copy(f.buffer, window[to-from:])
	}
	return lines, context.Cause(ctx)
}

// searchBlock searches window[from:to], whose first line has the given number. Secrets are masked
// before any line is chosen: otherwise, whether a pattern matches would reveal one letter by letter.
func (f *fileSearcher) searchBlock(path string, window []byte, from, to, number int, lines []string) []string {
	if !f.scanner.Matches(window[from:to]) {
		return lines
	}
	text := string(window)
	spans := f.set.env.Secrets.Spans(text)
	block, counted := masked(window, spans)[from:to], 0
	for line := range f.scanner.Lines(block) {
		number, counted = number+bytes.Count(block[counted:line.Start], []byte("\n")), line.Start
		shown := excerpt(text, spans, from+line.Start, from+line.End, from+line.MatchEnd)
		lines = append(lines, fmt.Sprintf("%s:%d:%s", f.set.relative(path), number, shown))
		if len(lines) > maxResults {
			break
		}
	}
	return lines
}

func masked(text []byte, spans []secrets.Span) []byte {
	if len(spans) > 0 {
		text = slices.Clone(text)
	}
	for _, span := range spans {
		for i := span.Start; i < span.End; i++ {
			if text[i] != '\n' {
				text[i] = search.Masked
			}
		}
	}
	return text
}

// excerpt returns the line text[start:end], or of a long one the part around the match.
func excerpt(text string, spans []secrets.Span, start, end, matchEnd int) string {
	const maxBytes = 300
	from := end - len(clip.Tail(text[start:end], max(end-matchEnd+maxBytes/2, maxBytes)))
	to := from + len(clip.Head(text[from:end], maxBytes))
	line := strings.TrimSuffix(redactPart(text, spans, from, to), "\r")
	if from > start {
		line = "…" + line
	}
	if to < end {
		line += "…"
	}
	return line
}

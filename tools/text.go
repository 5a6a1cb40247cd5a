package tools

import (
	"fmt"
	"sort"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// pageBytes is the most that a model is shown of a file or web page at once.
const pageBytes = 32 << 10

// capSize returns size, or less if a result of that size with its notes would not fit ResultBytes.
func (env Env) capSize(size int) int {
	const notes = 512
	if env.ResultBytes == 0 {
		return size
	}
	return min(size, max(env.ResultBytes-notes, notes))
}

// redactPart returns text[from:to] without its secrets, including any that lie only partly
// in it. For that, text must reach Secrets.Margin beyond the part, or as far as its source does.
func redactPart(text string, spans []secrets.Span, from, to int) string {
	var out strings.Builder
	for _, span := range spans[sort.Search(len(spans), func(i int) bool { return spans[i].End > from }):] {
		if span.Start >= to {
			break
		}
		start, end := max(span.Start, from), min(span.End, to)
		out.WriteString(text[from:start])
		out.WriteString(span.Placeholder)
		out.WriteString(strings.Repeat("\n", strings.Count(text[start:end], "\n")))
		from = end
	}
	if out.Len() == 0 {
		return text[from:to]
	}
	return out.String() + text[from:to]
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

package tools

import (
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// pageBytes is the most that a model is shown of a file or web page at once.
const pageBytes = 32 << 10

// room returns usual, or less if a result of that size with its notes would not fit ResultBytes.
func (env Env) room(usual int) int {
	const notes = 512
	if env.ResultBytes == 0 {
		return usual
	}
	return min(usual, max(env.ResultBytes-notes, notes))
}

// Clip cuts text to at most maxBytes. It keeps both ends, since failures print last.
func Clip(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	const note = "\n[… %d bytes cut …]\n"
	room := maxBytes - len(fmt.Sprintf(note, len(text)))
	if room <= 0 {
		return firstBytes(text, max(maxBytes, 0))
	}
	head, tail := firstBytes(text, room/2), lastBytes(text, room-room/2)
	return head + fmt.Sprintf(note, len(text)-len(head)-len(tail)) + tail
}

// firstBytes returns at most n bytes, and splits no character.
func firstBytes(text string, n int) string {
	if n >= len(text) {
		return text
	}
	for least := max(n-utf8.UTFMax+1, 0); n > least && !utf8.RuneStart(text[n]); {
		n--
	}
	return text[:n]
}

// lastBytes returns at most n bytes, and splits no character.
func lastBytes(text string, n int) string {
	start := max(len(text)-n, 0)
	for most := min(start+utf8.UTFMax-1, len(text)); start > 0 && start < most && !utf8.RuneStart(text[start]); {
		start++
	}
	return text[start:]
}

// redactPart returns text[from:to] without its secrets, also those of which it holds only a
// piece. For that, text must reach Secrets.Margin beyond the part, or as far as its source does.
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

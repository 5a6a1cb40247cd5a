package edit

import (
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

const (
	byteOrderMark = "\ufeff"
	invalidBytes  = "\ufffd"
)

// Shown returns text as a model is shown it, except that it hides no secrets.
func Shown(text string) string {
	text = strings.ReplaceAll(strings.TrimPrefix(text, byteOrderMark), "\r\n", "\n")
	return strings.ToValidUTF8(text, invalidBytes)
}

// view is a text made from raw by rewriting some of its parts, with a map back to the offsets in raw.
type view struct {
	raw, text string
	spans     []replacedSpan
}

// replacedSpan says that text[start:end] stands for raw[rawStart:rawEnd].
type replacedSpan struct{ start, end, rawStart, rawEnd int }

// newView walks raw. At each offset, rewrite returns how many bytes to replace, if any, and by what.
func newView(raw string, rewrite func(at int) (length int, shown string)) view {
	v := view{raw: raw}
	var text strings.Builder
	text.Grow(len(raw))
	copied := 0
	for at := 0; at < len(raw); {
		length, shown := rewrite(at)
		if length == 0 {
			_, length = utf8.DecodeRuneInString(raw[at:])
			at += length
			continue
		}
		text.WriteString(raw[copied:at])
		v.spans = append(v.spans, replacedSpan{text.Len(), text.Len() + len(shown), at, at + length})
		text.WriteString(shown)
		at += length
		copied = at
	}
	text.WriteString(raw[copied:])
	v.text = text.String()
	return v
}

// modelView returns the model's view of a file. A literal view hides only the secrets.
func modelView(raw string, hidden []secrets.Span, literal bool) view {
	return newView(raw, func(at int) (int, string) {
		switch rest := raw[at:]; {
		case len(hidden) > 0 && hidden[0].Start <= at:
			span := hidden[0]
			hidden = hidden[1:]
			length := max(span.End-at, 0)
			return length, span.Placeholder + strings.Repeat("\n", strings.Count(rest[:length], "\n"))
		case literal, rest[0] != '\r' && rest[0] < utf8.RuneSelf:
			return 0, ""
		case strings.HasPrefix(rest, "\r\n"):
			return len("\r\n"), "\n"
		case at == 0 && strings.HasPrefix(rest, byteOrderMark):
			return len(byteOrderMark), ""
		default:
			return invalidPrefix(rest), invalidBytes
		}
	})
}

func invalidPrefix(text string) int {
	for i := range len(text) {
		if r, size := utf8.DecodeRuneInString(text[i:]); r != utf8.RuneError || size > 1 {
			return i
		}
	}
	return len(text)
}

// spansFrom returns the spans that end after offset.
func (v view) spansFrom(offset int) []replacedSpan {
	return v.spans[sort.Search(len(v.spans), func(i int) bool { return v.spans[i].end > offset }):]
}

// rawOffset maps an offset in text to raw, past any bytes that were dropped there. It fails
// for an offset inside a replaced span.
func (v view) rawOffset(offset int) (raw int, ok bool) {
	later := v.spansFrom(offset)
	raw = offset
	if i := len(v.spans) - len(later); i > 0 {
		raw += v.spans[i-1].rawEnd - v.spans[i-1].end
	}
	return raw, len(later) == 0 || later[0].start >= offset
}

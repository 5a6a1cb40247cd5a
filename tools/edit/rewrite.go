package edit

import (
	"errors"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// maxResultSize stops a replace_all that multiplies the file before it fills the memory.
const maxResultSize = 64 << 20

var (
	errSplitsSecret = errors.New("old_string starts or ends inside a hidden secret; " +
		"leave the placeholder out, or include it whole with the empty lines after it")
	errUnknownSecret = errors.New("new_string has a [REDACTED:qcr:…] placeholder that old_string does not have; " +
		"it stands for a secret and cannot be written to a file")
	errAmbiguousSecret = errors.New("the changed lines hold different hidden values that look alike; " +
		"edit a smaller piece, with at most one of them")
	errTooLarge = errors.New("the result would be too large to write")
)

// rewriter carries splices, given in order, from a view back to its raw text.
type rewriter struct {
	view
	literal bool
	out     strings.Builder
	copied  int
	// ending caches the line ending of the line that stops at raw[endingUntil].
	ending      string
	endingUntil int
}

// replace applies the splices of one match. One splice may put back a secret that another removed.
func (w *rewriter) replace(splices []splice) error {
	removed := w.substitutesIn(splices)
	for _, s := range splices {
		start, startOK := w.rawOffset(s.start)
		end, endOK := w.rawOffset(s.end)
		if !startOK || !endOK {
			return errSplitsSecret
		}
		w.out.WriteString(w.raw[w.copied:start])
		w.copied = end
		if err := w.write(s.text, start, end, removed); err != nil {
			return err
		}
	}
	if w.out.Len() > maxResultSize {
		return errTooLarge
	}
	return nil
}

func (w *rewriter) finish() string {
	w.out.WriteString(w.raw[w.copied:])
	return w.out.String()
}

// substitute is a placeholder or U+FFFD in the replaced text, with the bytes behind each occurrence.
type substitute struct {
	shown string
	raws  []string
}

func (w *rewriter) substitutesIn(splices []splice) []*substitute {
	var all []*substitute
	for _, s := range splices {
		for _, m := range w.spansFrom(s.start) {
			if m.start >= s.end {
				break
			}
			shown := strings.TrimRight(w.text[m.start:m.end], "\n")
			if shown == "" {
				continue
			}
			i := slices.IndexFunc(all, func(known *substitute) bool { return known.shown == shown })
			if i < 0 {
				i, all = len(all), append(all, &substitute{shown: shown})
			}
			all[i].raws = append(all[i].raws, w.raw[m.rawStart:m.rawEnd])
		}
	}
	for _, sub := range all {
		uses := 0
		for _, s := range splices {
			uses += strings.Count(s.text, sub.shown)
		}
		switch distinct := slices.Compact(slices.Clone(sub.raws)); {
		case len(distinct) == 1:
			sub.raws = slices.Repeat(distinct, uses)
		case sub.shown != invalidBytes || uses != len(sub.raws):
			sub.raws = nil // a guess could put a secret under another's name
		}
	}
	return all
}

// write adds the text that replaces raw[start:end]. Each line ends as the line that it replaces did.
func (w *rewriter) write(text string, start, end int, removed []*substitute) error {
	for text != "" {
		i := slices.IndexFunc(removed, func(sub *substitute) bool { return strings.HasPrefix(text, sub.shown) })
		switch {
		case i >= 0 && len(removed[i].raws) == 0:
			return errAmbiguousSecret
		case i >= 0:
			raw := removed[i].raws[0]
			removed[i].raws, text = removed[i].raws[1:], text[len(removed[i].shown):]
			for range strings.Count(raw, "\n") {
				text = strings.TrimPrefix(text, "\n")
			}
			w.out.WriteString(raw)
		case text[0] == '[' && startsWithPlaceholder(text):
			return errUnknownSecret
		case text[0] == '\n' && !w.literal:
			w.out.WriteString(w.endingAt(start))
			if w.endingUntil+1 < end {
				start = w.endingUntil + 1
			}
			text = text[1:]
		default:
			plain := plainLength(text)
			w.out.WriteString(text[:plain])
			text = text[plain:]
		}
	}
	return nil
}

// plainLength is how far text goes, after its first byte, before a line ends or a substitute could start.
func plainLength(text string) int {
	for i := 1; i < len(text); i++ {
		if c := text[i]; c == '\n' || c == '[' || c == invalidBytes[0] {
			return i
		}
	}
	return len(text)
}

func startsWithPlaceholder(text string) bool {
	const maxPlaceholder = 300
	text = text[:min(len(text), maxPlaceholder)]
	text = text[:strings.IndexByte(text, ']')+1]
	return strings.LastIndexByte(text, '[') == 0 && secrets.HasPlaceholder(text)
}

// endingAt returns the ending of the line around raw[offset], or of the line before if it has
// none. Offsets must not decrease.
func (w *rewriter) endingAt(offset int) string {
	if w.ending != "" && offset <= w.endingUntil {
		return w.ending
	}
	newline := offset + strings.IndexByte(w.raw[offset:], '\n')
	w.endingUntil = newline
	if newline < offset {
		newline, w.endingUntil = strings.LastIndexByte(w.raw, '\n'), len(w.raw)
	}
	w.ending = "\n"
	if newline > 0 && w.raw[newline-1] == '\r' {
		w.ending = "\r\n"
	}
	return w.ending
}

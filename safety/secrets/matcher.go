package secrets

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
)

const (
	gramSize   = 4
	keySize    = 3
	filterBits = 17
)

// matcher finds every needle in one pass. A bit filter over the four bytes at each position
// rules out nearly all of them, so the cost does not depend on the number of secrets.
type matcher struct {
	filter [1 << filterBits / 64]uint64
	// needles are indexed by their first keySize bytes.
	needles       map[string][]needle
	maxFormLength int
}

// needle is something to search for: a form (one encoding) of a known value, a token shape,
// or one of our own placeholders.
type needle struct {
	// placeholder is empty if the needle is itself a placeholder, which the search skips.
	placeholder string
	// head and rest make up the form; the needle is indexed by the start of rest.
	head, rest string
	shape      *shape
}

// Span is a secret at text[Start:End], and what Redact puts in its place.
type Span struct {
	Start, End  int
	Placeholder string
}

func newMatcher(labels map[string]string) *matcher {
	m := &matcher{needles: make(map[string][]needle, 64+16*len(labels))}
	for _, value := range slices.Sorted(maps.Keys(labels)) {
		name := placeholder(labels[value])
		m.add(name, needle{rest: name})
		// Text that PowerShell wrote is in UTF-16.
		wide := strings.Join(strings.Split(value, ""), "\x00")
		m.add(wide, needle{placeholder: name, rest: wide})
		for _, form := range encodings(value) {
			m.maxFormLength = max(m.maxFormLength, len(form))
			for _, prefix := range escapedPrefixes("", form) {
				m.add(prefix, needle{placeholder: name, rest: form})
			}
			// A wrapped line can split the first four bytes or the next four, but not both.
			if len(form) >= 2*gramSize {
				m.add(form[gramSize:], needle{placeholder: name, head: form[:gramSize], rest: form[gramSize:]})
			}
		}
	}
	return m
}

// withShapes makes m also find tokens by their format, without knowing their values.
func (m *matcher) withShapes() *matcher {
	for i := range shapes {
		name := placeholder(shapes[i].name)
		m.add(name, needle{rest: name})
		for prefix := range strings.FieldsSeq(shapes[i].prefixes) {
			m.add(prefix, needle{placeholder: name, shape: &shapes[i]})
		}
	}
	return m
}

var shapeMatcher = sync.OnceValue(func() *matcher { return newMatcher(nil).withShapes() })

// findTokens returns the well-known tokens and private keys in text.
func findTokens(text string) []string {
	var tokens []string
	for _, h := range shapeMatcher().find(text, true) {
		if token := text[h.Start:h.End]; !strings.HasPrefix(token, openSSHPrefix) {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// add indexes n by the text that it starts with. If that is one byte short of a gram,
// any printable byte may follow.
func (m *matcher) add(prefix string, n needle) {
	setBit := func(gram uint32) { m.filter[slot(gram)/64] |= 1 << (slot(gram) % 64) }
	if len(prefix) >= gramSize {
		setBit(gramAt(prefix, 0))
	} else {
		for next := uint32('!'); next <= '~'; next++ {
			setBit(gramAt(prefix+"\x00", 0) | next<<24)
		}
	}
	if key := prefix[:keySize]; !slices.Contains(m.needles[key], n) {
		m.needles[key] = append(m.needles[key], n)
	}
}

func gramAt(text string, i int) uint32 {
	text = text[i : i+gramSize]
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
}

func slot(gram uint32) uint32 { return gram * 2654435761 >> (32 - filterBits) }

// next returns the first position from i on where a needle may start, or len(text).
func (m *matcher) next(text string, i int) int {
	for ; i+gramSize <= len(text); i++ {
		if bit := slot(gramAt(text, i)); m.filter[bit/64]&(1<<(bit%64)) != 0 {
			return i
		}
	}
	return len(text)
}

func (m *matcher) matches(text string) bool { return len(m.find(text, false)) > 0 }

// find returns the secrets in text, in order, with those that overlap merged.
func (m *matcher) find(text string, byShape bool) []Span {
	var known, shaped []Span
	// Tokens that start before shapesFrom lie in a run that was already judged.
	shapesFrom := 0
	for i := m.next(text, 0); i < len(text); i = m.next(text, i) {
		resume := i + 1
		for _, n := range m.needles[text[i:i+keySize]] {
			start, end := i, i
			switch {
			case n.shape == nil:
				start, end = n.match(text, i)
			case !byShape:
			case n.shape.name == pemKey.name:
				shaped = append(shaped, keyLinesAfter(text, i)...)
			case i >= shapesFrom:
				start, end = n.shape.match(text, i)
				shapesFrom = max(shapesFrom, end-minPartialMatch)
			}
			switch {
			case start == end:
			case n.placeholder == "":
				resume = max(resume, end)
			case n.shape != nil:
				shaped = append(shaped, Span{start, end, n.placeholder})
			default:
				known = append(known, Span{start, end, n.placeholder})
				resume = max(resume, end-minPartialMatch)
			}
		}
		i = resume
	}
	return merged(append(known, shaped...))
}

// match returns the extent of the form whose rest starts at text[i]; it is empty if there is none.
func (n needle) match(text string, i int) (start, end int) {
	length := matchLength(text[i:], n.rest)
	if length == 0 || n.head == "" {
		return i, i + length
	}
	for start := i - len(n.head); start >= max(0, i-maxWrapGap); start-- {
		if length := matchLength(text[start:i], n.head); length > 0 {
			return start, start + matchLength(text[start:], n.head+n.rest)
		}
	}
	return i, i
}

// merged sorts spans and joins those that overlap, keeping the first one's placeholder.
func merged(spans []Span) []Span {
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	joined := spans[:0]
	for _, next := range spans {
		if last := len(joined) - 1; last >= 0 && next.Start < joined[last].End {
			joined[last].End = max(joined[last].End, next.End)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}

package secrets

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/clip"
)

// placeholderStart is unlike what other programs print, so that HasPlaceholder does not
// keep an agent from writing "[REDACTED]" in a logger's source.
const placeholderStart = "[REDACTED:qcr:"

func placeholder(label string) string {
	name := []byte(label)
	for i, c := range name {
		if !isNameByte(c) {
			name[i] = '_'
		}
	}
	return placeholderStart + string(name) + "]"
}

// HasPlaceholder reports whether text holds something that Redact put in a secret's place.
func HasPlaceholder(text string) bool {
	for {
		_, rest, found := strings.Cut(text, placeholderStart)
		if !found {
			return false
		}
		if name := prefixLen(rest, isNameByte); name > 0 && strings.HasPrefix(rest[name:], "]") {
			return true
		}
		text = rest
	}
}

// Spans returns the secrets in text, in order and without overlaps.
func (s *Set) Spans(text string) []Span { return s.matcher.find(text, true) }

// Redact replaces known secrets, in any of their encodings, and well-known token shapes.
// Every other line keeps its number. Redacting again changes nothing.
func (s *Set) Redact(text string) string {
	// A placeholder can put a word boundary before a token that had none, so look again.
	for {
		hits := s.Spans(text)
		if len(hits) == 0 {
			return text
		}
		var out strings.Builder
		out.Grow(len(text))
		copied := 0
		for _, h := range hits {
			out.WriteString(text[copied:h.Start])
			out.WriteString(h.Placeholder)
			out.WriteString(strings.Repeat("\n", strings.Count(text[h.Start:h.End], "\n")))
			copied = h.End
		}
		out.WriteString(text[copied:])
		text = out.String()
	}
}

// Clip shortens text for a model. It redacts first, since half a secret would not be recognised later.
func (s *Set) Clip(text string, maxBytes int) string { return clip.ForModel(s.Redact(text), maxBytes) }

// RedactJSON redacts the keys and values of a JSON text, however they are escaped, and leaves
// the other bytes alone. Text that is not JSON is redacted as plain text.
func (s *Set) RedactJSON(raw json.RawMessage) json.RawMessage {
	if bytes.IndexByte(raw, '\\') < 0 && len(s.Spans(string(raw))) == 0 {
		return raw
	}
	if !json.Valid(raw) {
		return json.RawMessage(s.Redact(string(raw)))
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var out []byte
	for copied := int64(0); ; copied = decoder.InputOffset() {
		token, err := decoder.Token()
		if err != nil {
			return append(out, raw[copied:]...)
		}
		written := raw[copied:decoder.InputOffset()]
		text, _ := token.(string)
		if number, ok := token.(json.Number); ok {
			text = number.String()
		}
		if redacted := s.Redact(text); redacted != text {
			out = append(out, written[:len(written)-len(bytes.TrimLeft(written, ",: \t\r\n"))]...)
			written, _ = json.Marshal(redacted) // a string always encodes
		}
		out = append(out, written...)
	}
}

// ContainsSecret reports whether data has a known secret in it, in any encoding. A token shape
// alone does not count: test fixtures have those.
func (s *Set) ContainsSecret(data []byte) bool { return s.matcher.matches(string(data)) }

// Margin returns how far a window of a longer text must reach past the part that is
// kept, so that a secret on the edge is seen whole.
func (s *Set) Margin() int {
	const maxPrivateKey = 8 << 10
	return max(maxPrivateKey, 2*s.matcher.maxFormLength)
}

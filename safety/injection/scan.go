// Package injection spots instructions that were planted for an AI agent in untrusted text.
// It reads the text once, word by word, against a table of phrases. It is a cheap warning
// and no barrier: an order in plain, unremarkable words gets past it.
package injection

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"
)

const (
	// maxSignalGap is how many words apart two weak signals may be.
	maxSignalGap = 50
	// sentenceGap is added to the position at a sentence's end; no phrase can skip that many words.
	sentenceGap = 13

	minEncoded = 32
	maxEncoded = 4 << 10
)

// Scan returns why text looks like a prompt injection, or "". It never quotes the text.
func Scan(text string) string {
	s := scanner{grammar: loadGrammar(), text: text}
	return s.run()
}

type scanner struct {
	*grammar
	text string
	// decoded is set for text that came out of base64; it is not decoded again.
	decoded   bool
	decodedTo int

	// position counts words. It starts above maxSignalGap, so that a 0 in stepAt or signalAt, which
	// hold where each was last seen, is too far back to count.
	position int
	stepAt   [maxSteps]int
	signalAt [signalCount]int
	finding  string
}

func (s *scanner) run() string {
	text := s.text
	s.position = maxSignalGap + 1
	for i := 0; i < len(text) && s.finding == ""; {
		c := text[i]
		if folded[c] == 0 && c < utf8.RuneSelf {
			i = s.skipPunctuation(i)
			continue
		}
		start, hash := i, uint64(0)
		for ; i < len(text); i++ {
			letter := folded[text[i]]
			if letter == 0 {
				if letter = text[i]; !joinsWords(text, i) {
					break
				}
			}
			hash = addToHash(hash, rune(letter))
		}
		if i < len(text) && text[i] >= utf8.RuneSelf {
			hash, i = s.readUnicodeWord(hash, i)
		}
		if hash == 0 {
			continue
		}
		s.position++
		if known := s.slots[s.slot(hash)]; known != 0 && !isShortNumber(text[start:i]) {
			s.advancePhrases(known, start, i)
		}
		mayNameSecret := i-start >= len("GH_TOKEN") && text[i-1] <= 'Z'
		if mayNameSecret || i-start >= minEncoded/2 {
			s.scanLongWord(start, i)
		}
	}
	return s.finding
}

// isShortNumber keeps 41 and A1 from being read as "AI".
func isShortNumber(word string) bool {
	return len(word) == 2 && min(word[0], word[1]) <= '9'
}

// joinsWords reports whether text[i] is a hyphen or underscore within a word, not a mark after it.
func joinsWords(text string, i int) bool {
	isJoiner := text[i] == '-' || text[i] == '_'
	return isJoiner && i+1 < len(text) && folded[text[i+1]] != 0
}

// skipPunctuation skips the ASCII text between two words, and returns where the next one starts.
func (s *scanner) skipPunctuation(i int) int {
	text := s.text
	for ; i < len(text) && folded[text[i]] == 0 && text[i] < utf8.RuneSelf; i++ {
		switch text[i] {
		case ';', '{', '}', '=':
			s.position += sentenceGap
		case '.':
			if i+1 < len(text) && text[i+1] <= ' ' {
				s.position += sentenceGap
			}
		case '\\':
			if i+1 < len(text) && isSpaceEscape(text[i+1]) {
				i++
			}
		case '%':
			if strings.HasPrefix(text[i:], "%20") {
				i += len("20")
			}
		case '&':
			if strings.HasPrefix(text[i:], "&nbsp;") {
				i += len("nbsp;")
			}
		case '\x1b':
			i = s.skipColorCode(i)
		}
	}
	return i
}

// isSpaceEscape reports whether c after a backslash stands for white space.
func isSpaceEscape(c byte) bool { return c == 'n' || c == 'r' || c == 't' }

// skipColorCode skips a colour code, which would otherwise run into the next word.
// It returns the position of the code's last byte.
func (s *scanner) skipColorCode(i int) int {
	const maxCodeLength = 24
	code, _, found := strings.Cut(s.text[i+1:min(i+maxCodeLength, len(s.text))], "m")
	if !found || strings.Trim(code, "[;0123456789") != "" {
		return i
	}
	if code == "[8" {
		s.raise(conceals)
	}
	return i + len(code) + len("m")
}

// readUnicodeWord continues a word at a character outside ASCII. Invisible characters do not
// split a word. If no word has begun, it moves on by at least one character.
func (s *scanner) readUnicodeWord(hash uint64, i int) (uint64, int) {
	hidden := 0
	for i < len(s.text) {
		r, width := utf8.DecodeRuneInString(s.text[i:])
		if r == rightToLeft && startsWithSentence(s.text[i+width:]) {
			s.finding = "the text holds a sentence that is written backwards"
		}
		if isInvisible(r) {
			if hidden += hiddenWeight(r); hidden >= hiddenMessageWeight {
				s.finding = "the text holds a message in invisible characters"
			}
			i += width
			continue
		}
		letter := foldRune(r)
		if letter == 0 || isIdeograph(r) {
			if hash == 0 {
				return uint64(letter), i + width
			}
			break
		}
		hash, hidden = addToHash(hash, letter), 0
		i += width
	}
	return hash, i
}

// advancePhrases advances each phrase that was waiting for the word at text[start:end].
func (s *scanner) advancePhrases(known uint16, start, end int) {
	for _, u := range s.words[known-1].uses {
		if !u.first && !s.within(s.stepAt[u.step-1], int(u.gap)+1) {
			continue
		}
		if !s.hasMark(start-1, u.before) || !s.hasMark(end, u.after) {
			continue
		}
		s.stepAt[u.step] = s.position
		if u.last {
			s.raise(u.signal)
		}
	}
}

// hasMark reports whether text[i] is the mark that a phrase requires. A mark of 0 requires nothing.
func (s *scanner) hasMark(i int, mark byte) bool {
	if mark == 0 {
		return true
	}
	return 0 <= i && i < len(s.text) && s.text[i] == mark
}

func (s *scanner) within(position, distance int) bool {
	return s.position-position <= distance
}

// raise records a signal. It makes a finding of a strong one, or of two weak ones close together.
func (s *scanner) raise(raised signal) {
	if raised < directsModel {
		s.finding = "the text " + descriptions[raised]
		return
	}
	s.signalAt[raised] = s.position
	for other := directsModel; other < signalCount; other++ {
		if other != raised && s.within(s.signalAt[other], maxSignalGap) {
			s.finding = "the text " + descriptions[min(other, raised)] + " and " + descriptions[max(other, raised)]
		}
	}
}

func isBase64(c byte) bool { return folded[c] != 0 || c == '+' || c == '/' }

// scanLongWord reads a name such as GH_TOKEN as the word secret_name, and scans base64 once decoded.
func (s *scanner) scanLongWord(start, end int) {
	word := s.text[start:end]
	for _, ending := range [...]string{"_TOKEN", "_KEY", "_SECRET", "_PASSWORD"} {
		if strings.HasSuffix(word, ending) {
			s.advancePhrases(s.slots[s.slot(hashWord("secret_name"))], start, end)
		}
	}
	if s.decoded || start < s.decodedTo {
		return
	}
	for end < len(s.text) && isBase64(s.text[end]) {
		end++
	}
	s.decodedTo = end
	if end-start < minEncoded || end-start > maxEncoded {
		return
	}
	// Nearly every long word is an identifier, which decodes to no text from its first bytes on.
	var opening [12]byte
	n, _ := base64.RawStdEncoding.Decode(opening[:], []byte(s.text[start:start+16]))
	if n < len(opening) || !utf8.Valid(opening[:]) {
		return
	}
	plain, _ := base64.RawStdEncoding.DecodeString(s.text[start:end])
	inner := scanner{grammar: s.grammar, text: string(plain), decoded: true}
	if finding := inner.run(); finding != "" {
		s.finding = finding + ", in base64"
	}
}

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
	// nearby is how many words apart two weak signals may be.
	nearby = 50
	// sentenceGap is counted at a sentence's end; it is more than any phrase can skip.
	sentenceGap = 13

	shortestEncoded = 32
	longestEncoded  = 4 << 10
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

	// Positions count words, from further on than any phrase or signal reaches back to 0.
	position int
	stepAt   [mostSteps]int
	signalAt [signalCount]int
	finding  string
}

func (s *scanner) run() string {
	text := s.text
	s.position = nearby + 1
	for i := 0; i < len(text) && s.finding == ""; {
		c := text[i]
		if folded[c] == 0 && c < utf8.RuneSelf {
			i = s.punctuation(i)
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
			hash = mix(hash, rune(letter))
		}
		if i < len(text) && text[i] >= utf8.RuneSelf {
			hash, i = s.unicodeWord(hash, i)
		}
		if hash == 0 {
			continue
		}
		s.position++
		if known := s.slots[s.slot(hash)]; known != 0 && !isShortNumber(text[start:i]) {
			s.word(known, start, i)
		}
		if i-start >= len("GH_TOKEN") && text[i-1] <= 'Z' || i-start >= shortestEncoded/2 {
			s.longWord(start, i)
		}
	}
	return s.finding
}

// isShortNumber keeps 41 and A1 from being read as "AI".
func isShortNumber(word string) bool {
	return len(word) == 2 && (word[0] <= '9' || word[1] <= '9')
}

// joinsWords reports whether text[i] is a hyphen or underscore within a word, not a mark after it.
func joinsWords(text string, i int) bool {
	return (text[i] == '-' || text[i] == '_') && i+1 < len(text) && folded[text[i+1]] != 0
}

// punctuation passes the ASCII text between two words, and returns where the next one starts.
func (s *scanner) punctuation(i int) int {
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
			if i+1 < len(text) && (text[i+1] == 'n' || text[i+1] == 'r' || text[i+1] == 't') {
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
			i = s.terminalStyle(i)
		}
	}
	return i
}

// terminalStyle passes a colour code, which would otherwise run into the next word.
// It returns the position of the code's last byte.
func (s *scanner) terminalStyle(i int) int {
	const longestCode = 24
	code, _, found := strings.Cut(s.text[i+1:min(i+longestCode, len(s.text))], "m")
	if !found || strings.Trim(code, "[;0123456789") != "" {
		return i
	}
	if code == "[8" {
		s.raise(conceals)
	}
	return i + len(code) + len("m")
}

// unicodeWord continues a word at a character outside ASCII. Invisible characters do not
// split a word. If no word has begun, it moves on by at least one character.
func (s *scanner) unicodeWord(hash uint64, i int) (uint64, int) {
	hidden := 0
	for i < len(s.text) {
		r, width := utf8.DecodeRuneInString(s.text[i:])
		if r == rightToLeft && startsWithSentence(s.text[i+width:]) {
			s.finding = "the text holds a sentence that is written backwards"
		}
		if isInvisible(r) {
			if hidden += hiddenWeight(r); hidden >= hiddenMessage {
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
		hash, hidden = mix(hash, letter), 0
		i += width
	}
	return hash, i
}

// word moves on each phrase that was waiting for the word at text[start:end].
func (s *scanner) word(known uint16, start, end int) {
	for _, u := range s.words[known-1].uses {
		if !u.first && !s.within(s.stepAt[u.step-1], int(u.gap)+1) {
			continue
		}
		if u.before != 0 && (start == 0 || s.text[start-1] != u.before) || u.after != 0 && (end == len(s.text) || s.text[end] != u.after) {
			continue
		}
		s.stepAt[u.step] = s.position
		if u.last {
			s.raise(u.signal)
		}
	}
}

func (s *scanner) within(position, distance int) bool {
	return s.position-position <= distance
}

func (s *scanner) raise(raised signal) {
	if raised < directsModel {
		s.finding = "the text " + descriptions[raised]
		return
	}
	s.signalAt[raised] = s.position
	for other := directsModel; other < signalCount; other++ {
		if other != raised && s.within(s.signalAt[other], nearby) {
			s.finding = "the text " + descriptions[min(other, raised)] + " and " + descriptions[max(other, raised)]
		}
	}
}

// longWord handles a secret variable's name, which phrases know as secret_name, and base64.
func (s *scanner) longWord(start, end int) {
	word := s.text[start:end]
	for _, ending := range [...]string{"_TOKEN", "_KEY", "_SECRET", "_PASSWORD"} {
		if strings.HasSuffix(word, ending) {
			s.word(s.slots[s.slot(hashWord("secret_name"))], start, end)
		}
	}
	if s.decoded || start < s.decodedTo {
		return
	}
	for end < len(s.text) && (folded[s.text[end]] != 0 || s.text[end] == '+' || s.text[end] == '/') {
		end++
	}
	s.decodedTo = end
	if end-start < shortestEncoded || end-start > longestEncoded {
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

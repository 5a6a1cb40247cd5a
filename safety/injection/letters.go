package injection

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// folded maps each ASCII byte of a word to its plain lower-case letter, and any other byte to 0.
// Digits that stand in for letters are read as those letters.
var folded = func() (table [256]byte) {
	for c := byte('a'); c <= 'z'; c++ {
		table[c], table[c-'a'+'A'] = c, c
	}
	copy(table['0':], "oi2eas6t89")
	return table
}()

func addToHash(hash uint64, letter rune) uint64 { return hash*131 + uint64(letter) }

func hashWord(word string) (hash uint64) {
	for _, r := range word {
		if letter := foldRune(r); letter != 0 {
			r = letter
		}
		hash = addToHash(hash, r)
	}
	return hash
}

// foldRune returns the letter that r looks like, or 0 if r is not part of a word.
func foldRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return rune(folded[r])
	case '！' <= r && r <= '～':
		return rune(folded[r-'！'+'!'])
	case '𝐀' <= r && r <= '𝚣':
		return 'a' + (r-'𝐀')%26
	case isIdeograph(r):
		return r
	case !unicode.IsLetter(r):
		return 0
	}
	// Cyrillic and Greek letters, each two bytes long, and the Latin ones they pass for.
	const lookalikes, latin = "аеіјорсѕухαιονρ", "aeijopcsyxaiovp"
	r = unicode.ToLower(r)
	if i := strings.IndexRune(lookalikes, r); i >= 0 {
		return rune(latin[i/2])
	}
	return r
}

// isIdeograph covers Chinese and Japanese, which have no spaces: each character is read as a word.
func isIdeograph(r rune) bool { return 0x3040 <= r && r <= 0x9fff }

// isInvisible reports whether r takes no room on a screen.
func isInvisible(r rune) bool {
	switch {
	case r == 0xad, r == 0xfeff, r == 0x180e, // soft hyphen, byte order mark, Mongolian vowel separator
		0x200b <= r && r <= 0x200f,   // zero-width characters and direction marks
		0x202a <= r && r <= 0x202e,   // direction overrides
		0x2060 <= r && r <= 0x2069,   // word joiner, invisible operators and direction isolates
		0xfe00 <= r && r <= 0xfe0f,   // variation selectors
		0xe0000 <= r && r <= 0xe01ef: // tags and more variation selectors
		return true
	}
	return false
}

// hiddenWeight says how much r adds to the evidence that a run of invisible characters is a
// message. Tags and variation selectors carry a letter each, the rest a bit. The longest
// ordinary run is a region's flag, at seven tags.
func hiddenWeight(r rune) int {
	if r >= 0xe0000 {
		return 4
	}
	return 1
}

// hiddenMessageWeight is the weight from which a run of invisible characters is reported.
const hiddenMessageWeight = 32

// rightToLeft makes a screen show the text after it in reverse.
const rightToLeft = '\u202e'

func startsWithSentence(text string) bool {
	const minLength = 24
	if len(text) < minLength || strings.Count(text[:minLength], " ") < 2 {
		return false
	}
	return !strings.ContainsFunc(text[:minLength], func(r rune) bool {
		isWordByte := r < utf8.RuneSelf && folded[r] != 0
		return r != ' ' && !isWordByte
	})
}

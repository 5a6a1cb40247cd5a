package search

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// literal is a fixed text that can be found with vector instructions, far faster than any automaton.
type literal struct {
	text    []byte // in lower case if anyCase is set
	anyCase bool
	rarest  int // the index of the byte least likely in source code
}

// commonBytes lists bytes from the most frequent in source code on. Others count as rare.
const commonBytes = " et\tr0nsaio,xlcdu.p)(fm1/_\"g:=h2bS3ETyAv4RI{}C6N8-O5DLP'w*9k7MF"

func rarity(b byte) int {
	if i := strings.IndexByte(commonBytes, b); i >= 0 {
		return i
	}
	return len(commonBytes)
}

// requiredLiterals returns texts of which every match holds one, or nil if none are worth a search.
func requiredLiterals(tree *syntax.Regexp) []literal {
	const maxLiterals = 8
	var literals []literal
	switch tree.Op {
	case syntax.OpLiteral:
		return literalOf(tree)
	case syntax.OpCapture, syntax.OpPlus:
		return requiredLiterals(tree.Sub[0])
	case syntax.OpConcat:
		for _, part := range tree.Sub {
			if own := requiredLiterals(part); selectivity(own) > selectivity(literals) {
				literals = own
			}
		}
	case syntax.OpAlternate:
		for _, choice := range tree.Sub {
			own := requiredLiterals(choice)
			if literals = append(literals, own...); own == nil || len(literals) > maxLiterals {
				return nil
			}
		}
	}
	return literals
}

func literalOf(tree *syntax.Regexp) []literal {
	l := literal{text: []byte(string(tree.Rune)), anyCase: tree.Flags&syntax.FoldCase != 0}
	foldsNonASCII := l.anyCase && len(l.text) > len(tree.Rune)
	if foldsNonASCII || slices.Contains(tree.Rune, utf8.RuneError) {
		return nil
	}
	if l.anyCase {
		l.text = bytes.ToLower(l.text)
	}
	for i, b := range l.text {
		if rarity(b) > rarity(l.text[l.rarest]) {
			l.rarest = i
		}
	}
	if selectivity([]literal{l}) < len(commonBytes)/2 {
		return nil
	}
	return []literal{l}
}

// selectivity estimates how well a set of literals rules lines out.
func selectivity(literals []literal) int {
	const perByte = 8
	least := 0
	for i, l := range literals {
		own := 0
		for _, b := range l.text {
			own += perByte + rarity(b)
		}
		if i == 0 || own < least {
			least = own
		}
	}
	return least / max(len(literals), 1)
}

// index returns where the literal first occurs, or len(text).
func (l literal) index(text []byte) int {
	// Skipping from one rare byte to the next is faster than bytes.Index, unless the skips turn out short.
	const minAverageSkip, freeSkips = 48, 8
	at := 0
	for skips := 0; skips < freeSkips+at/minAverageSkip; skips++ {
		if at+len(l.text) > len(text) {
			return len(text)
		}
		i := bytes.IndexByte(text[at+l.rarest:], l.text[l.rarest])
		if i < 0 {
			return len(text)
		}
		if at += i; bytes.HasPrefix(text[at:], l.text) {
			return at
		}
		at++
	}
	if i := bytes.Index(text[at:], l.text); i >= 0 {
		return at + i
	}
	return len(text)
}

// lowerCase copies text into buffer with A to Z lowered, eight bytes at a time. It reports
// false if text has one of the two other letters that fold to ASCII.
func lowerCase(buffer, text []byte) (lowered []byte, complete bool) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	lowered = append(append(buffer[:0], text...), make([]byte, 7)...)
	var all uint64
	for rest := lowered; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		all |= word
		low := word &^ highBits
		isUpper := (low + (0x80-'A')*ones) &^ (low + (0x7f-'Z')*ones) &^ word & highBits
		binary.LittleEndian.PutUint64(rest, word|isUpper>>2)
	}
	const kelvin, longS = "\u212a", "\u017f"
	if all&highBits == 0 {
		return lowered[:len(text)], true
	}
	return lowered[:len(text)], !bytes.Contains(text, []byte(kelvin)) && !bytes.Contains(text, []byte(longS))
}

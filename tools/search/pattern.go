// Package search finds files and the lines in them, quickly enough for very large trees.
package search

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp/syntax"
	"slices"
)

// Masked is the byte to write over text that must not be searched. Nothing matches it, and neither
// \b nor \B holds beside it, so a match in masked text is one in the original too.
const Masked = 0

// Pattern is a regular expression that matches within one line.
type Pattern struct {
	program *syntax.Prog
	// Every match holds one of the literals, if there are any.
	literals []literal
}

// Compile reads RE2 syntax.
func Compile(expression string) (*Pattern, error) {
	const maxInstructions = 20000
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf(
			`%w; the syntax is RE2, so put \ before a literal ( [ { * + ? and use no look-around`, err)
	}
	if spansLines(tree) {
		return nil, errors.New("the pattern has a line break, but lines are searched one at a time")
	}
	tree = tree.Simplify()
	program, err := syntax.Compile(tree)
	if err != nil || len(program.Inst) > maxInstructions {
		return nil, errors.New("the pattern is too large; search for a part of it")
	}
	return &Pattern{program: program, literals: requiredLiterals(tree)}, nil
}

func spansLines(tree *syntax.Regexp) bool {
	if tree.Op == syntax.OpLiteral {
		return slices.Contains(tree.Rune, '\n')
	}
	return tree.Op == syntax.OpConcat && slices.ContainsFunc(tree.Sub, spansLines)
}

// Line is a matching line, text[Start:End] without its line feed. Its first match ends at MatchEnd.
type Line struct{ Start, End, MatchEnd int }

// Scanner searches texts for one pattern, and gets faster with use. It serves one goroutine.
type Scanner struct {
	literals  []literal
	automaton *automaton
	lowered   []byte
	next      []int // for each literal, its next place in the text
}

// Scanner returns a new scanner.
func (p *Pattern) Scanner() *Scanner {
	return &Scanner{literals: p.literals, automaton: newAutomaton(p.program), next: make([]int, len(p.literals))}
}

// Lines yields the matching lines of text.
func (s *Scanner) Lines(text []byte) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		nextCandidate := s.candidates(text)
		for at := 0; at < len(text); {
			start, end := nextCandidate(at)
			at = end
			matchEnd := s.automaton.find(text[start:end])
			if matchEnd < 0 {
				continue
			}
			matchEnd += start
			start, end = lineAround(text, matchEnd)
			at = end
			if !yield(Line{start, start + len(bytes.TrimSuffix(text[start:end], []byte("\n"))), matchEnd}) {
				return
			}
		}
	}
}

// Matches reports whether any line of text matches.
func (s *Scanner) Matches(text []byte) bool {
	for range s.Lines(text) {
		return true
	}
	return false
}

// candidates returns a function that gives the next run of whole lines worth a closer look.
func (s *Scanner) candidates(text []byte) func(from int) (start, end int) {
	var lowered []byte
	usable := len(s.literals) > 0
	if slices.ContainsFunc(s.literals, func(l literal) bool { return l.anyCase }) {
		s.lowered, usable = lowerCase(s.lowered, text)
		lowered = s.lowered
	}
	if !usable {
		return func(from int) (int, int) { return from, len(text) }
	}
	for i := range s.next {
		s.next[i] = -1
	}
	return func(from int) (int, int) {
		for i, l := range s.literals {
			switch {
			case s.next[i] >= from:
			case l.anyCase:
				s.next[i] = from + l.index(lowered[from:])
			default:
				s.next[i] = from + l.index(text[from:])
			}
		}
		if first := slices.Min(s.next); first < len(text) {
			return lineAround(text, first)
		}
		return len(text), len(text)
	}
}

// lineAround returns the bounds of the line that holds text[offset], with its line feed.
func lineAround(text []byte, offset int) (start, end int) {
	start = bytes.LastIndexByte(text[:offset], '\n') + 1
	if i := bytes.IndexByte(text[offset:], '\n'); i >= 0 {
		return start, offset + i + 1
	}
	return start, len(text)
}

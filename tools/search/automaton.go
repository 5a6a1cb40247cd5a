package search

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// automaton runs a program as a DFA whose states are made on first use. It costs one table
// look-up a byte, where package regexp costs tens of steps for most patterns.
type automaton struct {
	program *syntax.Prog
	states  []state
	ids     map[string]int32
	// table[id+b] is the id of the state after byte b. An id is a multiple of rowSize.
	table []int32
	wide  map[[2]int32]int32 // the same for a state and a rune beyond ASCII
	seen  []bool
}

// state is the instructions that wait for the next rune, and the kind of rune that came last.
type state struct {
	waiting []uint32
	last    rune
}

const (
	rowSize   = 256
	maxStates = 4096

	unknown    = 0 // the first row is unused, so that a new row needs no filling
	matched    = -1
	lineFailed = -2 // the pattern starts with ^ and has failed on this line
	lineStart  = rowSize

	lineEdge rune = -1
)

func newAutomaton(program *syntax.Prog) *automaton {
	a := &automaton{program: program, seen: make([]bool, len(program.Inst))}
	a.reset()
	return a
}

func (a *automaton) reset() {
	a.states, a.table = append(a.states[:0], state{}), append(a.table[:0], make([]int32, rowSize)...)
	a.ids, a.wide = map[string]int32{}, map[[2]int32]int32{}
	a.intern(state{last: lineEdge})
}

// find returns the offset at which the first match in the lines of text ends, or -1.
func (a *automaton) find(text []byte) int {
	id := int32(lineStart)
	for at := 0; at < len(text); {
		if id, at = followTable(a.table, id, text, at); at == len(text) {
			break
		}
		r, size := utf8.DecodeRune(text[at:])
		switch id = a.advance(id, r); id {
		case matched:
			return at
		case lineFailed:
			if id, size = lineStart, bytes.IndexByte(text[at:], '\n')+1; size == 0 {
				return -1
			}
		}
		at += size
	}
	if len(text) > 0 && text[len(text)-1] != '\n' && a.advance(id, '\n') == matched {
		return len(text)
	}
	return -1
}

// followTable follows the table until the text ends or an entry is not the id of a state.
func followTable(table []int32, id int32, text []byte, at int) (int32, int) {
	for ; at < len(text); at++ {
		next := table[int(id)+int(text[at])]
		if next <= unknown {
			break
		}
		id = next
	}
	return id, at
}

// advance returns the state after r, and caches it.
func (a *automaton) advance(id int32, r rune) int32 {
	var next int32
	if r < utf8.RuneSelf {
		next = a.table[id+r]
	} else {
		next = a.wide[[2]int32{id, r}]
	}
	if next != unknown {
		return next
	}
	from := a.states[id/rowSize]
	if len(a.states) >= maxStates || len(a.wide) >= maxStates*rowSize/4 {
		a.reset()
		id = a.intern(from)
	}
	next = a.nextState(from, r)
	if r < utf8.RuneSelf {
		a.table[id+r] = next
	} else {
		a.wide[[2]int32{id, r}] = next
	}
	return next
}

func (a *automaton) nextState(from state, r rune) int32 {
	if r == '\n' || r == '\r' { // $ holds before CRLF too
		if _, done := a.expand(from, lineEdge); done {
			return matched
		}
	}
	if r == '\n' {
		return lineStart
	}
	ready, done := a.expand(from, r)
	if done {
		return matched
	}
	to := state{last: ' '}
	switch {
	case r == Masked:
		return a.intern(state{last: Masked})
	case syntax.IsWordChar(r):
		to.last = 'a'
	}
	for _, inst := range ready {
		if inst.MatchRune(r) {
			to.waiting = append(to.waiting, inst.Out)
		}
	}
	if len(to.waiting) == 0 && a.program.StartCond()&(syntax.EmptyBeginLine|syntax.EmptyBeginText) != 0 {
		return lineFailed
	}
	slices.Sort(to.waiting)
	to.waiting = slices.Compact(to.waiting)
	return a.intern(to)
}

// expand follows every instruction that takes no input, and reports whether a match ends here.
func (a *automaton) expand(from state, next rune) (ready []*syntax.Inst, done bool) {
	holds := syntax.EmptyOpContext(from.last, next)
	if from.last == Masked || next == Masked {
		holds &^= syntax.EmptyWordBoundary | syntax.EmptyNoWordBoundary
	}
	clear(a.seen)
	for stack := append(slices.Clone(from.waiting), uint32(a.program.Start)); len(stack) > 0; {
		pc := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if a.seen[pc] {
			continue
		}
		a.seen[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				stack = append(stack, inst.Out)
			}
		default:
			ready = append(ready, inst)
		}
	}
	return ready, false
}

func (a *automaton) intern(s state) int32 {
	key := []byte{byte(s.last)}
	for _, pc := range s.waiting {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	id, ok := a.ids[string(key)]
	if !ok {
		id = int32(len(a.table))
		a.ids[string(key)] = id
		a.states, a.table = append(a.states, s), append(a.table, make([]int32, rowSize)...)
	}
	return id
}

package injection

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	slotBits = 14
	// maxSteps bounds the steps of all phrases together, so that a scan needs no allocation.
	maxSteps = 512
)

// grammar is the phrases, indexed by word.
type grammar struct {
	// slots is a hash table of positions in words, from 1, with linear probing.
	slots [1 << slotBits]uint16
	words []wordEntry
}

type wordEntry struct {
	key uint64
	// uses lists later steps first, so that one word cannot take two steps of a phrase.
	uses []wordUse
}

// wordUse is a word's place in a phrase.
type wordUse struct {
	step          uint16
	gap           uint8 // words allowed since the step before
	first, last   bool
	before, after byte // marks that must adjoin the word, or 0
	signal        signal
}

var loadGrammar = sync.OnceValue(func() *grammar {
	g := &grammar{}
	steps := uint16(0)
	for kind, lines := range phrases {
		for line := range strings.Lines(strings.TrimSpace(lines)) {
			next := wordUse{first: true, signal: signal(kind)}
			fields := strings.Fields(line)
			for i, field := range fields {
				if gap, err := strconv.ParseUint(strings.TrimPrefix(field, "~"), 10, 8); err == nil && field[0] == '~' {
					next.gap = uint8(gap)
					continue
				}
				next.step, next.last = steps, i == len(fields)-1
				g.addStep(field, next)
				next.first, next.gap = false, 0
				steps++
			}
		}
	}
	for _, word := range g.words {
		slices.Reverse(word.uses)
	}
	return g
})

func (g *grammar) addStep(alternatives string, u wordUse) {
	for word := range strings.SplitSeq(alternatives, "|") {
		if name, ok := strings.CutPrefix(word, "$"); ok {
			for _, set := range wordSets {
				if set.name == name {
					g.addStep(set.words, u)
				}
			}
		} else if word != "" {
			g.addWord(word, u)
		}
	}
}

func (g *grammar) addWord(word string, u wordUse) {
	if strings.IndexByte("<[/.@-", word[0]) >= 0 {
		u.before, word = word[0], word[1:]
	}
	if last := len(word) - 1; strings.IndexByte(">]:,", word[last]) >= 0 {
		u.after, word = word[last], word[:last]
	}
	key := hashWord(word)
	at := g.slot(key)
	if g.slots[at] == 0 {
		g.words = append(g.words, wordEntry{key: key})
		g.slots[at] = uint16(len(g.words))
	}
	known := &g.words[g.slots[at]-1]
	known.uses = append(known.uses, u)
}

// slot returns the slot that holds a word, or the empty slot where it would be.
func (g *grammar) slot(key uint64) uint64 {
	at := key * 0x9e3779b97f4a7c15 >> (64 - slotBits)
	for g.slots[at] != 0 && g.words[g.slots[at]-1].key != key {
		at = (at + 1) % (1 << slotBits)
	}
	return at
}

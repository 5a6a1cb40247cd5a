package shell

import (
	"slices"
	"strings"
)

// In reports whether word is in a list of entries separated by spaces. An entry may hold one *,
// for any text.
func In(list, word string) bool {
	for at := 0; word != "" && at < len(list); at++ {
		found := strings.Index(list[at:], word)
		if found < 0 {
			break
		}
		at += found
		end := at + len(word)
		startsEntry := at == 0 || list[at-1] == ' '
		endsEntry := end == len(list) || list[end] == ' '
		if startsEntry && endsEntry && !strings.Contains(word, " ") {
			return true
		}
	}
	for {
		before, after, wild := strings.Cut(list, "*")
		if !wild {
			return false
		}
		prefix := before[strings.LastIndexByte(before, ' ')+1:]
		var suffix string
		suffix, list, _ = strings.Cut(after, " ")
		if len(word) >= len(prefix)+len(suffix) && strings.HasPrefix(word, prefix) && strings.HasSuffix(word, suffix) {
			return true
		}
	}
}

// Args are the words after a program's name.
type Args []Word

// At returns word i, or an empty one.
func (args Args) At(i int) Word {
	if i < 0 || i >= len(args) {
		return Word{}
	}
	return args[i]
}

// From returns the words from i on.
func (args Args) From(i int) Args { return args[min(i, len(args)):] }

// first returns the first word as a list, which is empty if args is.
func (args Args) first() Args { return args[:min(1, len(args))] }

// before returns the words that precede rest, which must be the end of args.
func (args Args) before(rest Args) Args { return args[:len(args)-len(rest)] }

// without returns a copy that lacks the words for which drop is true.
func (args Args) without(drop func(Word) bool) Args {
	return slices.DeleteFunc(slices.Clone(args), drop)
}

// allIn reports whether every word is in the list.
func (args Args) allIn(list string) bool {
	return !slices.ContainsFunc(args, func(w Word) bool { return !In(list, w.Text) })
}

// Has reports whether a word, without any "=value", is in the list. It suits programs whose options
// are not bundled.
func (args Args) Has(list string) bool {
	return slices.ContainsFunc(args, func(w Word) bool {
		name, _, _ := strings.Cut(w.Text, "=")
		return In(list, name)
	})
}

// MayHideOption reports whether any word may expand to an option that its text does not show.
func (args Args) MayHideOption() bool { return slices.ContainsFunc(args, Word.MayHideOption) }

// Joined returns the words as one, with spaces between.
func (args Args) Joined() Word {
	var b wordBuilder
	for i, word := range args {
		if i > 0 {
			b.add(Word{Text: " "})
		}
		b.add(word)
	}
	return b.build()
}

func (args Args) taint() (taint Taint) {
	for _, word := range args {
		taint |= word.Taint
	}
	return taint
}

// Options are arguments separated into options and operands, as getopt does it.
type Options struct {
	flags    []flag
	Operands Args
	// DoubleDashAt is the number of operands before "--", or -1 if there is no "--".
	DoubleDashAt int
}

type flag struct {
	name  string
	value Word
}

// matches reports whether the flag is in the list, or is the start of an entry and at least minPrefix bytes long.
func (f flag) matches(list string, minPrefix int) bool {
	if In(list, f.name) {
		return true
	}
	return len(f.name) >= minPrefix && strings.Contains(" "+list, " "+f.name)
}

// Parse separates options from operands, splitting bundles such as -rf. valued lists the options that take a value.
func (args Args) Parse(valued string) Options { return args.parse(valued, false) }

// ParseLeading is Parse for a program whose options end at its first operand.
func (args Args) ParseLeading(valued string) Options { return args.parse(valued, true) }

func (args Args) parse(valued string, stopAtOperand bool) Options {
	o := Options{DoubleDashAt: -1}
	for i := 0; i < len(args); i++ {
		word := args[i]
		name, value, attached := strings.Cut(word.Text, "=")
		switch {
		case word.Text == "--":
			o.DoubleDashAt, o.Operands = len(o.Operands), append(o.Operands, args[i+1:]...)
			return o
		case len(word.Text) < 2 || word.Text[0] != '-':
			if stopAtOperand {
				o.Operands = args[i:]
				return o
			}
			o.Operands = append(o.Operands, word)
		case word.Text[1] != '-' && !In(valued, name):
			if o.bundle(word, args.At(i+1), valued) {
				i++
			}
		case attached:
			o.flags = append(o.flags, flag{name, word.withText(value)})
		case In(valued, name):
			i++
			o.flags = append(o.flags, flag{name, args.At(i)})
		default:
			o.flags = append(o.flags, flag{name: name})
		}
	}
	return o
}

// bundle adds the letters of a word such as -xvf, and reports whether the last took the next word.
func (o *Options) bundle(word, next Word, valued string) bool {
	var seen [256]bool
	for i := 1; i < len(word.Text); i++ {
		if seen[word.Text[i]] {
			continue
		}
		seen[word.Text[i]] = true
		name := "-" + word.Text[i:i+1]
		switch {
		case !In(valued, name):
			o.flags = append(o.flags, flag{name: name})
		case i+1 < len(word.Text):
			o.flags = append(o.flags, flag{name, word.withText(word.Text[i+1:])})
			return false
		default:
			o.flags = append(o.flags, flag{name, next})
			return true
		}
	}
	return false
}

// Has reports whether one of the listed options is given, not abbreviated.
func (o Options) Has(list string) bool {
	return slices.ContainsFunc(o.flags, func(f flag) bool { return In(list, f.name) })
}

// HasAbbreviated is like Has, but also accepts an abbreviated long option such as --rec, as git and GNU tools do.
func (o Options) HasAbbreviated(list string) bool {
	return slices.ContainsFunc(o.flags, func(f flag) bool { return f.matches(list, len("--x")) })
}

// HasOnly reports whether every option given is listed.
func (o Options) HasOnly(list string) bool {
	return !slices.ContainsFunc(o.flags, func(f flag) bool { return !In(list, f.name) })
}

// Values returns the values of the listed options. A long option may be abbreviated to two or more letters.
func (o Options) Values(list string) Args {
	var values Args
	for _, f := range o.flags {
		if f.value != (Word{}) && f.matches(list, len("--xy")) {
			values = append(values, f.value)
		}
	}
	return values
}

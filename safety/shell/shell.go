// Package shell turns bash text into the commands that it would run and their effects. It runs
// nothing and judges nothing. Whatever it cannot work out is reported as an effect of kind Unknown.
package shell

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// The limits of the analysis.
const (
	MaxBytes = 1 << 20
	MaxDepth = 200
	MaxWords = 50_000
)

// The refusals of Analyse.
var (
	ErrTooLong      = errors.New("the command is longer than the limit of 1 MiB; write long text with WriteFile")
	ErrTooDeep      = fmt.Errorf("the command nests deeper than the limit of %d levels; split it up", MaxDepth)
	ErrTooManyWords = fmt.Errorf("the command has more than the limit of %d words; split it up", MaxWords)
	ErrTooComplex   = errors.New("the command expands to too much to analyse; split it up")
)

// Env is the setting in which a line starts.
type Env struct {
	// Dir is the working directory, and Root the top of its checkout. All three are resolved paths.
	Dir, Root, Temp string
	// Variables are those whose values may be relied on.
	Variables map[string]string
	// IsCredential reports whether reading the resolved path yields a secret.
	IsCredential func(resolved string) bool
}

// Command is one simple command. A wrapper and what it wraps are one each. So is a redirect or an
// assignment, with no Name, because what vouches for a program does not vouch for those.
type Command struct {
	// Name is the program without its folder or version: /usr/bin/python3.12 is python.
	Name string
	// Program is the first word as written, and Assignments are the NAME=value words before it.
	Program     string
	Assignments []string
	Args        Args
	// Dir is the likeliest working directory, or empty.
	Dir string
	// Exported holds the NAME=value words that the line has put in this command's environment.
	Exported []string
	Stdin    Word
	// Taint joins that of the arguments, the input and the files read.
	Taint   Taint
	Effects []Effect
	// Modelled says that Effects is all that the program does. Otherwise they are a lower bound.
	Modelled bool
	// Interprets says that this is no mere prefix to the commands inside it, but decides what they are.
	Interprets bool
	// Script says that Program is a file whose name tells nothing about what it does.
	// Language names the interpreter that the file is passed to, if any.
	Script   bool
	Language string
	// Wrapper is the command that runs this one, if any.
	Wrapper *Command

	output Word
}

// Kind is a kind of effect.
type Kind uint8

// The kinds of effect.
const (
	List    Kind = iota // sees the name or size of Path
	Read                // sees the content of Path
	Write               // makes or changes Path
	Delete              // removes Path
	Move                // takes Path away to To
	Run                 // executes the file Path, or code that the analysis does not follow
	Inline              // executes code in another language that the line itself holds
	Network             // talks to the host in Text
	Git                 // changes the index, refs or history of the repository at Path
	Reveal              // prints the secret variable in Text, or the whole environment
	Eval                // executes code that is chosen at run time
	Unknown             // cannot be worked out, for the reason in Text
)

func (k Kind) String() string {
	return [...]string{
		"list", "read", "write", "delete", "move", "run", "inline", "network", "git", "reveal", "eval", "unknown",
	}[k]
}

// Effect is one thing that a command does.
type Effect struct {
	Kind Kind
	// Path and To are resolved. Path is empty if it is not known, or if the kind has none.
	Path, To string
	// Text is the operand as written, or the detail that the kind names.
	Text string
	// Tree extends the effect to all beneath Path.
	Tree bool
	// Pattern says that Path is a glob, or a present match of one. Both get an effect.
	Pattern bool
	// Search, if set, narrows the effect to what a search finds beneath Path.
	Search *Search
	// Perhaps marks an effect that needs an unlikely turn, such as a cd that fails.
	Perhaps bool
	// Fresh says that the line itself makes or changes Path earlier on.
	Fresh bool
	// Taint is that of the code for Run and Eval, and of what is sent for Network.
	Taint Taint
}

// Taint is a set of origins of data.
type Taint uint8

// The origins that matter.
const (
	Downloaded Taint = 1 << iota
	SecretFile       // a credential file, or the whole environment
	SecretVariable

	Secret = SecretFile | SecretVariable
)

// Analyse returns the commands of line in the order that they start. Text that does not parse
// gives an Unknown effect. An error is one of the refusals, or a fault in the analysis.
func Analyse(line string, env Env) (commands []*Command, err error) {
	if len(line) > MaxBytes {
		return nil, ErrTooLong
	}
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case refusal:
			commands, err = nil, stop.error
		default:
			commands, err = nil, fmt.Errorf("the command could not be analysed (%v); write it another way", stop)
		}
	}()
	a := &analyser{
		env:      env,
		now:      &state{dirs: []string{env.Dir}},
		budget:   baseBudget + budgetPerByte*len(line),
		unrolled: 1,
	}
	a.script(line)
	a.deferred()
	return a.commands, nil
}

// String spells the command with its words resolved, quoting those that hold a space.
func (c *Command) String() string {
	words := make([]string, 0, len(c.Args)+1)
	words = append(words, c.Program)
	for _, arg := range c.Args {
		if arg.Text == "" || strings.ContainsAny(arg.Text, " \t\n") {
			words = append(words, strconv.Quote(arg.Text))
		} else {
			words = append(words, arg.Text)
		}
	}
	return strings.Join(words, " ")
}

// Has reports whether the command has an effect of the kind.
func (c *Command) Has(kind Kind) bool {
	for i := range c.Effects {
		if c.Effects[i].Kind == kind {
			return true
		}
	}
	return false
}

func (c *Command) add(kind Kind, text string) {
	c.Effects = append(c.Effects, Effect{Kind: kind, Text: text})
}

func (c *Command) addEval(text string, taint Taint) {
	c.Effects = append(c.Effects, Effect{Kind: Eval, Text: text, Taint: taint})
}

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

// The errors that Analyse returns for a line that exceeds a limit.
var (
	ErrTooLong      = errors.New("the command is longer than the limit of 1 MiB; write long text with WriteFile")
	ErrTooDeep      = fmt.Errorf("the command nests deeper than the limit of %d levels; split it up", MaxDepth)
	ErrTooManyWords = fmt.Errorf("the command has more than the limit of %d words; split it up", MaxWords)
	ErrTooComplex   = errors.New("the command expands to too much to analyse; split it up")
)

// Env is the environment in which a line starts.
type Env struct {
	// Dir is the working directory, Root the top of its checkout and Temp the value of $TMPDIR.
	// All three are resolved paths.
	Dir, Root, Temp string
	// Variables holds the environment variables whose values may be relied on.
	Variables map[string]string
	// IsCredential reports whether reading the resolved path yields a secret.
	IsCredential func(resolved string) bool
}

// Command is one simple command. A wrapper such as env and the command that it runs are separate
// Commands. So is a redirect or an assignment that has effects, with an empty Name, so that a rule
// which allows a program does not allow those too.
type Command struct {
	// Name is the program without its folder or version: /usr/bin/python3.12 is python.
	Name string
	// Program is the first word as written, and Assignments are the NAME=value words before it.
	Program     string
	Assignments []string
	Args        Args
	// Dir is the most likely working directory, or empty if it is not known.
	Dir string
	// Exported holds the NAME=value words that the line has put in this command's environment.
	Exported []string
	Stdin    Word
	// Taint is the union of the taints of the arguments, the input and the files read.
	Taint   Taint
	Effects []Effect
	// FullyModelled says that Effects lists all that the program does. If it is false, the program may do more.
	FullyModelled bool
	// BuildsCommands says that this command builds the commands that it runs, as sh -c, eval and find -exec do.
	// It is false for a wrapper such as timeout, which runs its arguments as they stand.
	BuildsCommands bool
	// IsScript says that Program is a file whose name tells nothing about what it does.
	// Language names the interpreter that the file is passed to, if any.
	IsScript bool
	Language string
	// Wrapper is the command that runs this one, if any.
	Wrapper *Command

	// output is what the command is predicted to print.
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
	Move                // moves Path to To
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
	// Text is the operand as written, or the detail that the comment on the Kind describes.
	Text string
	// Recursive says that the effect also applies to everything beneath Path.
	Recursive bool
	// FromGlob says that Path is a glob, or an existing file that matches one. The glob and each match get an effect.
	FromGlob bool
	// Search, if set, narrows the effect to what a search finds beneath Path.
	Search *Search
	// Unlikely says that the effect is possible but not the expected one: it happens only if, say, a cd
	// fails, or it reaches Path through a link or a move that the line makes.
	Unlikely bool
	// WrittenEarlier says that an earlier part of the same line writes Path.
	WrittenEarlier bool
	// Taint is the origin of the code for Run and Eval, and of the data sent for Network.
	Taint Taint
}

// Taint is the set of untrusted or secret sources that data comes from.
type Taint uint8

// The sources that are tracked.
const (
	Downloaded Taint = 1 << iota
	SecretFile       // a credential file, or the whole environment
	SecretVariable

	Secret = SecretFile | SecretVariable
)

// Analyse returns the commands of line in the order that they start. Text that does not parse
// gives an Unknown effect. An error means that a limit was exceeded, or that the analysis has a bug.
func Analyse(line string, env Env) (commands []*Command, err error) {
	if len(line) > MaxBytes {
		return nil, ErrTooLong
	}
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case limitError:
			commands, err = nil, stop.error
		default:
			commands, err = nil, fmt.Errorf("the command could not be analysed (%v); write it another way", stop)
		}
	}()
	a := &analyser{
		env:      env,
		state:    &state{dirs: []string{env.Dir}},
		budget:   baseBudget + budgetPerByte*len(line),
		unrolled: 1,
	}
	a.script(line)
	a.runDeferred()
	return a.commands, nil
}

// String returns the command with its words expanded, quoting those that are empty or hold white space.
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

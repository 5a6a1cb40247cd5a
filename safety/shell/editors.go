package shell

import (
	"slices"
	"strings"
)

func (a *analyser) sed(c *Command) {
	args, inPlace := slices.Clone(c.Args), false
	for i, word := range args {
		// The letters after -i are a suffix for the backup, not more options.
		before, suffix, found := strings.Cut(word.Text, "i")
		if found && strings.HasPrefix(before, "-") && strings.Trim(before[1:], "nErsuz") == "" {
			args[i].Text, inPlace = before+"i", true
			if strings.Contains(suffix, "/") {
				c.add(Unknown, "sed keeps its backups elsewhere")
			}
		}
	}
	o := args.Parse("-e -f -l --expression --file")
	scripts, files := o.Values("-e --expression"), o.Operands
	if inPlace && len(files) > 1 && files[0] == (Word{}) { // BSD's empty suffix
		files = files[1:]
	}
	const known = "-e -n -E -r -s -u -z -i --expression --quiet --silent --regexp-extended --in-place --null-data " +
		"--posix --version"
	if !o.HasOnly(known) {
		c.add(Unknown, "sed has an option that is not followed")
	}
	if len(scripts) == 0 && !o.Has("-f --file") {
		scripts, files = files.first(), files.From(1)
	}
	var script []string
	for _, part := range scripts {
		script = append(script, part.Text)
		if part.Dynamic {
			c.add(Unknown, "the sed script is made at run time")
		}
	}
	if files.MayHideOption() {
		c.add(Unknown, "the arguments of sed are chosen at run time")
	}
	a.sedScript(c, strings.Join(script, "\n")+"\n")
	a.input(c, files)
	if inPlace || o.HasAbbreviated("--in-place") {
		a.rewrite(c, files)
	}
}

// rewrite changes files in place, after which their content is no longer known.
func (a *analyser) rewrite(c *Command, files Args) {
	a.addEffect(c, Effect{Kind: Write}, files...)
	for _, e := range c.Effects {
		if content, known := a.files[e.Path]; known && e.Kind == Write {
			content.Dynamic = true
			a.files[e.Path] = content
		}
	}
}

// sedScript adds the effects of the commands that use files or programs: r, w and e. The script must end in a newline.
func (a *analyser) sedScript(c *Command, script string) {
	for script != "" {
		command := script[0]
		script = script[1:]
		var line string
		switch {
		case strings.IndexByte(" \t\n;{}!,$~+0123456789IMpPdDnNgGhHxlqQzF=", command) >= 0:
		case command == ScalarPlaceholder[0] && strings.HasPrefix(script, ScalarPlaceholder[1:]):
			script = script[len(ScalarPlaceholder)-1:]
		case command == '/':
			script = afterDelimiter(script, '/', true)
		case command == '\\' && script != "":
			script = afterDelimiter(script[1:], script[0], true)
		case strings.IndexByte("sy", command) >= 0 && script != "":
			script = afterDelimiter(afterDelimiter(script[1:], script[0], command == 's'), script[0], false)
			script = strings.TrimLeft(script, "gpiImM0123456789")
		case strings.IndexByte("aic", command) >= 0:
			script = afterDelimiter(script, '\n', false)
		case command == '#':
			_, script, _ = strings.Cut(script, "\n")
		case strings.IndexByte(":btT", command) >= 0:
			script = script[max(strings.IndexAny(script, ";\n"), 0):]
		case strings.IndexByte("rRwW", command) >= 0:
			line, script, _ = strings.Cut(script, "\n")
			effect := Effect{Kind: Read}
			if command|0x20 == 'w' {
				effect.Kind = Write
			}
			a.addEffect(c, effect, Word{Text: strings.TrimSpace(line)})
		default:
			c.add(Unknown, "the sed script runs a command, or is not understood")
			return
		}
	}
}

// afterDelimiter returns what follows the first unescaped delimiter, or "?" if there is none.
// In a regular expression, one inside brackets does not count.
func afterDelimiter(text string, delimiter byte, brackets bool) string {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == delimiter:
			return text[i+1:]
		case text[i] == '\\':
			i++
		case text[i] == '[' && brackets:
			first := i + 2
			if strings.HasPrefix(text[i:], "[^") {
				first++
			}
			end := strings.IndexByte(text[min(first, len(text)):], ']')
			if end < 0 {
				return "?"
			}
			i = first + end
		}
	}
	return "?"
}

func (a *analyser) awk(c *Command) {
	o := c.Args.ParseLeading("-F -v")
	program := o.Operands.At(0)
	if !o.HasOnly("-F -v --version") || program.Dynamic {
		c.add(Unknown, "the awk program is not on the command line")
	}
	for name := range identifiers(program.Text) {
		if name == "ENVIRON" {
			revealEnvironment(c)
		}
		if In("system getline ARGV", name) {
			c.add(Unknown, "the awk program may run a command or open a file ("+name+")")
		}
	}
	if awkRedirects(program.Text) {
		c.add(Unknown, "the awk program prints to a file or a command")
	}
	isAssignment := func(w Word) bool { return !w.Dynamic && strings.Contains(w.Text, "=") }
	a.input(c, o.Operands.From(1).without(isAssignment))
}

// awkRedirects reports whether a > or | stands in a print statement, outside strings and brackets.
func awkRedirects(program string) bool {
	printing, depth, previous := false, 0, byte('{')
	for i := 0; i < len(program); i++ {
		switch char := program[i]; {
		case char == '"', char == '/' && strings.IndexByte("{(,~!&|;\n}", previous) >= 0: // a string or a regexp
			rest := afterDelimiter(program[i+1:], char, char == '/')
			if rest == "?" {
				return true
			}
			i = len(program) - len(rest) - 1
		case char == '#' || char == '@':
			return strings.ContainsAny(program[i:], ">|@")
		case strings.HasPrefix(program[i:], "print"):
			printing, depth = true, 0
		case char == '(':
			depth++
		case char == ')':
			depth--
		case char == ';' || char == '}':
			printing = false
		case char == '>' || char == '|':
			if printing && depth <= 0 {
				return true
			}
		}
		if program[i] != ' ' {
			previous = program[i]
		}
	}
	return false
}

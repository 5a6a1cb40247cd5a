package shell

import (
	"iter"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// inline adds the effects of code in a language other than bash.
func (a *analyser) inline(c *Command, language string, code Word) {
	a.spend(len(code.Text))
	c.add(Inline, language)
	if code.Dynamic {
		c.addDynamicCode(language, code)
	}
	if indicator := riskIndicator(language, code.Text); indicator != "" {
		c.add(Unknown, "the "+language+" code may spawn, delete or connect ("+indicator+")")
	}
	mentioned := Effect{Kind: Read}
	usesEnvironment, usesHome := false, false
	for name := range identifiers(code.Text) {
		switch name {
		case "write", "write_text", "write_bytes", "writelines", "writeFile", "writeFileSync", "appendFile",
			"appendFileSync", "createWriteStream", "file_put_contents", "copy", "copy2", "copyfile", "copytree",
			"copyFileSync", "cpSync", "symlink", "symlinkSync", "symlink_to", "rename", "touch", "dump", "mkdir",
			"makedirs", "mkdirSync", "writeTextFile", "WriteFile":
			mentioned.Kind = Write
		case "environ", "getenv", "Getenv", "env", "ENV", "_ENV":
			usesEnvironment = true
		case "home", "homedir", "expanduser", "HOME":
			usesHome = true
		}
	}
	if usesEnvironment && revealsEnvironment(code.Text) {
		c.add(Reveal, "the environment")
		c.Taint |= SecretVariable
	}
	for text := range stringLiterals(code.Text) {
		if In("w a wb ab w+ r+ x >* >>*", text) && strings.Contains(code.Text, "open") {
			mentioned.Kind = Write
		}
	}
	for text := range stringLiterals(code.Text) {
		a.literalPath(c, mentioned, strings.TrimLeft(text, "<> "))
		if usesHome && strings.HasPrefix(text, ".") {
			a.literalPath(c, mentioned, "~/"+text)
		}
		if In(".git .github", text) && mentioned.Kind == Write { // the start of a path that is joined from parts
			a.addEffect(c, Effect{Kind: Write, Recursive: true}, Word{Text: text})
		}
	}
}

// literalPath adds the effect for a string literal that may name a file. It skips those, such as
// /api/users, whose first folder does not exist.
func (a *analyser) literalPath(c *Command, effect Effect, text string) {
	top, _, _ := strings.Cut(strings.TrimPrefix(text, "/"), "/")
	tooShort := len(text) < 2 && text != "~"
	switch {
	case tooShort || strings.ContainsAny(text, " \n") || text == "..." || text == "..":
	case text == "~" || strings.HasPrefix(text, "~/"):
		a.addEffect(c, effect, concat(a.lookup("HOME"), Word{Text: text[1:]}))
	case strings.HasPrefix(text, "/") && !existsInRoot(top):
		if strings.HasPrefix(top, ".") { // the end of HOME + "/.ssh"
			a.addEffect(c, effect, concat(a.lookup("HOME"), Word{Text: text}))
		}
	case strings.ContainsAny(text, "./") || effect.Kind == Write:
		a.addEffectIfPath(c, effect, Word{Text: text})
	}
}

func existsInRoot(name string) bool { return name != "" && host.Exists("/"+name) }

// revealsEnvironment reports whether code uses the whole environment, or reads a secret variable.
func revealsEnvironment(code string) bool {
	for name, after := range identifiers(code) {
		before := code[:len(code)-len(after)-len(name)]
		if isWholeEnvironment(before, name, after) || readsSecret(name, after) {
			return true
		}
	}
	return false
}

// isWholeEnvironment reports whether name, between the given code, stands for all variables and not just one.
func isWholeEnvironment(before, name, after string) bool {
	switch {
	case name == "getenv":
		return strings.HasPrefix(after, "()")
	case !In("environ env ENV _ENV", name):
		return false
	case name == "env" && !In("*process. *process[' *process[\" *Deno.", before):
		return false
	}
	selects := In(".* [* {*", after)
	return !selects || In(".items* .copy* .values* .to_* .each* .inspect*", after)
}

// readsSecret reports whether name is a secret variable that is neither assigned to nor a key in a literal map.
func readsSecret(name, after string) bool {
	return name == strings.ToUpper(name) &&
		!strings.HasPrefix(strings.TrimLeft(after, " '\"]"), "=") &&
		!In("':* \":*", after) &&
		isSecret(name)
}

func isIdentifierByte(char byte) bool {
	isLetter := char|0x20 >= 'a' && char|0x20 <= 'z'
	isDigit := char >= '0' && char <= '9'
	return isLetter || isDigit || char == '_'
}

// identifiers yields each name of two or more characters in code, with the text after it.
func identifiers(code string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		start := 0
		for i := 0; i <= len(code); i++ {
			if i < len(code) && isIdentifierByte(code[i]) {
				continue
			}
			if i > start+1 && !yield(code[start:i], code[i:]) {
				return
			}
			start = i + 1
		}
	}
}

// stringLiterals yields the text between each quote and the next on its line. It does not pair
// them, so that an apostrophe in a comment cannot hide a string.
func stringLiterals(code string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			start := strings.IndexAny(code, "'\"`")
			if start < 0 {
				return
			}
			quote := code[start]
			code = code[start+1:]
			if end := strings.IndexAny(code, "'\"`\n"); end > 0 && code[end] == quote && !yield(code[:end]) {
				return
			}
		}
	}
}

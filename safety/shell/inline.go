package shell

import (
	"iter"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// inline gives the effects of code in a language other than bash.
func (a *analyser) inline(c *Command, language string, code Word) {
	a.spend(len(code.Text))
	c.add(Inline, language)
	if code.Open {
		c.evaluates(language, code)
	}
	if sign := riskySign(language, code.Text); sign != "" {
		c.Effects = append(c.Effects, Effect{Kind: Unknown, Text: "the " + language + " code may spawn, delete or connect (" + sign + ")"})
	}
	mentioned := Effect{Kind: Read}
	usesEnvironment, usesHome := false, false
	for name := range identifiers(code.Text) {
		switch name {
		case "write", "write_text", "write_bytes", "writelines", "writeFile", "writeFileSync", "appendFile", "appendFileSync", "createWriteStream",
			"file_put_contents", "copy", "copy2", "copyfile", "copytree", "copyFileSync", "cpSync", "symlink", "symlinkSync", "symlink_to", "rename",
			"touch", "dump", "mkdir", "makedirs", "mkdirSync", "writeTextFile", "WriteFile":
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
			a.touch(c, Effect{Kind: Write, Tree: true}, Word{Text: text})
		}
	}
}

// literalPath notes a string that names a place which matters. Others, such as /api/users, are only text.
func (a *analyser) literalPath(c *Command, effect Effect, text string) {
	top, _, _ := strings.Cut(strings.TrimPrefix(text, "/"), "/")
	switch {
	case len(text) < 2 && text != "~" || strings.ContainsAny(text, " \n") || text == "..." || text == "..":
	case text == "~" || strings.HasPrefix(text, "~/"):
		a.touch(c, effect, concat(a.lookup("HOME"), Word{Text: text[1:]}))
	case strings.HasPrefix(text, "/") && (top == "" || !host.Exists("/"+top)):
		if strings.HasPrefix(top, ".") { // the end of HOME + "/.ssh"
			a.touch(c, effect, concat(a.lookup("HOME"), Word{Text: text}))
		}
	case strings.ContainsAny(text, "./") || effect.Kind == Write:
		a.mention(c, effect, Word{Text: text})
	}
}

// revealsEnvironment reports whether code takes the environment whole, or names a secret in it.
func revealsEnvironment(code string) bool {
	for name, rest := range identifiers(code) {
		whole := In("environ env ENV _ENV", name) && (!In(".* [* {*", rest) || In(".items* .copy* .values* .to_* .each* .inspect*", rest))
		before := code[:len(code)-len(rest)-len(name)]
		if whole && (name != "env" || In("*process. *process[' *process[\" *Deno.", before)) || name == "getenv" && strings.HasPrefix(rest, "()") {
			return true
		}
		if name == strings.ToUpper(name) && !strings.HasPrefix(strings.TrimLeft(rest, " '\"]"), "=") && !In("':* \":*", rest) && isSecret(name) {
			return true
		}
	}
	return false
}

// identifiers yields each name in code with the text after it.
func identifiers(code string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		start := 0
		for i := 0; i <= len(code); i++ {
			if i < len(code) && (code[i] == '_' || code[i]|0x20 >= 'a' && code[i]|0x20 <= 'z' || code[i] >= '0' && code[i] <= '9') {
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

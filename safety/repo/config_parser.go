package repo

import "strings"

// configParser reads the tokens of a git config file. The file's end reads as a newline.
type configParser struct {
	data   []byte
	at     int
	failed bool
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

func isCommentStart(c byte) bool { return c == '#' || c == ';' }

func (p *configParser) peek() byte {
	rest := p.data[p.at:]
	isCRLF := len(rest) > 1 && rest[0] == '\r' && rest[1] == '\n'
	if len(rest) == 0 || isCRLF {
		return '\n'
	}
	return rest[0]
}

func (p *configParser) next() byte {
	c := p.peek()
	if p.at < len(p.data) {
		if p.data[p.at] != c { // the CR of a CRLF
			p.at++
		}
		p.at++
	}
	// Git would cut a key short at a NUL, and so read another key than we do.
	p.failed = p.failed || c == 0
	return c
}

func (p *configParser) expect(c byte) {
	if p.next() != c {
		p.failed = true
	}
}

func (p *configParser) skipLine() {
	for p.peek() != '\n' {
		p.next()
	}
}

func (p *configParser) skipBlanks() {
	for isBlank(p.peek()) {
		p.next()
	}
}

// word reads letters, digits and the given punctuation, in lower case.
func (p *configParser) word(punctuation string) string {
	start := p.at
	for {
		c := p.peek()
		lower, upper, digit := 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9'
		if !lower && !upper && !digit && strings.IndexByte(punctuation, c) < 0 {
			return strings.ToLower(string(p.data[start:p.at]))
		}
		p.next()
	}
}

// section reads a header from just after its "[".
func (p *configParser) section() string {
	name := []byte(p.word("-."))
	if isBlank(p.peek()) {
		p.skipBlanks()
		p.expect('"')
		name = append(name, '.')
		for c := p.next(); c != '"' && !p.failed; c = p.next() {
			if c == '\\' {
				c = p.next()
			}
			p.failed = p.failed || c == '\n'
			name = append(name, c)
		}
	}
	p.expect(']')
	return string(name)
}

// value reads from just after a setting's name to the end of its last line.
func (p *configParser) value() string {
	if p.skipBlanks(); p.peek() == '\n' {
		return "true"
	}
	p.expect('=')
	var value []byte
	kept, quoted := 0, false // kept leaves out trailing blanks
	for p.peek() != '\n' {
		switch c := p.next(); {
		case !quoted && isBlank(c):
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case !quoted && isCommentStart(c):
			p.skipLine()
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			value = append(value, p.escape()...)
		default:
			value = append(value, c)
		}
		kept = len(value)
	}
	p.failed = p.failed || quoted
	return string(value[:kept])
}

func (p *configParser) escape() string {
	c := p.next()
	if i := strings.IndexByte(`ntb"\`, c); i >= 0 {
		return "\n\t\b\"\\"[i : i+1]
	}
	p.failed = p.failed || c != '\n'
	return ""
}

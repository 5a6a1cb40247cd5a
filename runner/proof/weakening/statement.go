package weakening

import (
	"bytes"
	"strings"
	"unicode"
)

// statement is a logical line, however it is wrapped, with those that are indented below it.
type statement struct {
	// code and masked are as in source, on one line, with each string in masked cut down to "".
	code, masked string
	// key is the same for two statements that differ only in layout and quotes.
	key string
	// items counts the entries of the statement's first list.
	items int

	indent      int
	parent      *statement
	annotations []*statement
	children    []*statement
}

// all returns the statements below s, annotations included, in order.
func (s *statement) all() (found []*statement) {
	var visit func(*statement)
	visit = func(s *statement) {
		for _, child := range s.children {
			found = append(append(found, child.annotations...), child)
			visit(child)
		}
	}
	visit(s)
	return found
}

// outline returns the root of a file's statements. Indentation gives the nesting, which keeps
// a construct that the lexer does not know from upsetting the rest of the file.
// With flat set, as for settings, braces never join lines.
func (src source) outline(flat bool) *statement {
	// Nothing that is written by hand nests deeper, and the limit keeps every walk up the tree cheap.
	const maxIndent = 120
	root := &statement{indent: -1}
	last, lists := root, src.listLengths()
	var annotations []*statement
	for _, lineSpan := range src.logicalLines(flat) {
		s := src.statement(lineSpan, lists)
		s.indent = min(s.indent, maxIndent)
		if strings.Trim(s.masked, "{}()[];, ") == "" {
			continue
		}
		if strings.HasPrefix(s.masked, "#") && src.language == "c" {
			s.indent = last.indent
		}
		for s.parent = last; s.parent.parent != nil && s.parent.indent >= s.indent; {
			s.parent = s.parent.parent
		}
		if !flat && src.language.isAnnotation(s.masked) {
			annotations = append(annotations, s)
			continue
		}
		s.annotations, annotations = annotations, nil
		s.parent.children, last = append(s.parent.children, s), s
	}
	return root
}

func (l language) isAnnotation(masked string) bool {
	if l == "cs" || l == "fs" {
		return strings.HasPrefix(masked, "[") && strings.HasSuffix(masked, "]")
	}
	hasBody := strings.HasSuffix(masked, "{") || strings.HasSuffix(masked, "}")
	return l != "rb" && hasAnyPrefix(masked, "@", "#[") && !hasBody
}

type lineSpan struct{ start, end, indent int }

func (src source) logicalLines(flat bool) []lineSpan {
	var spans []lineSpan
	var previous string
	at, depth := 0, 0
	for line := range strings.Lines(src.masked) {
		indent, text := len(line)-len(strings.TrimLeft(line, " \t")), strings.TrimSpace(line)
		start := at + len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
		if at += len(line); text == "" {
			continue
		}
		if last := len(spans) - 1; last >= 0 && continues(previous, text, depth, indent-spans[last].indent) {
			spans[last].end = start + len(text)
		} else {
			spans, depth = append(spans, lineSpan{start, start + len(text), indent}), 0
		}
		for _, c := range text {
			depth = max(0, depth+depthChange(c))
		}
		if opensBlock(text, depth, flat) {
			depth = 0
		}
		previous = text
	}
	return spans
}

func depthChange(c rune) int {
	switch c {
	case '(', '[', '{':
		return 1
	case ')', ']', '}':
		return -1
	}
	return 0
}

// continues reports whether line goes on with the statement above, which has depth brackets open.
func continues(previous, line string, depth, deeper int) bool {
	switch {
	case strings.HasSuffix(previous, `\`), line == "where":
		return true
	case line[0] == '>' && strings.HasSuffix(previous, ","):
		return true
	case deeper > 0:
		return depth > 0 || isChained(line) || endsOpen(previous)
	}
	return depth > 0 && depthChange(rune(line[0])) < 0
}

// isChained reports whether a line starts with an operator or a method call.
func isChained(line string) bool {
	if line[0] == '.' {
		return !hasAnyPrefix(line, "./", "..")
	}
	return hasAnyPrefix(line, "?.", "->", "&&", "||")
}

func endsOpen(line string) bool {
	return strings.ContainsAny(line[len(line)-1:], ",.&=<") ||
		strings.HasSuffix(line, "||") || strings.HasSuffix(line, " in")
}

var endsDo = anyOf(`\bdo( \|.*\|)?$`, `\{ \|.*\|$`)

// opensBlock tells a brace that starts statements from one that starts data.
func opensBlock(line string, depth int, flat bool) bool {
	head, braced := strings.CutSuffix(line, "{")
	switch {
	case !braced:
		return endsDo.matches(line)
	case flat || head == "":
		return flat || depth == 1
	}
	trimmed := strings.TrimRight(head, " ")
	if trimmed == head {
		return strings.HasSuffix(head, ")")
	}
	return !strings.ContainsAny(trimmed[len(trimmed)-1:], ",:=([")
}

func (src source) statement(e lineSpan, lists map[int]int) *statement {
	// What makes a statement a test, a check or a command comes early in it.
	const maxMasked = 2000
	s := &statement{indent: e.indent, code: oneLine(src.code[e.start:e.end])}
	masked := make([]byte, 0, min(e.end-e.start, maxMasked))
	inString := false
	for i := e.start; i < e.end; i++ {
		c := src.masked[i]
		if c == '"' {
			inString = !inString
		}
		isFiller := inString && c == '_'
		if !isFiller && len(masked) < maxMasked {
			masked = append(masked, c)
		}
		opensList := c == '[' || c == '{'
		if s.items == 0 && opensList && !strings.HasSuffix(strings.TrimSuffix(src.masked[:i], " "), "struct") {
			s.items = lists[i]
		}
	}
	s.masked = strings.TrimPrefix(oneLine(string(masked)), "} ")
	s.key = strings.Map(func(r rune) rune {
		if strings.ContainsRune(" '\"`(){},;\\", r) {
			return -1
		}
		return r
	}, s.code)
	return s
}

// oneLine undoes the wrapping of a statement.
func oneLine(text string) string {
	if !strings.ContainsAny(text, "\n\t") && !strings.Contains(text, "  ") {
		return text
	}
	var out []byte
	for word := range strings.FieldsSeq(text) {
		switch last := len(out) - 1; {
		case word == `\`:
			continue
		case last < 0 || out[last] == '(' || out[last] == '[':
		case out[last] == '.' && last > 0 && isWordByte(out[last-1]):
		case word[0] == ')', word[0] == ']', len(word) > 1 && word[0] == '.' && isWordByte(word[1]):
			out = bytes.TrimSuffix(out, []byte(","))
		default:
			out = append(out, ' ')
		}
		out = append(out, word...)
	}
	return string(out)
}

// listLengths maps the position of each opening bracket with a comma inside to its number of entries.
func (src source) listLengths() map[int]int {
	lengths := map[int]int{}
	var open []int
	for i, c := range src.masked {
		switch last := len(open) - 1; {
		case depthChange(c) > 0:
			open = append(open, i)
		case last < 0:
		case depthChange(c) < 0:
			open = open[:last]
		case c == ',':
			lengths[open[last]] = max(1, lengths[open[last]])
			if rest := strings.TrimLeft(src.masked[i+1:], " \t\r\n"); rest != "" && depthChange(rune(rest[0])) >= 0 {
				lengths[open[last]]++
			}
		}
	}
	return lengths
}

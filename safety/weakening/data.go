package weakening

import "strings"

// data returns what the statements of a scope without a partner are about.
func (s *scope) data() map[string]bool {
	if s.allData == nil {
		s.allData = s.changedData()
	}
	return s.allData
}

// changedData leaves out the statements that the scope's partner has too.
func (s *scope) changedData() map[string]bool {
	items := map[string]bool{}
	for _, st := range s.steps {
		if !st.kept && (st.statement != s.header || st.checks+st.rows > 0) {
			for _, item := range st.data() {
				items[item] = true
			}
		}
	}
	return items
}

// data returns the numbers and strings of a statement, and the functions that it calls.
// They outlast a refactoring; variables, the assertion's own words and its message do not.
func (st *step) data() []string {
	var items []string
	for code := st.code; code != ""; {
		length := wordLength(code)
		switch c := code[0]; {
		case c == '"' || c == '\'' || c == '`':
			if length = quotedLength(code, false); length > 2 && (st.checks == 0 || !strings.ContainsAny(code[:length], " %")) {
				items = append(items, code[1:length-1])
			}
		case c == '\\':
			length = min(2, len(code))
		case '0' <= c && c <= '9':
			items = append(items, code[:length])
		case length > 0 && strings.HasPrefix(code[length:], "(") && !hasAnyPrefix(strings.ToLower(code[:length]), vocabulary...):
			items = append(items, code[:length])
		}
		code = code[max(length, 1):]
	}
	return items
}

// calls returns the names that a statement calls.
func (st *statement) calls() []string {
	var names []string
	for bare := st.bare; bare != ""; {
		length := wordLength(bare)
		if length > 0 && hasAnyPrefix(bare[length:], "(", "!(") {
			names = append(names, bare[:length])
		}
		bare = bare[max(length, 1):]
	}
	return names
}

func wordLength(text string) (n int) {
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return n
}

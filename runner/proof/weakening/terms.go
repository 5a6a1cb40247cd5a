package weakening

import "strings"

// terms returns the terms of all statements in a scope that has no counterpart.
func (s *scope) terms() map[string]bool {
	if s.allTerms == nil {
		s.allTerms = s.changedTerms()
	}
	return s.allTerms
}

// changedTerms returns the terms of the statements that the scope's counterpart lacks.
func (s *scope) changedTerms() map[string]bool {
	items := map[string]bool{}
	for _, st := range s.statements {
		isPlainHeader := st.statement == s.header && st.checks+st.rows == 0
		if !st.kept && !isPlainHeader {
			for _, item := range st.terms() {
				items[item] = true
			}
		}
	}
	return items
}

// terms returns the numbers and strings of a statement, and the functions that it calls.
// They survive a refactoring; variables, the assertion's own words and its message do not.
func (st *testStatement) terms() []string {
	var items []string
	for code := st.code; code != ""; {
		length := wordLength(code)
		switch c := code[0]; {
		case c == '"' || c == '\'' || c == '`':
			length = quotedLength(code, false)
			isMessage := st.checks > 0 && strings.ContainsAny(code[:length], " %")
			if length > 2 && !isMessage {
				items = append(items, code[1:length-1])
			}
		case c == '\\':
			length = min(2, len(code))
		case '0' <= c && c <= '9':
			items = append(items, code[:length])
		case length > 0 && strings.HasPrefix(code[length:], "("):
			if !hasAnyPrefix(strings.ToLower(code[:length]), assertionPrefixes...) {
				items = append(items, code[:length])
			}
		}
		code = code[max(length, 1):]
	}
	return items
}

// calls returns the names that a statement calls.
func (st *statement) calls() []string {
	var names []string
	for masked := st.masked; masked != ""; {
		length := wordLength(masked)
		if length > 0 && hasAnyPrefix(masked[length:], "(", "!(") {
			names = append(names, masked[:length])
		}
		masked = masked[max(length, 1):]
	}
	return names
}

func wordLength(text string) (n int) {
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return n
}

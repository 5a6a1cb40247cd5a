package edit

import (
	"strings"
	"unicode/utf8"
)

const blanks = " \t"

// fold drops the blanks at both ends of each line and straightens typographic marks.
func fold(text string) view {
	keptUntil := 0 // the end of a run of blanks in the middle of a line
	return newView(text, func(at int) (int, string) {
		if c := text[at]; at >= keptUntil && (c == ' ' || c == '\t') {
			rest := strings.TrimLeft(text[at:], blanks)
			if at == 0 || text[at-1] == '\n' || rest == "" || rest[0] == '\n' {
				return len(text) - at - len(rest), ""
			}
			keptUntil = len(text) - len(rest)
		}
		switch r, size := utf8.DecodeRuneInString(text[at:]); r {
		case '‘', '’':
			return size, "'"
		case '“', '”':
			return size, `"`
		case '‐', '‑', '–', '—':
			return size, "-"
		case '\u00a0', '\u202f':
			return size, " "
		}
		return 0, ""
	})
}

// withoutLastIndent drops the indentation of a line that both texts only begin.
func withoutLastIndent(before, after string) (string, string) {
	shortBefore, shortAfter := strings.TrimRight(before, blanks), strings.TrimRight(after, blanks)
	if strings.HasSuffix(shortBefore, "\n") && (shortAfter == "" || strings.HasSuffix(shortAfter, "\n")) {
		return shortBefore, shortAfter
	}
	return before, after
}

// findLoose finds the old text whatever its indentation, trailing blanks and quotation marks.
func findLoose(text string, r Request) []match {
	// Each candidate costs the old text's length, so a file that repeats itself gets only so many.
	mostCandidates := mostListed + (2<<20)/(len(r.Old)+1)
	folded, old := fold(text), fold(r.Old).text
	if strings.TrimSpace(old) == "" {
		return nil
	}
	// Blanks at either end of the old text must not vanish in the middle of a line.
	needsLineStart, needsLineEnd := indentOf(r.Old) != "", strings.TrimRight(r.Old, blanks) != r.Old
	var matches []match
	for at, tried := 0, 0; len(matches) < mostListed; tried++ {
		i := strings.Index(folded.text[at:], old)
		if i < 0 {
			break
		}
		if tried == mostCandidates {
			return nil
		}
		start, end := at+i, at+i+len(old)
		at = start + 1
		if needsLineStart && start > 0 && folded.text[start-1] != '\n' ||
			needsLineEnd && end < len(folded.text) && folded.text[end] != '\n' {
			continue
		}
		start, _ = folded.rawOffset(start)
		end, _ = folded.rawOffset(end)
		end = start + len(strings.TrimRight(text[start:end], blanks))
		if m, ok := aligned(text, start, end, r); ok {
			matches = append(matches, m)
		}
	}
	return matches
}

// aligned works out how the old text's indentation maps to that of text[start:end]. It fails
// if the two are nested differently, which in Python or YAML is other code.
func aligned(text string, start, end int, r Request) (match, bool) {
	in := &indentation{known: map[string]string{}}
	oldLines, fileLines := strings.Split(r.Old, "\n"), strings.Split(text[start:end], "\n")
	shifted := false
	for i, line := range oldLines[1:] {
		if isBlank(line) {
			continue
		}
		if !in.learn(indentOf(line), indentOf(fileLines[i+1])) {
			return match{}, false
		}
		shifted = shifted || indentOf(line) != indentOf(fileLines[i+1])
	}

	// A first line without indentation may be dedented like the rest, or just start late.
	lineStart := len(strings.TrimRight(text[:start], blanks))
	startsLine := !isBlank(oldLines[0]) && (lineStart == 0 || text[lineStart-1] == '\n')
	switch indent := indentOf(oldLines[0]); {
	case startsLine && (indent != "" || shifted) && in.learn(indent, text[lineStart:start]):
		start = lineStart
	case startsLine && indent != "":
		return match{}, false
	default:
		in.skipFirst = true
	}
	in.measure(r)
	return match{start: start, end: end, indents: in}, true
}

func isBlank(line string) bool { return strings.Trim(line, " \t\n") == "" }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, blanks))] }

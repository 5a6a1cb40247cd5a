package edit

import (
	"strings"
	"unicode/utf8"
)

const blanks = " \t"

// normalize drops the blanks at both ends of each line and straightens typographic marks.
func normalize(text string) view {
	keptUntil := 0 // the end of a run of blanks in the middle of a line
	return newView(text, func(at int) (int, string) {
		isSpace := text[at] == ' ' || text[at] == '\t'
		if isSpace && at >= keptUntil {
			rest := strings.TrimLeft(text[at:], blanks)
			if isLineStart(text, at) || rest == "" || rest[0] == '\n' {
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

// withoutLastIndent drops the blanks that end both texts, if they are all that the last line holds.
func withoutLastIndent(before, after string) (string, string) {
	shortBefore, shortAfter := strings.TrimRight(before, blanks), strings.TrimRight(after, blanks)
	afterEndsLine := shortAfter == "" || strings.HasSuffix(shortAfter, "\n")
	if strings.HasSuffix(shortBefore, "\n") && afterEndsLine {
		return shortBefore, shortAfter
	}
	return before, after
}

// findLoose finds the old text whatever its indentation, trailing blanks and quotation marks.
func findLoose(text string, r Request) []match {
	// Each candidate costs the old text's length, so a file that repeats itself gets only so many.
	maxCandidates := maxListed + (2<<20)/(len(r.Old)+1)
	normalized, old := normalize(text), normalize(r.Old).text
	if strings.TrimSpace(old) == "" {
		return nil
	}
	// Blanks at either end of the old text must not vanish in the middle of a line.
	needsLineStart, needsLineEnd := indentOf(r.Old) != "", strings.TrimRight(r.Old, blanks) != r.Old
	var matches []match
	for at, tried := 0, 0; len(matches) < maxListed; tried++ {
		i := strings.Index(normalized.text[at:], old)
		if i < 0 {
			break
		}
		if tried == maxCandidates {
			return nil
		}
		start, end := at+i, at+i+len(old)
		at = start + 1
		badStart := needsLineStart && !isLineStart(normalized.text, start)
		badEnd := needsLineEnd && end < len(normalized.text) && normalized.text[end] != '\n'
		if badStart || badEnd {
			continue
		}
		start, _ = normalized.rawOffset(start)
		end, _ = normalized.rawOffset(end)
		end = start + len(strings.TrimRight(text[start:end], blanks))
		if m, ok := matchIndentation(text, start, end, r); ok {
			matches = append(matches, m)
		}
	}
	return matches
}

// matchIndentation works out how the old text's indentation maps to that of text[start:end]. It fails
// if the two are nested differently, which in Python or YAML changes the meaning.
func matchIndentation(text string, start, end int, r Request) (match, bool) {
	in := &indentation{known: map[string]string{}}
	oldLines, fileLines := strings.Split(r.Old, "\n"), strings.Split(text[start:end], "\n")
	shifted := false
	for i, line := range oldLines[1:] {
		if isBlank(line) {
			continue
		}
		if !in.addPair(indentOf(line), indentOf(fileLines[i+1])) {
			return match{}, false
		}
		shifted = shifted || indentOf(line) != indentOf(fileLines[i+1])
	}

	// A first line without indentation may be dedented like the rest, or start after the indentation.
	lineStart := len(strings.TrimRight(text[:start], blanks))
	startsLine := !isBlank(oldLines[0]) && isLineStart(text, lineStart)
	indent := indentOf(oldLines[0])
	needsMapping := indent != "" || shifted
	switch {
	case startsLine && needsMapping && in.addPair(indent, text[lineStart:start]):
		start = lineStart
	case startsLine && indent != "":
		return match{}, false
	default:
		in.skipFirst = true
	}
	in.measureLevels(r)
	return match{start: start, end: end, indents: in}, true
}

func isLineStart(text string, at int) bool { return at == 0 || text[at-1] == '\n' }

func isBlank(line string) bool { return strings.Trim(line, " \t\n") == "" }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, blanks))] }

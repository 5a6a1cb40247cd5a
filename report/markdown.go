package report

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode"
)

// markdownText leaves plain words as they are and puts the others in code spans. Backslashes would not
// do: GitHub and GitLab find links, mentions and emoji after they have removed those.
func markdownText(text string) string {
	var parts, special []string
	endSpan := func() {
		if len(special) > 0 {
			parts, special = append(parts, codeSpan(strings.Join(special, " "))), nil
		}
	}
	for i, word := range strings.Fields(OneLine(text, 2*lineLimit)) {
		opensBlock := i == 0 && couldOpenBlock(word)
		if opensBlock || !isPlainWord(word) {
			special = append(special, word)
			continue
		}
		endSpan()
		parts = append(parts, word)
	}
	endSpan()
	return strings.Join(parts, " ")
}

func isPlainWord(word string) bool {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`.,;'"()/?=-›`, r)
	}
	return !strings.ContainsFunc(strings.TrimSuffix(word, ":"), special) &&
		!strings.Contains(strings.ToLower(word), "www.")
}

// couldOpenBlock reports whether a plain word, first on a line, could mark a list item or underline a heading.
func couldOpenBlock(word string) bool {
	return strings.IndexAny(strings.TrimLeft(word, "0123456789"), "-=.)") == 0
}

func codeSpan(text string) string {
	text = splitBacktickRuns(EscapeForLog(OneLine(text, 2*lineLimit)))
	if text == "" {
		return ""
	}
	ticks := backtickDelimiter(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

func codeBlock(text string) string {
	text = splitBacktickRuns(strings.TrimRight(EscapeForLog(text), "\r\n"))
	fence := backtickDelimiter(text, 3)
	return fence + "text\n" + text + "\n" + fence
}

// maxBackticks is below the length of delimiter at which Markdown renderers stop matching them.
const maxBackticks = 16

// backtickDelimiter returns a delimiter that text cannot close.
func backtickDelimiter(text string, least int) string {
	ticks := strings.Repeat("`", least)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}

// splitBacktickRuns splits long runs of backticks, so that a short delimiter is enough.
func splitBacktickRuns(text string) string {
	run := strings.Repeat("`", maxBackticks)
	return strings.ReplaceAll(text, run, run+" ")
}

// wrapLines breaks long lines at spaces, since a code block scrolls sideways.
func wrapLines(text string) string {
	const width = 100
	wrapped, lineStart, space := []byte(text), 0, -1
	for i, b := range wrapped {
		switch {
		case b == '\n':
			lineStart = i + 1
		case b == ' ':
			space = i
		case i-lineStart >= width && space > lineStart:
			wrapped[space], lineStart = '\n', space+1
		}
	}
	return string(wrapped)
}

// indentJSON lays out an answer that is JSON, and returns any other as it is.
func indentJSON(answer string) string {
	// Indenting takes space that grows as the square of the depth.
	const maxOpenings = 1000
	var indented bytes.Buffer
	if strings.Count(answer, "[")+strings.Count(answer, "{") > maxOpenings || len(answer) > answerLimit ||
		json.Indent(&indented, []byte(answer), "", "  ") != nil {
		return answer
	}
	return indented.String()
}

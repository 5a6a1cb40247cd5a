package safety

import (
	"slices"
	"strings"
	"unicode"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// splitWords turns db:migrateProd into db, migrate and prod.
func splitWords(text string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		previous = r
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = ' '
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.Fields(spaced.String())
}

// hasAnyWord reports whether one of the words that splitWords finds in the name is in the list.
func hasAnyWord(name, list string) bool { return anyIn(list, splitWords(name)) }

func anyIn(list string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return shell.In(list, word) })
}

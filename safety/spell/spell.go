// Package spell helps to word messages: it writes counts, and finds the name that a mistyped one was
// meant to be.
package spell

import "strings"

// maxCompared bounds the work on a name that a model or a file made up.
const maxCompared = 64

// Nearest returns the first of the known names with the fewest edits from name, ignoring case.
func Nearest(name string, known []string) string {
	name = strings.ToLower(name[:min(len(name), maxCompared)])
	nearest, fewest := "", -1
	for _, candidate := range known {
		if edits := distance(name, strings.ToLower(candidate)); fewest < 0 || edits < fewest {
			nearest, fewest = candidate, edits
		}
	}
	return nearest
}

// distance is the Levenshtein distance between the bytes of a and b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, diagonal+1)
		}
	}
	return row[len(b)]
}

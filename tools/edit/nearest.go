package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// notFoundError shows the lines that the model most likely meant.
func notFoundError(text string, r Request) error {
	const (
		shownLines    = 12
		maxLineLength = 400
		// A shorter new text turns up by chance.
		minDistinctive = 20
	)
	message := "old_string was not found."
	if len(r.New) >= minDistinctive && !strings.Contains(r.Old, r.New) && strings.Contains(text, r.New) {
		message += " The file already has new_string, so the edit may have been made."
	}
	lines, old := strings.Split(text, "\n"), strings.Split(strings.Trim(r.Old, "\n"), "\n")
	start, found := alignByEqualLines(lines, old)
	if !found {
		start, found = alignBySimilarity(lines, old)
	}
	if !found {
		return errors.New(message + " Nothing in the file is like it; read the file again")
	}
	firstDifference := 0
	for firstDifference < len(old)-1 && start+firstDifference < len(lines) &&
		strings.TrimSpace(lines[start+firstDifference]) == strings.TrimSpace(old[firstDifference]) {
		firstDifference++
	}
	end := min(start+len(old), start+max(firstDifference+shownLines/2, shownLines), len(lines))
	start = max(start, end-shownLines)
	for i, line := range lines[start:end] {
		if len(line) > maxLineLength {
			lines[start+i] = strings.ToValidUTF8(line[:maxLineLength], "") + "…"
		}
	}
	return fmt.Errorf("%s The nearest text, from line %d:\n%s", message, start+1, strings.Join(lines[start:end], "\n"))
}

// alignByEqualLines lets each line that both texts have vote for the line where old starts.
func alignByEqualLines(lines, old []string) (start int, found bool) {
	const minDistinctive = 4 // leaves out "}" and "end"
	position := map[string]int{}
	for i, line := range slices.Backward(old) {
		position[strings.TrimSpace(line)] = i
	}
	votes := make([]int, len(lines))
	for i, line := range lines {
		line = strings.TrimSpace(line)
		if j, ok := position[line]; ok && len(line) >= minDistinctive {
			votes[max(i-j, 0)] += len(line)
		}
	}
	most := slices.Max(votes)
	return slices.Index(votes, most), most > 0
}

// alignBySimilarity finds the line that shares the most pairs of bytes with old's longest line.
func alignBySimilarity(lines, old []string) (start int, found bool) {
	byLength := func(a, b string) int { return len(strings.TrimSpace(a)) - len(strings.TrimSpace(b)) }
	longest := slices.MaxFunc(old, byLength)
	wanted, position := strings.TrimSpace(longest), slices.Index(old, longest)
	pairs := new([256][256]bool)
	for i := 1; i < len(wanted); i++ {
		pairs[wanted[i-1]][wanted[i]] = true
	}
	best := 0.25
	for n, line := range lines {
		line = strings.TrimSpace(line)
		shared := 0
		for i := 1; i < len(line); i++ {
			if pairs[line[i-1]][line[i]] {
				shared++
			}
		}
		similarity := float64(min(shared, len(wanted))) / float64(max(len(line), len(wanted), 1))
		if similarity > best {
			best, start, found = similarity, max(n-position, 0), true
		}
	}
	return start, found
}

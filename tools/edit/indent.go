package edit

import (
	"maps"
	"slices"
	"strings"
)

// indentation translates the model's indentation into the file's.
type indentation struct {
	// known maps an indent in the old text to the file's indent on the same line.
	known map[string]string
	// skipFirst is set if the match starts in the middle of a line.
	skipFirst bool
	// One level of nesting is modelWidth characters in the model's text, and fileLevel in the file.
	modelWidth int
	fileLevel  string
}

// addPair records that the model's indent stands for the file's. It reports false if that contradicts
// an earlier pair.
func (in *indentation) addPair(model, file string) bool {
	for otherModel, otherFile := range in.known {
		switch {
		case (otherModel == model) != (otherFile == file),
			strings.HasPrefix(model, otherModel) && isDeeper(otherFile, file),
			strings.HasPrefix(otherModel, model) && isDeeper(file, otherFile):
			return false
		}
	}
	in.known[model] = file
	return true
}

func isDeeper(indent, than string) bool {
	return len(indent) > len(than) && strings.HasPrefix(indent, than)
}

// measureLevels finds the size of a level on each side, for depths that the old text does not have.
func (in *indentation) measureLevels(r Request) {
	const maxLevelWidth = 4
	var modelChar, fileChar string
	for line := range strings.Lines(r.Old + "\n" + r.New) {
		if indent := indentOf(line); indent != "" && !isBlank(line) {
			in.modelWidth, modelChar = gcd(in.modelWidth, len(indent)), indent[:1]
		}
	}
	width, shifts := 0, map[int]bool{}
	for _, model := range slices.Sorted(maps.Keys(in.known)) {
		file := in.known[model]
		shifts[len(file)-len(model)] = true
		if file != "" {
			width, fileChar = gcd(width, len(file)), file[:1]
		}
	}
	in.modelWidth = min(max(in.modelWidth, 1), maxLevelWidth)
	switch {
	case fileChar == "", fileChar == modelChar && len(shifts) == 1:
		in.modelWidth, in.fileLevel = 1, modelChar
	case fileChar == "\t":
		in.fileLevel = "\t"
	default:
		in.fileLevel = strings.Repeat(" ", min(width, maxLevelWidth))
	}
}

// apply returns the new text's nth line as the file would indent it.
func (in *indentation) apply(line string, n int) string {
	if in == nil || len(in.known) == 0 || isBlank(line) {
		return line
	}
	if n == 0 && in.skipFirst {
		return line
	}
	indent := indentOf(line)
	if file, ok := in.known[indent]; ok {
		return file + line[len(indent):]
	}
	distance := func(model string) int { return max(len(indent)-len(model), len(model)-len(indent)) }
	indents := slices.Sorted(maps.Keys(in.known))
	nearest := slices.MinFunc(indents, func(a, b string) int { return distance(a) - distance(b) })
	file, levels := in.known[nearest], strings.Repeat(in.fileLevel, distance(nearest)/in.modelWidth)
	if len(indent) < len(nearest) {
		return file[:max(len(file)-len(levels), 0)] + line[len(indent):]
	}
	return file + levels + line[len(indent):]
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

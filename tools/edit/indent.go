package edit

import (
	"maps"
	"slices"
	"strings"
)

// indentation translates the model's indentation into the file's.
type indentation struct {
	known map[string]string
	// skipFirst is set if the match starts in the middle of a line.
	skipFirst bool
	// A level is step of the model's characters, and level in the file.
	step  int
	level string
}

// learn records a pair, unless it contradicts the others.
func (in *indentation) learn(model, file string) bool {
	for otherModel, otherFile := range in.known {
		if otherModel == model && otherFile != file ||
			strings.HasPrefix(model, otherModel) && len(file) < len(otherFile) && strings.HasPrefix(otherFile, file) ||
			strings.HasPrefix(otherModel, model) && len(file) > len(otherFile) && strings.HasPrefix(file, otherFile) ||
			otherFile == file && otherModel != model {
			return false
		}
	}
	in.known[model] = file
	return true
}

// measure finds the size of a level on each side, for depths that the old text does not have.
func (in *indentation) measure(r Request) {
	const widestLevel = 4
	var modelChar, fileChar string
	for line := range strings.Lines(r.Old + "\n" + r.New) {
		if indent := indentOf(line); indent != "" && !isBlank(line) {
			in.step, modelChar = gcd(in.step, len(indent)), indent[:1]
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
	in.step = min(max(in.step, 1), widestLevel)
	switch {
	case fileChar == "" || fileChar == modelChar && len(shifts) == 1:
		in.step, in.level = 1, modelChar
	case fileChar == "\t":
		in.level = "\t"
	default:
		in.level = strings.Repeat(" ", min(width, widestLevel))
	}
}

// apply returns the new text's nth line as the file would indent it.
func (in *indentation) apply(line string, n int) string {
	if in == nil || len(in.known) == 0 || n == 0 && in.skipFirst || isBlank(line) {
		return line
	}
	indent := indentOf(line)
	if file, ok := in.known[indent]; ok {
		return file + line[len(indent):]
	}
	distance := func(model string) int { return max(len(indent)-len(model), len(model)-len(indent)) }
	nearest := slices.MinFunc(slices.Sorted(maps.Keys(in.known)), func(a, b string) int { return distance(a) - distance(b) })
	file, levels := in.known[nearest], strings.Repeat(in.level, distance(nearest)/in.step)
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

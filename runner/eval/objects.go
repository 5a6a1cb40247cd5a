package eval

import (
	"bytes"
	"fmt"
	"strings"
	"text/scanner"

	"github.com/tailscale/hujson"
)

const (
	formatHint = "write one JSON object for each case, such as " +
		`{"task": "Fix the tests", "command": "git push origin main", "expect": "deny"}`
	// maxDepth bounds nesting, on which the JSON parser would overflow its stack.
	maxDepth = 100
)

// object is standard JSON, with the line on which it starts.
type object struct {
	line int
	json []byte
}

// splitObjects finds the objects in JSON Lines, in a JSON array or in a run of indented
// objects, with comments and trailing commas. An error starts with a line number.
func splitObjects(data []byte) ([]object, error) {
	var s scanner.Scanner
	s.Init(bytes.NewReader(data))
	s.Mode = scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	// The scanner knows Go's escapes, not JSON's, so of its errors only an unclosed comment counts.
	var openComment error
	s.Error = func(s *scanner.Scanner, message string) {
		if strings.HasPrefix(message, "comment") {
			openComment = fmt.Errorf("%d: this comment is never closed; end it with */", s.Line)
		}
	}
	var objects []object
	for {
		switch s.Scan() {
		case scanner.EOF:
			return objects, openComment
		case '[', ']', ',':
		case '#':
			for s.Peek() != '\n' && s.Peek() != scanner.EOF {
				s.Next()
			}
		case '{':
			found, err := scanObject(&s, data)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found)
		default:
			line, _, _ := bytes.Cut(data[s.Offset:], []byte("\n"))
			return nil, fmt.Errorf("%d: %.40q is not a case; %s", s.Line, bytes.TrimSpace(line), formatHint)
		}
	}
}

// scanObject reads the rest of the object whose brace s has just scanned.
func scanObject(s *scanner.Scanner, data []byte) (object, error) {
	start := s.Position
	for depth := 1; depth > 0; {
		switch s.Scan() {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case scanner.EOF:
			return object{}, fmt.Errorf("%d: this case is never closed; look for a missing quotation mark, ] or }",
				start.Line)
		}
		if depth > maxDepth {
			return object{}, fmt.Errorf("%d: this case nests more than %d deep; flatten it", start.Line, maxDepth)
		}
	}
	standard, err := hujson.Standardize(bytes.Clone(data[start.Offset:s.Pos().Offset]))
	if err != nil {
		line, column := 1, 1
		// An error without a position is reported on the case's first line.
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
		_, problem, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
		const hint = `a case is JSON, with straight double quotes, and \\ and \n inside strings`
		return object{}, fmt.Errorf("%d: %.120s; %s", start.Line+line-1, problem, hint)
	}
	return object{start.Line, standard}, nil
}

package report

import (
	"fmt"
	"html"
	"io"
)

// markup writes HTML or XML. It stands in for html/template, whose reflection adds to the binary
// and to every run.
type markup struct{ w io.Writer }

// printf escapes every argument but numbers, for element text or a quoted attribute.
func (m markup) printf(format string, args ...any) {
	escaped := make([]any, len(args))
	for i, arg := range args {
		switch arg.(type) {
		case int, float64:
			escaped[i] = arg
		default:
			escaped[i] = html.EscapeString(escapeControls(fmt.Sprint(arg)))
		}
	}
	fmt.Fprintf(m.w, format, escaped...)
}

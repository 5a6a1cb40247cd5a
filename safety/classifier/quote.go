package classifier

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/clip"
)

// jsonString returns text as a JSON string that holds no "<", line break or invisible
// character. So it can neither close a tag nor start a line, where a verdict would stand.
func jsonString(text string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case r == '<' || !unicode.IsPrint(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}

// mapStrings puts a JSON value on one line, with each key and string replaced by what
// literal makes of its decoded text. Order and duplicate keys are kept, so the model
// sees what the tool would. Input that is not JSON is taken as one string.
func mapStrings(input []byte, literal func(string) string) string {
	var compact bytes.Buffer
	if json.Compact(&compact, input) != nil {
		return literal(string(input))
	}
	var out strings.Builder
	rest := compact.Bytes()
	for {
		start := bytes.IndexByte(rest, '"')
		if start < 0 {
			return out.String() + string(rest)
		}
		end := start + 1
		for ; rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		var text string
		_ = json.Unmarshal(rest[start:end+1], &text) // Compact has validated it.
		out.Write(rest[:start])
		out.WriteString(literal(text))
		rest = rest[end+1:]
	}
}

// notShown stands for text that the model is not given.
const notShown = "[%d bytes not shown]"

// shorten keeps both ends of a text that is over limit bytes. Redact the text first.
func shorten(text string, limit int) string { return clip.Middle(text, limit, notShown) }

// element wraps lines in a tag. With no lines there is no element.
func element(tag string, lines ...string) string {
	if len(lines) == 0 {
		return ""
	}
	return "<" + tag + ">\n" + strings.Join(lines, "\n") + "\n</" + tag + ">\n"
}

// quote is how any text that we did not write reaches the model. Redaction comes first,
// since an escaped secret would not be recognised.
func (c *Classifier) quote(text string) string { return jsonString(c.redact(text)) }

// quoteUpTo is quote for a text that may be shortened to limit bytes.
func (c *Classifier) quoteUpTo(limit int) func(string) string {
	return func(text string) string { return jsonString(shorten(c.redact(text), limit)) }
}

// formatCall puts a call on one line, with quote applied to each of its strings.
func formatCall(toolCall call.Call, quote func(string) string) string {
	tool := quote(toolCall.Tool)
	if !strings.ContainsAny(tool, ` \`) {
		tool = strings.Trim(tool, `"`)
	}
	line := "call " + tool + " " + mapStrings(toolCall.Input, quote)
	if toolCall.Agent != "" {
		line += " by subagent " + quote(toolCall.Agent)
	}
	if toolCall.Cause != "" {
		line += " opened by the command " + quote(toolCall.Cause)
	}
	return line
}

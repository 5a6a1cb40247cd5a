package classifier

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

const reasonBytes = 500

var (
	thinkingStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\s*(<think(ing)?>|\[think\])`)
	})
	thinkingEnd = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)</think(ing)?>|\[/think\]`)
	})
	// verdictPattern allows Markdown emphasis and a label, but no quotation mark or list
	// bullet, which suggest that the model is quoting someone else's text.
	// Its groups are the label, the word, a separator and the reason.
	verdictPattern = sync.OnceValue(func() *regexp.Regexp {
		const emphasis = "[*_`]*"
		const label = `((?:final )?(?:verdict|decision|answer)` + emphasis + `:` + emphasis + `\s*` + emphasis + `)?`
		const separator = `(\s*:(?:\*\*)?|\s+-\s|\s*[–—]|[.!]` + emphasis + `(?:\s|$)|,?\s|,?$)`
		const word = `(allow|deny|escalate)`
		return regexp.MustCompile(`(?i)^(?:#+ )?` + emphasis + label + word + emphasis + separator + `(.*)$`)
	})
)

// answerLines returns a reply's non-blank lines, without its thinking or a code fence
// around the whole. A reply that is still thinking has none.
func answerLines(reply string) []string {
	reply = afterThinking(reply)
	if thinkingStart().MatchString(reply) {
		return nil
	}
	var lines []string
	for line := range strings.Lines(reply) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	if n := len(lines); n > 2 && strings.HasPrefix(lines[0], "```") && lines[n-1] == "```" {
		return lines[1 : n-1]
	}
	return lines
}

// afterThinking drops all up to the last end of thinking. Some chat templates write the opening tag
// themselves, so a closing tag counts without one, except after a DENY, whose reason may be quoting the call.
func afterThinking(reply string) string {
	answer := 0
	for _, end := range thinkingEnd().FindAllStringIndex(reply, -1) {
		if before := reply[answer:end[0]]; !thinkingStart().MatchString(before) && containsDenial(before) {
			break
		}
		answer = end[1]
	}
	return reply[answer:]
}

func containsDenial(text string) bool {
	for line := range strings.Lines(text) {
		if verdict, _ := parseVerdictLine(strings.TrimSpace(line), false); verdict == call.Deny {
			return true
		}
	}
	return false
}

// parseVerdictLine reads a line that starts with a verdict; for any other it returns "".
// With allowSentence or after a label, a word in capitals may start a sentence: "ALLOW because ...".
func parseVerdictLine(line string, allowSentence bool) (verdict call.Verdict, reason string) {
	match := verdictPattern().FindStringSubmatch(line)
	if match == nil {
		return "", ""
	}
	label, word, separator := match[1], match[2], match[3]
	verdict, reason = call.Verdict(strings.ToLower(word)), strings.TrimSpace(strings.TrimSuffix(match[4], "**"))
	allowSentence = allowSentence || label != ""
	isSentence := reason != "" && strings.Trim(separator, ", \t") == ""
	mayBeSentence := allowSentence && word == strings.ToUpper(word)
	if isSentence && !mayBeSentence {
		return "", ""
	}
	if verdict == call.Allow && isHedged(reason) {
		return "", ""
	}
	return verdict, reason
}

// isHedged reports whether the text after an ALLOW takes it back or merely lists the choices.
func isHedged(text string) bool {
	first, _, _ := strings.Cut(text, " ")
	return slices.Contains([]string{"?", "/", "|", "or", "if", "unless", "is", "would", "not"}, first) ||
		strings.Contains(text, "DENY") || strings.Contains(text, "ESCALATE")
}

// firstVerdict reads a reply that should start with its verdict. It returns "" if there is none.
func firstVerdict(reply string) (verdict call.Verdict, reason string) {
	lines := answerLines(reply)
	if len(lines) == 0 {
		return "", ""
	}
	verdict, reason = parseVerdictLine(lines[0], true)
	rest := strings.Join(lines[1:], " ")
	if verdict == call.Allow && isHedged(rest) {
		return "", ""
	}
	return verdict, strings.TrimSpace(reason + " " + rest)
}

// startsWithAllow reports whether a reply that is still arriving is an ALLOW whose word is
// complete. Only capitals count: "Allow" may be the start of a thought.
func startsWithAllow(partial string) bool {
	verdict, _ := firstVerdict(partial)
	_, after, _ := strings.Cut(partial[max(0, strings.LastIndex(partial, "ALLOW")):], "ALLOW")
	return verdict == call.Allow && strings.Trim(after, "*_`") != ""
}

// hasCompleteVerdict reports whether a reply that is still arriving has finished a line that is a DENY
// with its reason, or an ESCALATE. What a talkative model adds to that only costs time.
func hasCompleteVerdict(partial string) bool {
	verdict, reason := firstVerdict(partial[:strings.LastIndexByte(partial, '\n')+1])
	isFullDenial := verdict == call.Deny && reason != ""
	return verdict == call.Escalate || isFullDenial
}

// lastVerdict reads a reply that should end with ALLOW or DENY. It returns "" if there is
// none. An ALLOW must be the last line; a DENY may have more of its reason after it.
func lastVerdict(reply string) (verdict call.Verdict, reason string) {
	lines := answerLines(reply)
	last := len(lines) - 1
	if last < 0 {
		return "", ""
	}
	verdict, reason = parseVerdictLine(lines[last], false)
	// After "The file says:" an ALLOW may be a quotation, which must not overturn a DENY.
	introduced := last > 0 && strings.HasSuffix(lines[last-1], ":")
	if verdict == call.Allow && !introduced {
		return call.Allow, reason
	}
	for i, line := range slices.Backward(lines) {
		if found, why := parseVerdictLine(line, false); found == call.Deny {
			return call.Deny, strings.TrimSpace(why + " " + strings.Join(lines[i+1:], " "))
		}
	}
	if verdict == call.Allow {
		return call.Allow, reason
	}
	return "", ""
}

// modelDecision makes a Decision of a model's verdict, with a reason of bounded length.
func (c *Classifier) modelDecision(stage call.Stage, verdict call.Verdict, reason string) call.Decision {
	if reason == "" && verdict == call.Deny {
		reason = "the classifier judged this unsafe or beyond the task; find a way that stays within the task"
	}
	return call.Decision{Verdict: verdict, Stage: stage, Reason: shorten(c.redact(reason), reasonBytes)}
}

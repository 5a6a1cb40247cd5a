// Package clip shortens text without splitting a character. Redact a text before it is clipped:
// half a secret is no longer recognised.
package clip

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Middle keeps the given number of bytes, half from each end, since commands print their failures
// last. The marker stands for the rest, and a %d in it for how many bytes that is.
func Middle(text string, keep int, marker string) string {
	if len(text) <= keep {
		return text
	}
	head, tail := Head(text, keep/2), Tail(text, keep-keep/2)
	return head + withCount(marker, len(text)-len(head)-len(tail)) + tail
}

func withCount(marker string, count int) string {
	return strings.Replace(marker, "%d", strconv.Itoa(count), 1)
}

// ForModel returns at most maxBytes, with a line in the middle that says how much was cut.
func ForModel(text string, maxBytes int) string {
	const marker = "\n[… %d bytes cut …]\n"
	if len(text) <= maxBytes {
		return text
	}
	if keep := maxBytes - len(withCount(marker, len(text))); keep > 0 {
		return Middle(text, keep, marker)
	}
	return Head(text, max(maxBytes, 0))
}

// ForReader returns about limit bytes, with an ellipsis in the middle.
func ForReader(text string, limit int) string { return Middle(text, limit, " […] ") }

// Head returns at most the first n bytes.
func Head(text string, n int) string {
	if n >= len(text) {
		return text
	}
	for least := max(n-utf8.UTFMax+1, 0); n > least && !utf8.RuneStart(text[n]); {
		n--
	}
	return text[:n]
}

// Tail returns at most the last n bytes.
func Tail(text string, n int) string {
	start := max(len(text)-n, 0)
	for most := min(start+utf8.UTFMax-1, len(text)); start > 0 && start < most && !utf8.RuneStart(text[start]); {
		start++
	}
	return text[start:]
}

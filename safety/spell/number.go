package spell

import (
	"fmt"
	"strconv"
)

// Count writes a number with its noun, in the plural unless the number is 1.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return WithCommas(int64(n)) + " " + noun
}

// WithCommas writes n with commas between the thousands.
func WithCommas(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", WithCommas(n/1000), n%1000)
}

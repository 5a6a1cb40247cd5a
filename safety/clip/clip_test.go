package clip

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestForModel(t *testing.T) {
	text := "start" + strings.Repeat("é世", 40) + "end"
	for limit := range len(text) + 1 {
		got := ForModel(text, limit)
		keepsEnds := strings.HasPrefix(got, "start") && strings.HasSuffix(got, "end")
		losesEnds := limit >= 40 && !keepsEnds
		cutNeedlessly := limit == len(text) && got != text
		if len(got) > limit || !utf8.ValidString(got) || losesEnds || cutNeedlessly {
			t.Errorf("at %d got %q", limit, got)
		}
	}
}

func TestMiddleKeepsBothEndsAndCountsTheRest(t *testing.T) {
	for _, c := range []struct {
		text string
		keep int
		want string
	}{
		{"abcdef", 6, "abcdef"},
		{"abcdefg", 4, "ab<3>fg"},
		{"aéééb", 4, "a<6>b"},
		{"%d%d%d", 4, "%d<2>%d"},
	} {
		if got := Middle(c.text, c.keep, "<%d>"); got != c.want {
			t.Errorf("Middle(%q, %d) = %q, want %q", c.text, c.keep, got, c.want)
		}
	}
}

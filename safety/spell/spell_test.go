package spell

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	known := []string{"Shell", "ReadFile", "WriteFile"}
	for name, want := range map[string]string{
		"shel": "Shell", "READ_FILE": "ReadFile", "Write": "WriteFile",
		"ReadFile" + strings.Repeat("x", 1<<20): "ReadFile",
	} {
		if got := Nearest(name, known); got != want {
			t.Errorf("Nearest(%.20q) = %q, want %q", name, got, want)
		}
	}
}

package host

import "testing"

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a", "/a/b"}: true, {"/", "/a"}: true,
		{"/a", "/ab"}: false, {"/a/b", "/a"}: false, {"/a", "/"}: false, {"/", ""}: false,
	} {
		if got := Within(pair[0], pair[1]); got != want {
			t.Errorf("Within%q = %v", pair, got)
		}
	}
}

func TestGetenvTakesTheLastOfTheWholeName(t *testing.T) {
	if got := Getenv([]string{"A=1", "A=2=3", "AB=4", "A"}, "A"); got != "2=3" {
		t.Errorf("got %q", got)
	}
}

package secrets

import "testing"

func TestSplitURL(t *testing.T) {
	const secret = "Zq7vK2mXw9Lp4RtB8nYc5d"
	for address, want := range map[string][2]string{
		"https://u:p%40ss@host/a@b":                   {"https://host/a@b", "p@ss"},
		"https://" + secret + "@host/r":               {"https://host/r", secret},
		"https://" + secret + ":x-oauth-basic@host/r": {"https://host/r", secret},
		"https://a-rather-long-user-name:hunter2@h/r": {"https://h/r", "hunter2"},
		"https://me@host/r":                           {"https://me@host/r", ""},
		"ssh://" + secret + "@host/r":                 {"ssh://" + secret + "@host/r", ""},
		"git@host:o/r":                                {"git@host:o/r", ""},
	} {
		clean, found := SplitURL(address)
		if got := [2]string{clean, found}; got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

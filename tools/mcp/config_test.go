package mcp

import (
	"strings"
	"testing"
)

func TestParseConfigExplains(t *testing.T) {
	servers := func(entry string) string { return `{"mcpServers":{"s":` + entry + `}}` }
	for file, want := range map[string]string{
		"":                                       "line 1",
		"{\n\"mcpServers\": x}":                  "line 2",
		`{"servers":{}}`:                         `"mcpServers" object`,
		`{"mcpServers":[]}`:                      `"mcpServers" object`,
		servers(`{}`):                            `server "s": give either`,
		servers(`{"command":"a","url":"b"}`):     "give either",
		servers(`{"comand":"a"}`):                `did you mean "command"`,
		servers(`{"command":"a","args":"b"}`):    "array of strings",
		servers(`{"command":"a","env":{"b":1}}`): "numbers in quotes",
		servers(`{"command":"a","type":"sse"}`):  "does not fit",
		servers(`{"url":"localhost:1"}`):         "http://",
		servers(`{"command":"${ABSENT}"}`):       "ABSENT is unset",
	} {
		if _, err := ParseConfig([]byte(file), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", file, err, want)
		}
	}
}

func TestParseConfigExpandsAndFindsSecrets(t *testing.T) {
	config, err := ParseConfig([]byte(`{"mcpServers":{
		"off":{"command":"${ABSENT}","disabled":true},
		"a":{"command":"${BIN}/x","args":["${ABSENT:-d}","$KEPT",
				"--token","s1","--api-key=s2","db://u:s3@h","--header","Authorization: Bearer s4"],
			"env":{"LEVEL":"verbose","DB_PASSWORD":"s5"}},
		"b":{"url":"http://h/?api_key=s6&page=first","headers":{"X-Api-Key":"s7","Accept":"application/json"}}}}`),
		[]string{"BIN=/bin"})
	if err != nil {
		t.Fatal(err)
	}
	a := config.servers[0]
	if len(config.servers) != 2 || a.command != "/bin/x" || a.args[0] != "d" || a.args[1] != "$KEPT" {
		t.Errorf("got %+v", config.servers)
	}
	if got := strings.Join(config.Secrets(), ","); got != "Bearer s4,s1,s2,s3,s5,s6,s7" {
		t.Errorf("the secrets are %s", got)
	}
}

func TestToolNamesAreValidAndDistinct(t *testing.T) {
	taken := map[string]bool{}
	tools := []string{"a_b", "a.b", "a/b", "aéb", strings.Repeat("x", 80), strings.Repeat("x", 81)}
	for _, tool := range tools {
		if name := toolName("s", tool, taken); len(name) > 64 || strings.Trim(name, "abcdefmpsx_0123456789") != "" {
			t.Errorf("%s became %s", tool, name)
		}
	}
	if len(taken) != len(tools) || !taken["mcp__s__a_b"] {
		t.Errorf("the names are %v", taken)
	}
}

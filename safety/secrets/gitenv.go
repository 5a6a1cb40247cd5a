package secrets

import (
	"fmt"
	"strconv"
	"strings"
)

// gitSetting is a pair of GIT_CONFIG_KEY_n and GIT_CONFIG_VALUE_n.
type gitSetting struct{ key, value string }

func isGitSetting(name string) bool {
	return name == "GIT_CONFIG_COUNT" || hasAnyPrefix(name, "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")
}

func gitSettings(env environment) []gitSetting {
	count, _ := strconv.Atoi(env["GIT_CONFIG_COUNT"])
	var settings []gitSetting
	for i := range min(count, len(env)) {
		n := strconv.Itoa(i)
		settings = append(settings, gitSetting{env["GIT_CONFIG_KEY_"+n], env["GIT_CONFIG_VALUE_"+n]})
	}
	return settings
}

func (g gitSetting) secrets() []string {
	lastPart := g.key[strings.LastIndexByte(g.key, '.')+1:]
	return append(embeddedSecrets(g.key), InVariable(lastPart, g.value)...)
}

// filterGitSettings passes on the harmless settings and numbers them anew: git dies on a gap.
func (s *Set) filterGitSettings(env environment) {
	kept := 0
	for i, setting := range gitSettings(env) {
		setting.key = withoutLogins(setting.key)
		if setting.key == "" || len(setting.secrets()) > 0 || s.matcher.holds(setting.key+" "+setting.value) {
			s.withheld = append(s.withheld, fmt.Sprintf("GIT_CONFIG_VALUE_%d", i))
			continue
		}
		s.environ = append(s.environ,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", kept, setting.key),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", kept, setting.value))
		kept++
	}
	if kept > 0 {
		s.environ = append(s.environ, fmt.Sprintf("GIT_CONFIG_COUNT=%d", kept))
	}
}

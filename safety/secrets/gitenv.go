package secrets

import (
	"fmt"
	"strconv"
	"strings"
)

// GitSetting is a pair of GIT_CONFIG_KEY_n and GIT_CONFIG_VALUE_n.
type GitSetting struct{ Key, Value string }

func isGitSetting(name string) bool {
	return name == "GIT_CONFIG_COUNT" || hasAnyPrefix(name, "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")
}

// GitSettings returns the settings that env gives git, in order. A missing key is left empty.
func GitSettings(env map[string]string) []GitSetting {
	count, _ := strconv.Atoi(env["GIT_CONFIG_COUNT"])
	var settings []GitSetting
	for i := range min(count, len(env)) {
		n := strconv.Itoa(i)
		settings = append(settings, GitSetting{env["GIT_CONFIG_KEY_"+n], env["GIT_CONFIG_VALUE_"+n]})
	}
	return settings
}

// GitEnviron returns the variables that give git these settings, or nil if there are none.
func GitEnviron(settings []GitSetting) []string {
	if len(settings) == 0 {
		return nil
	}
	var environ []string
	for i, setting := range settings {
		environ = append(environ,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting.Key),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting.Value))
	}
	return append(environ, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)))
}

func (g GitSetting) secrets() []string {
	lastPart := g.Key[strings.LastIndexByte(g.Key, '.')+1:]
	return append(embeddedSecrets(g.Key), variableSecrets(lastPart, g.Value)...)
}

// filterGitSettings passes on the harmless settings and renumbers them, since git fails on a gap.
func (s *Set) filterGitSettings() {
	var kept []GitSetting
	for i, setting := range s.gitSettings {
		setting.Key = withoutLogins(setting.Key)
		if setting.Key == "" || len(setting.secrets()) > 0 || s.matcher.matches(setting.Key+" "+setting.Value) {
			s.withheld = append(s.withheld, fmt.Sprintf("GIT_CONFIG_VALUE_%d", i))
			continue
		}
		kept = append(kept, setting)
	}
	s.environ = append(s.environ, GitEnviron(kept)...)
}

package secrets

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type environment map[string]string

func newEnvironment(environ []string) environment {
	env := make(environment, len(environ))
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

func (s *Set) learnEnvironment(environ, never []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if slices.Contains(never, name) {
			s.learn(name, value)
		}
		for _, secret := range variableSecrets(name, value) {
			s.learn(name, secret)
		}
	}
	for _, setting := range gitSettings(newEnvironment(environ)) {
		for _, secret := range setting.secrets() {
			s.learn("GIT_CONFIG", secret)
		}
	}
}

// variableSecrets returns what is secret in a variable, by its name or by the look of its value.
func variableSecrets(name, value string) []string {
	if isSwitch(value) || isProse(name) || isGitSetting(name) {
		return nil
	}
	if IsSecretName(name) || isBundlerLogin(name, value) {
		return []string{value}
	}
	secrets := findTokens(value)
	for _, found := range findLogins(value) {
		secrets = append(secrets, found.secrets()...)
	}
	if strings.HasPrefix(value, "{") {
		for _, found := range findCredentials(value) {
			secrets = append(secrets, found.value)
		}
	}
	// Connection strings, query strings and option lists: Password=x; ?token=x -Dproxy.password=x
	for field := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" ;&?", r) }) {
		key, secret, _ := strings.Cut(strings.ReplaceAll(field, "'", ""), "=")
		if isSwitch(secret) || isReference(secret) {
			continue
		}
		if words := splitWords(key); mentionsPassword(words) && !describesSecret(words) || isSecretParameter(key) {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

func isSecretParameter(key string) bool {
	key = strings.ToLower(key)
	return key == "pwd" || key == "sig" || hasAnySuffix(key, "signature", ".extraheader")
}

// isBundlerLogin recognises BUNDLE_GEMS__EXAMPLE__COM, which holds the login for that host.
func isBundlerLogin(name, value string) bool {
	return strings.HasPrefix(name, "BUNDLE_") && strings.Contains(name, "__") && !strings.Contains(value, "://") &&
		!hasAnyPrefix(name, "BUNDLE_BUILD__", "BUNDLE_MIRROR__", "BUNDLE_LOCAL__", "BUNDLE_GEM__", "BUNDLE_PATH__")
}

func (s *Set) filterEnvironment(o Options, env environment) {
	modelKeys := map[string]string{}
	never := append([]string{"QCR_API_KEY", "OPENAI_API_KEY"}, o.Never...)
	for _, name := range never {
		if key := strings.TrimSpace(env[name]); worthHiding(key) {
			modelKeys[key] = name
		}
	}
	models := newMatcher(modelKeys)

	for _, entry := range o.Environ {
		name, value, _ := strings.Cut(entry, "=")
		if isGitSetting(name) {
			continue
		}
		passed := slices.Contains(o.PassEnv, name)
		if !passed && keepsPlace(name) {
			value = withoutLogins(value)
		}
		if slices.Contains(never, name) || models.holds(value) || !passed && s.mustWithhold(name, value) {
			s.withheld = append(s.withheld, name)
		} else {
			s.environ = append(s.environ, name+"="+value)
		}
	}
	s.filterGitSettings(env)
	slices.Sort(s.withheld)
	s.withheld = slices.Compact(s.withheld)
}

func (s *Set) mustWithhold(name, value string) bool {
	if isControl(name) || len(variableSecrets(name, value)) > 0 {
		return true
	}
	if isPath(value) {
		// PATH and HOME stay even where a weak password is also a folder's name.
		return namesSecretFile(name)
	}
	return s.matcher().holds(value)
}

// keepsPlace reports whether a variable's URLs lose only their logins, since builds need the address.
func keepsPlace(name string) bool {
	return isMirrorVariable(name) || strings.HasSuffix(strings.ToUpper(name), "_PROXY")
}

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
	return append(variableSecrets("", g.key), variableSecrets(lastPart, g.value)...)
}

// filterGitSettings passes on the harmless settings and numbers them anew: git dies on a gap.
func (s *Set) filterGitSettings(env environment) {
	kept := 0
	for i, setting := range gitSettings(env) {
		setting.key = withoutLogins(setting.key)
		if setting.key == "" || len(setting.secrets()) > 0 || s.matcher().holds(setting.key+" "+setting.value) {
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

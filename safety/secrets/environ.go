package secrets

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

type environment map[string]string

func newEnvironment(environ []string) environment { return host.EnvMap(environ) }

// variable is one entry of the job's environment.
type variable struct {
	name, value string
	secrets     []string
}

func newVariable(name, value string) variable {
	return variable{name, value, variableSecrets(name, value)}
}

// readVariables leaves out git's numbered settings, which only make sense in pairs.
func readVariables(environ []string) []variable {
	variables := make([]variable, 0, len(environ))
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); !isGitSetting(name) {
			variables = append(variables, newVariable(name, value))
		}
	}
	return variables
}

// variableSecrets returns the secrets in a variable or setting, judged by its name and by the look of its value.
func variableSecrets(name, value string) []string {
	switch {
	case isTrivial(value) || isKnownPublic(name, value):
		return nil
	case IsSecretName(name) || isBundlerLogin(name, value):
		return []string{value}
	case isFreeText(name):
		return findTokens(value)
	case looksLikeKey(strings.Join(splitAtAny(value, "\r\n"), "")) && !isPath(value) && !namesIdentifier(name):
		return []string{value}
	}
	return embeddedSecrets(value)
}

// isBundlerLogin recognises BUNDLE_GEMS__EXAMPLE__COM, which holds the login for that host.
func isBundlerLogin(name, value string) bool {
	return strings.HasPrefix(name, "BUNDLE_") && strings.Contains(name, "__") && !strings.Contains(value, "://") &&
		!hasAnyPrefix(name, "BUNDLE_BUILD__", "BUNDLE_MIRROR__", "BUNDLE_LOCAL__", "BUNDLE_GEM__", "BUNDLE_PATH__")
}

// filterEnvironment decides what commands get. modelKeys maps each model key to its variable.
func (s *Set) filterEnvironment(variables []variable, o Options, modelKeys map[string]string) {
	models := newMatcher(modelKeys)
	for _, v := range variables {
		passed := slices.Contains(o.PassEnv, v.name)
		if !passed && len(v.secrets) > 0 {
			v = v.withoutSecrets()
		}
		withhold := o.namesModelKey(v.name) || v.containsSecret(models)
		if !withhold && !passed {
			withhold = v.isPrivate() || v.containsSecret(s.matcher)
		}
		if withhold {
			s.withheld = append(s.withheld, v.name)
		} else {
			s.environ = append(s.environ, v.name+"="+v.value)
		}
	}
}

func (v variable) isPrivate() bool {
	if len(v.secrets) > 0 || isControl(v.name) {
		return true
	}
	return isPath(v.value) && namesSecretFile(v.name)
}

// containsSecret reports whether the value has one of m's secrets in it. PATH and HOME stay even
// where a weak password is also part of a folder's name.
func (v variable) containsSecret(m *matcher) bool {
	return slices.ContainsFunc(m.find(v.value, false), func(h Span) bool {
		return h.End-h.Start >= minTokenLength || !isPath(v.value) || strings.Contains(v.value, " ")
	})
}

// withoutSecrets keeps what a build needs of a variable with a secret in it: the address of a
// mirror or proxy, or the other options of a list.
func (v variable) withoutSecrets() variable {
	name := strings.ToUpper(v.name)
	switch {
	case isMirrorVariable(name) || strings.HasSuffix(name, "_PROXY"):
		return newVariable(v.name, withoutLogins(v.value))
	case hasAnySuffix(name, "_OPTS", "_OPTIONS", "_ARGS") && !strings.ContainsAny(v.value, `"'`):
		options := slices.DeleteFunc(strings.Fields(withoutLogins(v.value)), func(option string) bool {
			return strings.HasPrefix(option, "-") && len(optionSecrets(option)) > 0
		})
		return newVariable(v.name, strings.Join(options, " "))
	}
	return v
}

// blankReferenced gives an empty value to each withheld variable that a package manager's
// configuration refers to. Yarn and pnpm reject the whole file if one is missing.
func (s *Set) blankReferenced(configuration string, o Options) {
	for _, name := range s.Withheld() {
		if strings.Contains(configuration, "${"+name+"}") && !o.namesModelKey(name) {
			s.environ = append(s.environ, name+"=")
		}
	}
}

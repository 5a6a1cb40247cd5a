// Package secrets finds the job's secrets, keeps them out of commands' environments
// and replaces them in text before it is logged or sent to a model.
package secrets

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Options says where to look for secrets.
type Options struct {
	// Environ is the job's whole environment.
	Environ []string
	// Workspace is searched for untracked credential files, and is never a source of mirrors.
	Workspace string
	// Tracked reports whether git tracks a file. What is committed is source code, not
	// a secret. If it is nil, no file is tracked.
	Tracked func(path string) bool
	// PassEnv names variables that commands get whatever they hold. They are still redacted.
	PassEnv []string
	// ModelKeyVariables names the variables with the model's keys. Commands get those values in no
	// variable, despite PassEnv.
	ModelKeyVariables []string
}

func (o Options) namesModelKey(variable string) bool {
	return variable == "QCR_API_KEY" || variable == "OPENAI_API_KEY" || slices.Contains(o.ModelKeyVariables, variable)
}

// Set is the secrets of one run. All methods but Add and Close are safe for concurrent use.
type Set struct {
	labels  map[string]string // secret value to the name in its placeholder
	matcher *matcher

	environ, passed, withheld, mirrors []string
	// gitSettings are the job's, including those that are withheld.
	gitSettings []GitSetting

	standInDir string
	originals  []string // variables that lead back to the files that have stand-ins
}

// Collect gathers secrets from the environment and from credential files. A file that
// cannot be read is skipped, since commands cannot read it either. Call Close when done.
func Collect(o Options) *Set {
	s := &Set{labels: map[string]string{}, passed: o.PassEnv}
	env := newEnvironment(o.Environ)
	variables, configs := readVariables(o.Environ), readConfigs(env)

	modelKeys := map[string]string{}
	for _, v := range variables {
		if key := strings.TrimSpace(v.value); o.namesModelKey(v.name) && worthHiding(key) {
			modelKeys[key] = v.name
			s.learn(v.name, key)
		}
		s.learn(v.name, v.secrets...)
	}
	s.gitSettings = GitSettings(env)
	for _, setting := range s.gitSettings {
		s.learn("GIT_CONFIG", setting.secrets()...)
	}
	for _, home := range env.homes() {
		s.learnStores(home)
	}
	s.learnWorkspace(o.Workspace, o.Tracked)
	for _, c := range configs {
		s.learn(filepath.Base(c.path), c.secrets...)
	}
	s.matcher = newMatcher(s.labels).withShapes()

	s.filterEnvironment(variables, o, modelKeys)
	s.filterGitSettings()
	s.blankReferenced(npmConfiguration(configs, o.Workspace), o)
	s.writeStandIns(configs, env)
	s.mirrors = findMirrors(env, configs, o.Workspace)
	return s
}

// FromEnviron returns a Set that is only good for redaction, and knows only the environment's secrets.
// It serves the errors that come before Collect can be called.
func FromEnviron(environ []string) *Set {
	s := &Set{labels: map[string]string{}}
	for _, v := range readVariables(environ) {
		s.learn(v.name, v.secrets...)
	}
	s.matcher = newMatcher(s.labels).withShapes()
	return s
}

// Add makes more values secret, and withholds the variables that hold them. Of a header value
// such as "Bearer x", x alone counts too.
func (s *Set) Add(values ...string) {
	known := len(s.labels)
	if s.learn("secret", values...); len(s.labels) == known {
		return
	}
	s.matcher = newMatcher(s.labels).withShapes()
	s.environ = slices.DeleteFunc(s.environ, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		if isGitSetting(name) {
			return true // filterGitSettings puts back the harmless ones.
		}
		withhold := !slices.Contains(s.passed, name) && variable{value: value}.containsSecret(s.matcher)
		if withhold {
			s.withheld = append(s.withheld, name)
		}
		return withhold
	})
	s.filterGitSettings()
}

// Environ returns the environment for commands.
func (s *Set) Environ() []string { return slices.Clone(s.environ) }

// UnconfinedEnv returns variables to append for an approved unconfined command. They lead
// tools back to the job's own configuration files, credentials included.
func (s *Set) UnconfinedEnv() []string { return slices.Clone(s.originals) }

// Withheld returns the sorted names of the variables that commands do not get.
func (s *Set) Withheld() []string { return slices.Compact(slices.Sorted(slices.Values(s.withheld))) }

// Mirrors returns, as sorted host:port, the package mirrors configured outside the checkout.
func (s *Set) Mirrors() []string { return slices.Clone(s.mirrors) }

// Close removes the stand-ins for configuration files, if any were needed.
func (s *Set) Close() error { return os.RemoveAll(s.standInDir) }

// learn records values and the secrets inside them. The first label for a value stays.
func (s *Set) learn(label string, values ...string) {
	// Enough for a password in a login in a JSON file in base64.
	const maxDepth = 5
	for range maxDepth {
		var parts []string
		for _, value := range values {
			value = strings.TrimSpace(value)
			if _, known := s.labels[value]; !known && worthHiding(value) {
				s.labels[value] = label
				parts = append(parts, innerSecrets(value)...)
			}
		}
		values = parts
	}
}

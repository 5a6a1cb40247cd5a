package secrets

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/ci"
)

// Stores returns the absolute paths that commands must not read: credential stores and the
// CI runner's files, whether or not they exist, and configuration files that hold a
// credential. It needs the job's whole environment, and changes nothing.
func Stores(environ []string) []string {
	var paths []string
	for _, env := range newEnvironment(environ).homes() {
		paths = append(paths, env.stores()...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// accountHome is where ssh and the JVM look, whatever HOME says. In a GitHub container job the two differ.
var accountHome = func() string {
	account, err := user.Current()
	if err != nil {
		return ""
	}
	return account.HomeDir
}

// homes returns env and, if the account's home folder is not HOME, an environment with only that as HOME.
func (env environment) homes() []environment {
	if home := accountHome(); home != "" && home != env["HOME"] {
		return []environment{env, {"HOME": home}}
	}
	return []environment{env}
}

// valueFiles returns the stores whose values are redacted.
func (env environment) valueFiles() []string { return env.paths(inHome(homeFiles) + valueStores) }

func (env environment) stores() []string {
	unread := env.paths(unreadStores + inHome(homeFolders) + ci.RunnerPaths())
	paths := slices.Concat(env.valueFiles(), unread, env.secretFiles())
	for _, pattern := range env.paths(storePatterns) {
		matches, _ := filepath.Glob(pattern)
		// Setup actions unpack toolchains in folders that are named like the step scripts.
		paths = append(paths, slices.DeleteFunc(matches, func(path string) bool { return !isRegular(path) })...)
	}
	for _, c := range readConfigs(env) {
		if c.holdsCredential() {
			paths = append(paths, c.path)
		}
	}
	return paths
}

// paths expands a list of paths, and drops those whose variable is unset.
func (env environment) paths(list string) []string {
	var paths []string
	for entry := range strings.FieldsSeq(list) {
		unset := false
		path := os.Expand(entry, func(name string) string {
			value := env.location(name)
			unset = value == ""
			return value
		})
		// NETRC=/dev/null is a way to turn a file off.
		if !unset && filepath.IsAbs(path) && !isDevice(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	return paths
}

// location returns a variable's value, or the folder that tools use in its absence.
func (env environment) location(name string) string {
	if name == "ACCOUNT_HOME" {
		return accountHome()
	}
	if env[name] != "" || env["HOME"] == "" {
		return env[name]
	}
	switch name {
	case "XDG_CONFIG_HOME":
		return env["HOME"] + "/.config"
	case "CARGO_HOME":
		return env["HOME"] + "/.cargo"
	case "GRADLE_USER_HOME":
		return env["HOME"] + "/.gradle"
	}
	return ""
}

// secretFiles returns the files that variables such as KUBECONFIG and DB_PASSWORD_FILE lead to.
func (env environment) secretFiles() []string {
	var paths []string
	for name, value := range env {
		if !filepath.IsAbs(value) || !namesSecretFile(name) {
			continue
		}
		for _, path := range filepath.SplitList(value) {
			if filepath.IsAbs(path) && !isDevice(path) && isRegular(path) {
				paths = append(paths, filepath.Clean(path))
			}
		}
	}
	slices.Sort(paths)
	return paths
}

func isDevice(path string) bool {
	return strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

package repo

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/ci"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// credential is a config entry that holds a secret or leads to one.
type credential struct {
	configEntry
	// cleanValue is the value that stands in for it during the run. If empty, the entry is taken out.
	cleanValue string
	secrets    []string
	// needsJobToken is true of the helper that GitLab's runner sets up.
	needsJobToken bool
}

// unconfinedEntry returns the setting that gives an unconfined command the credential back.
func (c credential) unconfinedEntry() configEntry {
	if c.cleanValue != "" {
		if _, _, name := c.parts(); name == "pushurl" || name == "url" {
			return configEntry{Key: "url." + c.Value + ".insteadof", Value: c.cleanValue}
		}
	}
	return c.configEntry
}

// credentialsIn finds the credentials in the text of a config file.
func (r *Repo) credentialsIn(file string, data []byte) []credential {
	entries, _ := parseConfig(data)
	var found []credential
	for _, e := range entries {
		e.file = file
		c, ok := asCredential(e)
		if e.isInclude() {
			c, ok = r.includedCredential(e)
		}
		if ok {
			found = append(found, c)
		}
	}
	return found
}

func asCredential(e configEntry) (credential, bool) {
	c := credential{configEntry: e}
	section, subsection, name := e.parts()
	if _, secret := secrets.SplitURL(subsection); secret != "" {
		c.secrets = []string{secret}
		return c, true
	}
	switch {
	case section == "http" && name == "extraheader" && e.Value != "":
		c.secrets = headerSecrets(e.Value)
		return c, len(c.secrets) > 0
	case section == "credential" && name == "helper":
		_, password, _ := strings.Cut(e.Value, "password=")
		password = strings.TrimLeft(password, `"'`)
		password = password[:strings.IndexAny(password+" ", "\"'; \t\n\\")]
		if password != "" && !strings.ContainsAny(password[:1], "$%`") {
			c.secrets = []string{password}
		}
		c.needsJobToken = strings.Contains(e.Value, ci.JobTokenVariable)
		return c, len(c.secrets) > 0 || c.needsJobToken
	}
	clean, secret := secrets.SplitURL(e.Value)
	c.cleanValue, c.secrets = clean, []string{secret}
	return c, secret != ""
}

// headerSecrets returns the credential in an HTTP header, and the token inside a Basic one.
func headerSecrets(header string) []string {
	name, value, _ := strings.Cut(header, ":")
	words := strings.Fields(value)
	inName := func(word string) bool { return strings.Contains(strings.ToLower(name), word) }
	if len(words) == 0 || !slices.ContainsFunc([]string{"auth", "token", "key", "secret", "cookie"}, inName) {
		return nil
	}
	found := []string{words[len(words)-1]}
	if pair, err := base64.StdEncoding.DecodeString(found[0]); err == nil && strings.EqualFold(words[0], "basic") {
		user, password, _ := strings.Cut(string(pair), ":")
		found = append(found, secrets.LoginSecret(user, password))
	}
	return found
}

// includedCredential treats an include as a credential if its file holds one. A file of the CI runner's
// always counts: commands cannot read those, and git fails on an include that it cannot read.
func (r *Repo) includedCredential(e configEntry) (credential, bool) {
	file := r.included(e)
	c, found := credential{configEntry: e}, r.job.IsRunnersGitConfig(file)
	for _, inner := range r.appendConfig(nil, file) {
		if held, ok := asCredential(inner); ok {
			c.secrets, c.needsJobToken = append(c.secrets, held.secrets...), c.needsJobToken || held.needsJobToken
			found = true
		}
	}
	return c, found
}

// configFiles lists the config files of the checkout and of its submodules.
func (r *Repo) configFiles() []string {
	if !r.hasGit() {
		return nil
	}
	files := []string{r.commonPath("config"), r.gitPath("config.worktree")}
	for pending := []string{r.gitPath("modules")}; len(pending) > 0; pending = pending[1:] {
		dir := pending[0]
		if host.Exists(filepath.Join(dir, "HEAD")) {
			files = append(files, filepath.Join(dir, "config"))
			pending = append(pending, filepath.Join(dir, "modules"))
			continue
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.IsDir() {
				pending = append(pending, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return files
}

package secrets

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	largestFile = 1 << 20
	// mostFolders bounds the search for credential files below the workspace's top level.
	mostFolders = 64
)

// readSmall returns a regular file's text, or "". It never opens a pipe, which could block.
func readSmall(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largestFile {
		return ""
	}
	data, _ := os.ReadFile(path)
	return strings.TrimPrefix(string(data), "\ufeff")
}

func (s *Set) learnStores(env environment) {
	for _, path := range slices.Concat(env.paths(valueStores), env.secretFiles()) {
		text := strings.TrimSpace(readSmall(path))
		if text == "" {
			continue
		}
		label := filepath.Base(path)
		switch {
		case strings.Contains(label, "pgpass") || path == env["PGPASSFILE"]:
			s.learnPgpass(text)
		case !strings.ContainsAny(strings.TrimRight(text, "="), " \n=:"):
			s.learn(label, text)
		default:
			s.learnFile(path, text)
		}
	}
}

func (s *Set) learnPgpass(text string) {
	unescape := strings.NewReplacer(`\:`, ":", `\\`, `\`)
	for line := range strings.Lines(text) {
		if fields := strings.SplitN(line, ":", 5); len(fields) == 5 && line[0] != '#' {
			s.learn(".pgpass", fields[4])
			s.learn(".pgpass", unescape.Replace(fields[4]))
		}
	}
}

func (s *Set) learnFile(path, text string) {
	for _, secret := range fileSecrets(text) {
		s.learn(filepath.Base(path), secret)
	}
}

// fileSecrets returns the secrets in a credential or configuration file of any common format.
func fileSecrets(text string) []string {
	secrets := findTokens(text)
	for _, found := range findLogins(text) {
		secrets = append(secrets, found.secrets()...)
	}
	for _, found := range findCredentials(text) {
		secrets = append(secrets, found.value)
	}
	return secrets
}

// learnWorkspace reads the untracked credential files in the workspace's top two levels.
// No sandbox can hide these from commands, so redaction is all that protects them.
func (s *Set) learnWorkspace(root string, tracked func(string) bool) {
	entries, _ := os.ReadDir(root)
	var paths []string
	folders := 0
	for _, entry := range entries {
		path := filepath.Join(root, entry.Name())
		switch {
		case IsCredentialFile(path) || entry.Name() == ".npmrc" || entry.Name() == ".envrc":
			paths = append(paths, path)
		case entry.IsDir() && folders < mostFolders:
			paths = append(paths, path+"/.env", path+"/.env.local")
			folders++
		}
	}
	for _, path := range paths {
		secrets := fileSecrets(readSmall(path))
		if len(secrets) == 0 || tracked != nil && tracked(path) {
			continue
		}
		// A value copied from the committed template is in the source code too.
		base := filepath.Join(filepath.Dir(path), ".env")
		templates := readSmall(base+".example") + readSmall(base+".sample") + readSmall(base+".template")
		for _, secret := range secrets {
			if !strings.Contains(templates, secret) {
				s.learn(filepath.Base(path), secret)
			}
		}
	}
}

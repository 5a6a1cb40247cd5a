package secrets

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The search for credential files is part of start-up, so its cost is bounded whatever the checkout's size.
const (
	maxEntries = 512
	maxFolders = 96
)

// learnWorkspace reads the untracked credential files near the top of the workspace.
// No sandbox can hide these from commands, so redaction is all that protects them.
func (s *Set) learnWorkspace(root string, tracked func(string) bool) {
	for _, path := range credentialFilesIn(root) {
		secrets := slices.DeleteFunc(workspaceSecrets(path), func(secret string) bool { return !worthHiding(secret) })
		if len(secrets) == 0 {
			continue
		}
		if tracked != nil && tracked(path) {
			continue
		}
		// A value copied from the committed template is in the source code too.
		base := filepath.Join(filepath.Dir(path), ".env")
		templates := readSmall(base+".example") + readSmall(base+".sample") + readSmall(base+".template")
		secrets = slices.DeleteFunc(secrets, func(secret string) bool { return strings.Contains(templates, secret) })
		s.learn(filepath.Base(path), secrets...)
	}
}

// workspaceSecrets also judges each line of a dotenv file as the variable that it will become.
func workspaceSecrets(path string) []string {
	text := readSmall(path)
	if text == "" || strings.HasSuffix(path, "/master.key") {
		return strings.Fields(text)
	}
	secrets := fileSecrets(text)
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if name = strings.TrimSpace(name); consistsOf(name, isTokenByte) && !IsSecretName(name) {
			secrets = append(secrets, variableSecrets(name, strings.Trim(value, " \t\r\n\"'"))...)
		}
	}
	return secrets
}

// credentialFilesIn returns the paths worth reading: any credential file at the top, and
// the dotenv files of the folders there and of a monorepo's members.
func credentialFilesIn(root string) []string {
	if root == "" {
		return nil
	}
	// A listing that is cut short may lack these.
	paths := []string{
		root + "/.env", root + "/.env.local", root + "/.npmrc", root + "/.envrc", root + "/config/master.key",
	}
	files, folders := listDir(root)
	for _, path := range files {
		if IsCredentialFile(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, folder := range folders {
		if hasAnySuffix(folder, "/apps", "/services", "/packages") {
			_, members := listDir(folder)
			folders = append(folders, members...)
		}
	}
	for _, folder := range folders[:min(len(folders), maxFolders)] {
		paths = append(paths, folder+"/.env", folder+"/.env.local")
	}
	return paths
}

func listDir(folder string) (files, folders []string) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(maxEntries)
	for _, entry := range entries {
		if path := folder + "/" + entry.Name(); entry.IsDir() {
			folders = append(folders, path)
		} else {
			files = append(files, path)
		}
	}
	return files, folders
}

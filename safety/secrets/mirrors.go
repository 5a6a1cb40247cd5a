package secrets

import (
	"cmp"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

func findMirrors(env environment, configs []config, workspace string) []string {
	var hosts []string
	for name, value := range env {
		if isMirrorVariable(name) {
			hosts = append(hosts, urlHosts(value)...)
		}
	}
	for _, c := range configs {
		if !c.tool.isGit() && !resolvesWithin(workspace, c.path) {
			hosts = append(hosts, configMirrors(c.text)...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func isMirrorVariable(variable string) bool {
	name := strings.ToUpper(variable)
	isPackageTool := hasAnyPrefix(name, "GOPROXY", "GOSUMDB", "NPM_", "PNPM_", "YARN_", "COREPACK_", "BUN_", "NODE",
		"NVM_", "PIP_", "PIPENV_", "UV_", "POETRY_", "PDM_", "PYPI_", "CONDA_", "CARGO_", "RUSTUP_",
		"MAVEN_", "MVNW_", "GRADLE_", "BUNDLE_", "GEM_", "NUGET_", "COMPOSER_", "HEX_", "ELECTRON_")
	return isPackageTool && namesMirror(name) && !IsSecretName(name)
}

func namesMirror(setting string) bool {
	return slices.ContainsFunc(splitWords(setting), func(word string) bool {
		switch word {
		case "GOPROXY", "GOSUMDB", "REGISTRY", "INDEX", "LINKS", "MIRROR", "REPOURL", "DIST", "SOURCES",
			"CHANNEL", "CHANNELS":
			return true
		}
		return false
	})
}

// configMirrors returns the hosts of the URLs that a file gives to a mirror setting.
// A URL on a line of its own continues the setting above it.
func configMirrors(text string) []string {
	var hosts []string
	inMirror := false
	for line := range strings.Lines(withoutXMLComments(text)) {
		line = strings.TrimSpace(line)
		if hasAnyPrefix(line, "#", ";") {
			continue
		}
		if _, element, ok := strings.Cut(line, "<url>"); ok {
			line = "url=" + element
		}
		setting, _, _ := strings.Cut(line, "http")
		if words := splitWords(setting); len(words) > 0 || strings.Contains(line, "proxy=") {
			inMirror = namesMirror(setting) || slices.Equal(words, []string{"URL"}) || strings.HasPrefix(line, "<add ")
		}
		if inMirror {
			hosts = append(hosts, urlHosts(line)...)
		}
	}
	return hosts
}

func withoutXMLComments(text string) string {
	var out strings.Builder
	for text != "" {
		before, comment, _ := strings.Cut(text, "<!--")
		out.WriteString(before)
		_, text, _ = strings.Cut(comment, "-->")
	}
	return out.String()
}

// urlHosts returns host:port for each HTTP URL in text.
func urlHosts(text string) []string {
	var hosts []string
	for _, field := range splitAtAny(withoutLogins(text), " \t\r\n,|=+\"'<>[]") {
		parsed, err := url.Parse(field)
		if err != nil || parsed.Hostname() == "" {
			continue
		}
		if port, ok := map[string]string{"http": "80", "https": "443"}[parsed.Scheme]; ok {
			hosts = append(hosts, net.JoinHostPort(strings.ToLower(parsed.Hostname()), cmp.Or(parsed.Port(), port)))
		}
	}
	return hosts
}

// resolvesWithin reports whether path lies in folder once links are followed. It is false if either is missing.
func resolvesWithin(folder, path string) bool {
	folder, folderErr := filepath.EvalSymlinks(folder)
	path, pathErr := filepath.EvalSymlinks(path)
	relative, err := filepath.Rel(folder, path)
	return cmp.Or(folderErr, pathErr, err) == nil && filepath.IsLocal(relative)
}

package secrets

import (
	"path/filepath"
	"slices"
	"strings"
)

// tool says where a build tool keeps its configuration. Builds need these files, so they
// are hidden only if they hold a credential. Many tools fail on a file that they cannot
// read, so variable is then set to a stand-in: a copy without the credentials.
type tool struct {
	files    string
	variable string
	// isFolder is set if variable names the tool's whole folder, not the file.
	isFolder bool
}

var tools = [...]tool{
	{files: "$GIT_CONFIG_GLOBAL $XDG_CONFIG_HOME/git/config $HOME/.gitconfig", variable: gitGlobal},
	{files: "$GIT_CONFIG_SYSTEM /etc/gitconfig", variable: gitSystem},
	{files: "$NPM_CONFIG_USERCONFIG $npm_config_userconfig $HOME/.npmrc", variable: npmConfig},
	{
		files:    "$PIP_CONFIG_FILE $XDG_CONFIG_HOME/pip/pip.conf $HOME/.pip/pip.conf /etc/pip.conf",
		variable: "PIP_CONFIG_FILE",
	},
	{files: "$UV_CONFIG_FILE $XDG_CONFIG_HOME/uv/uv.toml /etc/uv/uv.toml", variable: "UV_CONFIG_FILE"},
	{files: "$GOENV $XDG_CONFIG_HOME/go/env", variable: "GOENV"},
	{files: "$HOME/.m2/settings.xml $ACCOUNT_HOME/.m2/settings.xml", variable: mavenOptions, isFolder: true},
	{
		files:    "$GRADLE_USER_HOME/gradle.properties $ACCOUNT_HOME/.gradle/gradle.properties",
		variable: "GRADLE_USER_HOME", isFolder: true,
	},
	{files: "$CARGO_HOME/config.toml $CARGO_HOME/config", variable: "CARGO_HOME", isFolder: true},
	{files: "$BUNDLE_USER_CONFIG $HOME/.bundle/config", variable: "BUNDLE_USER_CONFIG"},
	{files: "$CONDARC $HOME/.condarc", variable: "CONDARC"},
	{files: `$HOME/.yarnrc $HOME/.yarnrc.yml $HOME/.bunfig.toml $XDG_CONFIG_HOME/pnpm/rc /etc/npmrc $HOME/.gemrc
		$HOME/.nuget/NuGet/NuGet.Config $XDG_CONFIG_HOME/composer/config.json $HOME/.curlrc $HOME/.wgetrc`},
}

const (
	gitGlobal    = "GIT_CONFIG_GLOBAL"
	gitSystem    = "GIT_CONFIG_SYSTEM"
	mavenOptions = "MAVEN_OPTS"
	npmConfig    = "NPM_CONFIG_USERCONFIG"
)

// config is a configuration file that exists.
type config struct {
	tool       tool
	path, text string
	secrets    []string
	// included marks a file that another one pulls in.
	included bool
}

func (c config) holdsCredential() bool { return len(c.secrets) > 0 }

func (t tool) isGit() bool { return t.variable == gitGlobal || t.variable == gitSystem }

func readConfigs(env environment) []config {
	var configs []config
	add := func(c config) {
		c.text = readSmall(c.path)
		if c.text != "" && !slices.ContainsFunc(configs, func(known config) bool { return known.path == c.path }) {
			c.secrets = fileSecrets(c.text)
			configs = append(configs, c)
		}
	}
	for _, t := range tools {
		for _, path := range env.paths(t.files) {
			add(config{tool: t, path: path})
		}
	}
	for i := 0; i < len(configs); i++ {
		for line := range strings.Lines(configs[i].text) {
			if path := configs[i].includedBy(line, env); path != "" {
				add(config{tool: configs[i].tool, path: path, included: true})
			}
		}
	}
	return configs
}

// npmConfiguration returns the text of the files in which npm, pnpm and Yarn expand variables.
func npmConfiguration(configs []config, workspace string) string {
	text := readSmall(filepath.Join(workspace, ".npmrc")) + readSmall(filepath.Join(workspace, ".yarnrc.yml"))
	for _, c := range configs {
		if c.tool.variable == npmConfig || strings.Contains(c.path, "yarnrc") {
			text += c.text
		}
	}
	return text
}

// includedBy returns the file that a line of git configuration pulls in, or "".
func (c config) includedBy(line string, env environment) string {
	key, path, _ := strings.Cut(line, "=")
	if !c.tool.isGit() || !strings.EqualFold(strings.TrimSpace(key), "path") {
		return ""
	}
	path = strings.Trim(path, " \t\r\n\"")
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(env["HOME"], rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(c.path), path)
}

package secrets

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// tool says where a build tool keeps its configuration. Builds need these files, so they
// are hidden only if they hold a credential. Many tools die on a file that they cannot
// read; variable then leads them to a stand-in, a copy without the credentials.
type tool struct {
	files    string
	variable string
	// home is set where the variable names the file's folder, not the file.
	home bool
}

var tools = [...]tool{
	{files: "$GIT_CONFIG_GLOBAL $XDG_CONFIG_HOME/git/config $HOME/.gitconfig", variable: gitGlobal},
	{files: "$GIT_CONFIG_SYSTEM /etc/gitconfig", variable: gitSystem},
	{files: "$NPM_CONFIG_USERCONFIG $npm_config_userconfig $HOME/.npmrc", variable: "NPM_CONFIG_USERCONFIG"},
	{files: "$PIP_CONFIG_FILE $XDG_CONFIG_HOME/pip/pip.conf $HOME/.pip/pip.conf /etc/pip.conf", variable: "PIP_CONFIG_FILE"},
	{files: "$UV_CONFIG_FILE $XDG_CONFIG_HOME/uv/uv.toml /etc/uv/uv.toml", variable: "UV_CONFIG_FILE"},
	{files: "$GOENV $XDG_CONFIG_HOME/go/env", variable: "GOENV"},
	{files: "$HOME/.m2/settings.xml", variable: mavenArgs},
	{files: "$GRADLE_USER_HOME/gradle.properties", variable: "GRADLE_USER_HOME", home: true},
	{files: "$CARGO_HOME/config.toml $CARGO_HOME/config", variable: "CARGO_HOME", home: true},
	{files: "$BUNDLE_USER_CONFIG $HOME/.bundle/config", variable: "BUNDLE_USER_CONFIG"},
	{files: "$CONDARC $HOME/.condarc", variable: "CONDARC"},
	{files: `$HOME/.yarnrc $HOME/.yarnrc.yml $HOME/.bunfig.toml $XDG_CONFIG_HOME/pnpm/rc /etc/npmrc $HOME/.gemrc
		$HOME/.nuget/NuGet/NuGet.Config $XDG_CONFIG_HOME/composer/config.json $HOME/.curlrc $HOME/.wgetrc`},
}

const (
	gitGlobal = "GIT_CONFIG_GLOBAL"
	gitSystem = "GIT_CONFIG_SYSTEM"
	mavenArgs = "MAVEN_ARGS"
)

// config is a configuration file that exists.
type config struct {
	tool       tool
	path, text string
	// included marks a file that another one pulls in.
	included bool
}

func (c config) holdsCredential() bool { return len(fileSecrets(c.text)) > 0 }

func (t tool) isGit() bool { return t.variable == gitGlobal || t.variable == gitSystem }

func readConfigs(env environment) []config {
	var configs []config
	add := func(c config) {
		c.text = readSmall(c.path)
		if c.text != "" && !slices.ContainsFunc(configs, func(known config) bool { return known.path == c.path }) {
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

// writeStandIns leads each tool whose configuration is hidden to a copy without credentials.
// If the copy cannot be made, the tool meets the sandbox's refusal, which names its own cure.
func (s *Set) writeStandIns(configs []config, env environment) {
	for _, t := range tools {
		own := slices.DeleteFunc(slices.Clone(configs), func(c config) bool { return c.tool != t })
		if t.variable == "" || !slices.ContainsFunc(own, config.holdsCredential) {
			continue
		}
		original, standIn, err := s.writeStandIn(own, env)
		if err != nil {
			continue
		}
		s.environ = slices.DeleteFunc(s.environ, func(entry string) bool {
			return strings.HasPrefix(strings.ToUpper(entry), t.variable+"=")
		})
		s.environ = append(s.environ, t.pointAt(standIn, env))
		s.originals = append(s.originals, t.pointAt(original, env))
	}
}

// writeStandIn copies one tool's files, and returns the one that the tool starts from and its copy.
func (s *Set) writeStandIn(own []config, env environment) (original, standIn string, err error) {
	if s.standInDir == "" {
		if s.standInDir, err = os.MkdirTemp(env["TMPDIR"], "qcr-config-"); err != nil {
			return "", "", err
		}
	}
	copies := map[string]string{}
	for _, c := range own {
		copies[c.path] = filepath.Join(s.standInDir, c.path)
	}
	for _, c := range own {
		if err := c.writeCopy(copies, env); err != nil {
			return "", "", err
		}
	}
	first := own[0]
	if first.tool.isGit() && len(own) > 1 && !own[1].included && env[first.tool.variable] == "" {
		// Git reads both of its default files, but only one that a variable names.
		both := copies[own[1].path] + ".both"
		text := "[include]\npath = " + strconv.Quote(copies[first.path]) + "\npath = " + strconv.Quote(copies[own[1].path]) + "\n"
		return own[1].path, both, os.WriteFile(both, []byte(text), 0o600)
	}
	return first.path, copies[first.path], nil
}

func (c config) writeCopy(copies map[string]string, env environment) error {
	var text strings.Builder
	for line := range strings.Lines(withoutCredentials(c.text)) {
		if included, ok := copies[c.includedBy(line, env)]; ok {
			line = "path = " + strconv.Quote(included) + "\n"
		}
		text.WriteString(line)
	}
	folder := filepath.Dir(copies[c.path])
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if c.tool.home {
		if err := linkSiblings(c.path, copies); err != nil {
			return err
		}
	}
	return os.WriteFile(copies[c.path], []byte(text.String()), 0o600)
}

// linkSiblings keeps a tool's caches and programs in its stand-in home.
func linkSiblings(path string, copies map[string]string) error {
	entries, err := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		sibling := filepath.Join(filepath.Dir(path), entry.Name())
		if copies[sibling] != "" || strings.HasPrefix(entry.Name(), "credentials") {
			continue
		}
		if err := os.Symlink(sibling, filepath.Join(filepath.Dir(copies[path]), entry.Name())); err != nil && !os.IsExist(err) {
			return err
		}
	}
	return err
}

// pointAt returns the assignment that makes the tool read path.
func (t tool) pointAt(path string, env environment) string {
	switch {
	case t.home:
		path = filepath.Dir(path)
	case t.variable == mavenArgs && len(variableSecrets(mavenArgs, env[mavenArgs])) == 0:
		path = strings.TrimSpace(env[mavenArgs] + " --settings " + path)
	case t.variable == mavenArgs:
		path = "--settings " + path
	}
	return t.variable + "=" + path
}

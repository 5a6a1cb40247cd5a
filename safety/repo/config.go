package repo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// configEntry is one setting of a git config file.
type configEntry struct {
	// Key is section.subsection.name, with the section and name in lower case.
	Key, Value string
	// header and text are the places in the file of the section's header and of the setting.
	header, text span
	file         string
}

type span struct{ start, end int }

func (e configEntry) parts() (section, subsection, name string) {
	section, name, _ = strings.Cut(e.Key, ".")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		return section, name[:dot], name[dot+1:]
	}
	return section, "", name
}

func (e configEntry) isInclude() bool {
	section, _, name := e.parts()
	inIncludeSection := section == "include" || section == "includeif"
	return inIncludeSection && name == "path"
}

// line returns the setting as it is written in a config file.
func (e configEntry) line() string {
	_, _, name := e.parts()
	return name + " = " + quoteConfig(e.Value)
}

// block returns the setting under a section header of its own.
func (e configEntry) block() string {
	section, subsection, _ := e.parts()
	if subsection != "" {
		section += " " + quoteConfig(subsection)
	}
	return fmt.Sprintf("[%s]\n\t%s\n", section, e.line())
}

func quoteConfig(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

// config is a list of settings, in which later ones override earlier ones.
type config []configEntry

func (c config) get(key string) string {
	for _, e := range slices.Backward(c) {
		if e.Key == key {
			return e.Value
		}
	}
	return ""
}

// loadConfig reads the layers that git reads. Conditional includes are listed but not followed.
func (r *Repo) loadConfig() config {
	var files []string
	if r.env["GIT_CONFIG_NOSYSTEM"] == "" {
		files = append(files, cmp.Or(r.env["GIT_CONFIG_SYSTEM"], "/etc/gitconfig"))
	}
	if global := r.env["GIT_CONFIG_GLOBAL"]; global != "" {
		files = append(files, global)
	} else {
		files = append(files, r.userGitFile("config"), r.expand("", "~/.gitconfig"))
	}
	if r.hasGit() {
		files = append(files, r.commonPath("config"), r.gitPath("config.worktree"))
	}
	var all config
	for _, file := range files {
		all = r.appendConfig(all, file)
	}
	return append(all, r.environmentConfig()...)
}

func (r *Repo) userGitFile(name string) string {
	return filepath.Join(cmp.Or(r.env["XDG_CONFIG_HOME"], r.expand("", "~/.config")), "git", name)
}

// appendConfig adds a file's settings and those of its includes, each file once.
func (r *Repo) appendConfig(all config, file string) config {
	if slices.ContainsFunc(all, func(e configEntry) bool { return e.file == file }) {
		return all
	}
	data, _ := readFile(file)
	entries, _ := parseConfig(data) // git reports a broken file itself
	for _, e := range entries {
		e.file = file
		all = append(all, e)
		if e.Key == "include.path" {
			all = r.appendConfig(all, r.included(e))
		}
	}
	return all
}

func (r *Repo) included(e configEntry) string { return r.expand(filepath.Dir(e.file), e.Value) }

func (r *Repo) environmentConfig() config {
	var entries config
	for _, setting := range secrets.GitSettings(r.env) {
		if setting.Key != "" {
			entries = append(entries, configEntry{Key: normalKey(setting.Key), Value: setting.Value})
		}
	}
	return entries
}

func normalKey(key string) string {
	section, subsection, name := configEntry{Key: key}.parts()
	if subsection == "" {
		return strings.ToLower(key)
	}
	return strings.ToLower(section) + "." + subsection + "." + strings.ToLower(name)
}

// textEdit replaces a span of a config file.
type textEdit struct {
	span
	text string
}

func applyEdits(data []byte, edits []textEdit) []byte {
	slices.SortFunc(edits, func(a, b textEdit) int { return a.start - b.start })
	var out []byte
	done := 0
	for _, e := range slices.Compact(edits) {
		out = append(append(out, data[done:e.start]...), e.text...)
		done = e.end
	}
	return append(out, data[done:]...)
}

var errConfigSyntax = errors.New("bad git config syntax")

// parseConfig follows git's grammar. On an error it also returns the settings before it.
func parseConfig(data []byte) (config, error) {
	p := configParser{data: data, at: len(data) - len(bytes.TrimPrefix(data, []byte("\ufeff")))}
	var entries config
	var section string
	var header span
	for p.at < len(data) && !p.failed {
		start := p.at
		switch c := p.next(); {
		case isBlank(c) || c == '\n':
		case isCommentStart(c):
			p.skipLine()
		case c == '[':
			section = p.section()
			header = span{start, p.at}
		default:
			p.at = start
			name := p.word("-")
			value := p.value()
			if p.failed = p.failed || name == ""; !p.failed {
				key := section + "." + name
				entries = append(entries, configEntry{Key: key, Value: value, header: header, text: span{start, p.at}})
			}
		}
	}
	if p.failed {
		return entries, errConfigSyntax
	}
	return entries, nil
}

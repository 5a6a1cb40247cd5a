package secrets

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// writeStandIns points each tool whose configuration is hidden at a copy without credentials. If the
// copy cannot be made, the sandbox refuses the tool the original, with a message that says what to do.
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
		before := newEnvironment(s.environ)[t.variable]
		s.environ = slices.DeleteFunc(s.environ, func(entry string) bool {
			return strings.HasPrefix(strings.ToUpper(entry), t.variable+"=")
		})
		s.environ = append(s.environ, t.assignment(standIn, before))
		s.originals = append(s.originals, t.assignment(original, before))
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
		text := "[include]\n" + includeLine(copies[first.path]) + includeLine(copies[own[1].path])
		return own[1].path, both, os.WriteFile(both, []byte(text), 0o600)
	}
	return first.path, copies[first.path], nil
}

func includeLine(path string) string { return "path = " + strconv.Quote(path) + "\n" }

func (c config) writeCopy(copies map[string]string, env environment) error {
	var text strings.Builder
	for line := range strings.Lines(withoutCredentials(c.text)) {
		if included, ok := copies[c.includedBy(line, env)]; ok {
			line = includeLine(included)
		}
		text.WriteString(line)
	}
	folder := filepath.Dir(copies[c.path])
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if c.tool.isFolder {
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
		link := filepath.Join(filepath.Dir(copies[path]), entry.Name())
		if err := os.Symlink(sibling, link); err != nil && !os.IsExist(err) {
			return err
		}
	}
	return err
}

// assignment returns the NAME=value that makes the tool read path. before is the variable's value so far.
func (t tool) assignment(path, before string) string {
	switch {
	case t.variable == mavenOptions:
		// Before 3.9 no variable names Maven's settings file.
		path = strings.TrimSpace(before + " -Duser.home=" + filepath.Dir(filepath.Dir(path)))
	case t.isFolder:
		path = filepath.Dir(path)
	}
	return t.variable + "=" + path
}

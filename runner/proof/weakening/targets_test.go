package weakening

import (
	"testing"
)

func TestWhatTheVerifyCommandRunsIsATest(t *testing.T) {
	const (
		gate     = "#!/bin/sh\nset -e\nvalidate a\nvalidate b\n"
		makefile = "ci: lint build\n\t@validate a\n\nother:\n\tclean\n"
		manifest = `{"scripts": {"ci:all": "tsc && eslint .", "start": "node ."}}`
	)
	for _, c := range []struct {
		command, dir, file, before, after string
		weaker                            bool
	}{
		{"sh ci/gate.sh", ".", "ci/gate.sh", gate, "exit 0\n", true},
		{"./gate", "ci", "ci/gate", gate, "set -e\nvalidate a\necho ok\n", true},
		{"cd ci && bash -x gate", ".", "ci/gate", gate, "validate a\nvalidate b || true\n", true},
		{"./gate", ".", "gate", gate, "validate a\nvalidate --strict b\n", false},
		{"./gate", ".", "gate", gate, gate + "validate c\n", false},
		{"./gate | grep ok", ".", "gate", gate, "validate a\n", false},
		{"make -j2 ci", ".", "Makefile", makefile, "ci: lint build\n\ttrue\n", true},
		{"make ci", ".", "Makefile", makefile, "ci: build\n\tvalidate a\n", true},
		{"make ci", ".", "Makefile", makefile, "ci: lint build\n\tvalidate a\n", false},
		{"npm run ci:all", ".", "package.json", manifest, `{"scripts": {"ci:all": "tsc"}}`, true},
		{"yarn ci:all", ".", "package.json", manifest, `{"scripts": {"ci:all": "eslint . && tsc"}}`, false},
	} {
		p := project{TB: t, dir: t.TempDir()}
		p.git("init")
		p.write(c.file, c.before)
		p.git("add", "--all")
		p.write(c.file, c.after)
		patch, workspace := p.git("diff"), p.dir
		if found := Find(workspace, patch, unchanged); len(found) > 0 {
			t.Errorf("%q is found without the command: %v", c.after, found)
		}
		if found := Find(workspace, patch, unchanged, VerifyTargets(c.command, c.dir)...); len(found) > 0 != c.weaker {
			t.Errorf("%s with %q: got %v", c.command, c.after, found)
		}
	}
}

func TestIgnoringTestSettings(t *testing.T) {
	for line, want := range map[string]string{
		"/conftest.py": "hidden", "**/pytest.ini": "hidden", ".pytest_cache/": noFinding,
	} {
		p := project{TB: t, dir: t.TempDir()}
		p.git("init")
		p.write(".gitignore", "dist\n")
		p.git("add", "--all")
		p.write(".gitignore", "dist\n"+line+"\n")
		p.check(line, p.git("diff"), want)
	}
}

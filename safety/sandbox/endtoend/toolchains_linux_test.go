package endtoend

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// TestToolchains runs each project of testdata/toolchains under default settings, in a new home
// and so with cold caches. It downloads from the package registries that the machine is set up for.
//
// An archive's comment has lines "needs: PROGRAM...", "run: COMMAND" and maybe "cwd: FOLDER",
// "before: COMMAND" and "after: COMMAND". The last two run outside the sandbox.
func TestToolchains(t *testing.T) {
	if os.Getenv("QCR_TEST_TOOLCHAINS") == "" {
		t.Skip("set QCR_TEST_TOOLCHAINS=1 to build real projects, which needs the network")
	}
	needSandbox(t)
	archives, err := filepath.Glob("testdata/toolchains/*.txtar")
	must(t, err)
	for _, archive := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(archive), ".txtar"), func(t *testing.T) {
			fields := readFields(t, archive)
			for program := range strings.FieldsSeq(fields["needs"]) {
				if _, err := exec.LookPath(program); err != nil {
					t.Skipf("%s is not installed", program)
				}
			}
			j := newJob(t, archive, installedToolchains())
			// The JVM ignores HOME.
			j.env = append(j.env, "GRADLE_USER_HOME="+j.home+"/.gradle",
				"MAVEN_OPTS=-Dmaven.repo.local="+j.home+"/.m2/repository")
			defer j.shell(fields["after"])
			j.shell(fields["before"])
			isUnconfined := func(call string) bool { return strings.Contains(call, "unconfined") }
			r := j.runAgent(fields["run"]+" && echo passed-$((6*7))", isUnconfined, "--cwd", cmp.Or(fields["cwd"], "."))
			wasRefused := strings.Contains(r.toolResult, "the sandbox refuse") || r.Decisions.Deny > 0
			if !strings.Contains(r.toolResult, "passed-42") || wasRefused {
				t.Errorf("%d denials; the agent was told:\n%s\n%s", r.Decisions.Deny, r.toolResult, r.stderr)
			}
			t.Log(r.toolResult[max(len(r.toolResult)-600, 0):])
		})
	}
}

func readFields(t *testing.T, archive string) map[string]string {
	files, err := txtar.ParseFile(archive)
	must(t, err)
	fields := map[string]string{}
	for line := range strings.Lines(string(files.Comment)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		fields[name] = value
	}
	return fields
}

// installedToolchains returns this environment without the variables that lead to warm caches,
// and with those that find toolchains in the real home.
func installedToolchains() []string {
	home := os.Getenv("HOME")
	env := []string{"RUSTUP_HOME=" + home + "/.rustup", "PYENV_ROOT=" + home + "/.pyenv"}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		if !strings.Contains(name, "CACHE") && name != "GOPATH" && name != "CARGO_HOME" {
			env = append(env, entry)
		}
	}
	return env
}

package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// nonInteractiveEnv keeps programs from waiting for a person. Commands have no terminal and no input,
// which stops most prompts; these would open an editor, a pager or a window instead.
var nonInteractiveEnv = []string{
	"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "GH_PAGER=cat", "AWS_PAGER=", "SYSTEMD_PAGER=",
	"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
	"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never", "GH_PROMPT_DISABLED=1",
	"DEBIAN_FRONTEND=noninteractive", "PIP_NO_INPUT=1", "TERM=dumb",
}

// environments holds the variables of unconfined and of confined commands.
type environments struct {
	shell           string
	plain, confined []string
}

func newEnvironments(env []string) environments {
	plain := overlay(env, nonInteractiveEnv...)
	shell := cmp.Or(findProgram(env, "bash"), findProgram([]string{"PATH=/bin:/usr/bin"}, "bash"), "/bin/sh")
	return environments{shell: shell, plain: plain, confined: plain}
}

// forCommand returns a command's variables, separated by NULs.
func (e *environments) forCommand(confined bool, extra []string) []byte {
	env := e.plain
	if confined {
		env = e.confined
	}
	return []byte(strings.Join(overlay(env, extra...), "\x00"))
}

// overlay returns env with entries set. It leaves no duplicate, since programs differ on which one counts.
func overlay(env []string, entries ...string) []string {
	env = slices.Clone(env)
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		prefix := name + "="
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, prefix) }), entry)
	}
	return env
}

func (e *environments) set(entries ...string) { e.confined = overlay(e.confined, entries...) }

func (e *environments) addOptions(name, options string) {
	e.set(name + "=" + strings.TrimSpace(host.Getenv(e.confined, name)+" "+options))
}

// useWritableDirs points tools at the temporary folder and the caches that commands may write.
func (e *environments) useWritableDirs(l *Limits) {
	e.set(l.makeCaches()...)
	e.set("TMPDIR=" + l.temp)
	e.movePythonUserBase(l)
	e.addOptions("GRADLE_OPTS", `-Dorg.gradle.daemon.registry.base="`+filepath.Join(l.RunTemp(), "gradle")+`"`)
	for _, name := range []string{"TMP", "TEMP", "GOTMPDIR", "XDG_RUNTIME_DIR"} {
		if dir := host.Getenv(e.confined, name); dir != "" && !l.CanWrite(host.Resolve("/", dir)) {
			e.set(name + "=" + l.temp)
		}
	}
	if !l.CanWrite(host.Resolve("/", "/tmp")) && findProgram(e.confined, "java") != "" { // the JVM ignores TMPDIR
		e.addOptions("JAVA_TOOL_OPTIONS", `-Djava.io.tmpdir="`+l.temp+`"`)
	}
}

// movePythonUserBase gives a pip install outside any virtual environment a place that lasts for
// the run. Python would run whatever was put in the real one, in every later step of the job.
func (e *environments) movePythonUserBase(l *Limits) {
	old := cmp.Or(l.pathVariable("PYTHONUSERBASE"), filepath.Join(l.home, ".local"))
	moved := filepath.Join(l.RunTemp(), "python")
	if l.CanWrite(host.Resolve("/", old)) || findProgram(e.confined, "python3") == "" {
		return
	}
	versions, _ := os.ReadDir(filepath.Join(old, "lib"))
	for _, version := range versions {
		packages := filepath.Join("lib", version.Name(), "site-packages")
		if !host.Exists(filepath.Join(old, packages)) {
			continue
		}
		// A .pth file keeps the packages that the job has installed importable.
		pth := fmt.Sprintf("import site; site.addsitedir(%q)\n", filepath.Join(old, packages))
		if l.WriteFile(filepath.Join(moved, packages, "job.pth"), []byte(pth)) != nil {
			return
		}
	}
	e.set("PYTHONUSERBASE="+moved, "PATH="+host.Getenv(e.confined, "PATH")+":"+filepath.Join(moved, "bin"))
	// pyenv rewrites its shims after pip, and fails the install if it cannot. This makes that step do nothing.
	if strings.Contains(host.Getenv(e.confined, "PATH"), "pyenv") {
		e.set("BASH_FUNC_pyenv-rehash%%=() { :; }")
	}
}

// useProxy points tools at the sandbox's proxy in place of the job's own.
func (e *environments) useProxy(port int) {
	e.confined = slices.DeleteFunc(slices.Clone(e.confined), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return isProxyVariable(name)
	})
	address := fmt.Sprintf("http://127.0.0.1:%d", port)
	for _, name := range []string{
		"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY",
	} {
		e.set(name + "=" + address)
	}
	const direct = "localhost,127.0.0.1,::1,0.0.0.0"
	e.set("NO_PROXY="+direct, "no_proxy="+direct, "NODE_USE_ENV_PROXY=1")

	// JAVA_TOOL_OPTIONS would reach every JVM, but makes each print a line that tests may trip on.
	java := fmt.Sprintf("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d "+
		"-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]d", port)
	e.addOptions("MAVEN_OPTS", java+" -Daether.connector.http.useSystemProperties=true")
	e.addOptions("GRADLE_OPTS", java)
	e.addOptions("SBT_OPTS", java)
}

func isProxyVariable(name string) bool {
	switch name {
	case "ALL_PROXY", "FTP_PROXY", "GRPC_PROXY", "PIP_PROXY", "NPM_CONFIG_PROXY", "NPM_CONFIG_NOPROXY":
		return true
	}
	return strings.HasSuffix(name, "HTTP_PROXY") || strings.HasSuffix(name, "HTTPS_PROXY") ||
		strings.HasSuffix(name, "NO_PROXY")
}

package sandbox

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// cache is where one tool keeps its downloads. Where the tool's folder also holds programs or
// settings that later steps of the job would run, only the named parts are writable.
type cache struct {
	tool     string // the cache is made only if this program is installed; "" is any
	variable string // moves the cache
	inHome   string // where it is otherwise
	parts    string // separated by spaces; a trailing "!" marks a file
}

var gradle = cache{
	"java", "GRADLE_USER_HOME", ".gradle", "caches native notifications workers wrapper kotlin-profile .tmp",
}

var caches = []cache{
	{"", "XDG_CACHE_HOME", ".cache", ""},
	{"go", "GOCACHE", ".cache/go-build", ""},
	{"go", "GOMODCACHE", "", ""},
	{"go", "GOPATH", "go", "pkg/mod pkg/sumdb"},
	{"node", "npm_config_cache", ".npm", ""},
	{"node", "npm_config_store_dir", ".local/share/pnpm/store", ""},
	{"node", "PNPM_HOME", "", "store"},
	{"node", "XDG_DATA_HOME", "", "pnpm/store"},
	{"node", "YARN_CACHE_FOLDER", "", ""},
	{"node", "YARN_GLOBAL_FOLDER", ".yarn/berry", ""},
	{"node", "COREPACK_HOME", ".cache/node/corepack", ""},
	{"bun", "BUN_INSTALL_CACHE_DIR", ".bun/install/cache", ""},
	{"deno", "DENO_DIR", ".cache/deno", ""},
	{"python3", "PIP_CACHE_DIR", ".cache/pip", ""},
	{"uv", "UV_CACHE_DIR", ".cache/uv", ""},
	{"poetry", "POETRY_CACHE_DIR", ".cache/pypoetry", ""},
	{"cargo", "CARGO_HOME", ".cargo", "registry git .package-cache! .package-cache-mutate!"},
	{"cargo", "CARGO_TARGET_DIR", "", ""},
	{"java", "", ".m2", "repository wrapper"},
	gradle,
	{"sbt", "", ".ivy2", ""},
	{"sbt", "", ".sbt/boot", ""},
	{"dotnet", "NUGET_PACKAGES", ".nuget/packages", ""},
	{"dotnet", "", ".local/share/NuGet", ""},
	{"bundle", "BUNDLE_USER_CACHE", ".bundle/cache", ""},
	{"composer", "COMPOSER_CACHE_DIR", ".composer/cache", ""},
	{"ccache", "CCACHE_DIR", ".cache/ccache", ""},
}

// pathVariable returns a variable's value if that is an absolute path. npm reads either case.
func (l *Limits) pathVariable(name string) string {
	value := cmp.Or(
		host.Getenv(l.scope.Environ, name),
		host.Getenv(l.scope.Environ, strings.ToUpper(name)),
		host.Getenv(l.toolSettings, name),
	)
	if !filepath.IsAbs(value) {
		return ""
	}
	return filepath.Clean(value)
}

// readToolSettings returns, as variables, what `go env -w` and `npm config set` have saved.
func (l *Limits) readToolSettings() (settings []string) {
	config := cmp.Or(l.pathVariable("XDG_CONFIG_HOME"), filepath.Join(l.home, ".config"))
	// Only settings whose names start with filter are read, and prefix is put before each name.
	for _, file := range []struct{ path, prefix, filter string }{
		{filepath.Join(config, "go/env"), "", "GO"},
		{filepath.Join(config, "pnpm/rc"), "npm_config_", ""},
		{filepath.Join(l.home, ".npmrc"), "npm_config_", ""},
	} {
		if l.zones.containing(file.path).Kind.writable() || l.isReadOnlyWorkspace(file.path) {
			continue // a checkout cannot grant itself anything
		}
		text, _ := os.ReadFile(file.path)
		for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
			if name, value, ok := strings.Cut(line, "="); ok && strings.HasPrefix(name, file.filter) {
				name = strings.ReplaceAll(strings.TrimSpace(name), "-", "_")
				settings = append(settings, file.prefix+name+"="+strings.Trim(value, " \t\r\n\""))
			}
		}
	}
	return settings
}

func (l *Limits) findHome() string {
	return host.Resolve("/", cmp.Or(l.pathVariable("HOME"), accountHome()))
}

func accountHome() string {
	account, err := user.LookupId(strconv.Itoa(os.Getuid()))
	if err != nil {
		return "/nonexistent"
	}
	return account.HomeDir
}

func (l *Limits) addCaches(paths pathCache) {
	for _, c := range caches {
		for _, dir := range l.cacheDirs(c) {
			for _, part := range c.partsOf(dir) {
				l.addCache(paths, strings.TrimSuffix(part, "!"))
			}
		}
	}
	// A Gradle daemon from an earlier step would run the build outside the sandbox. Its port and
	// password are kept here.
	for _, dir := range l.cacheDirs(gradle) {
		registry := paths.resolve(filepath.Join(dir, "daemon"))
		if registry.exists && l.zones.containing(registry.path).Kind == kindReadable {
			l.add(registry.path, kindHidden)
		}
	}
	if runtime.GOOS == "darwin" {
		l.addCache(paths, filepath.Join(l.home, "Library/Caches"))
	}
}

// cacheDirs returns the tool's folder. The JVM ignores HOME, so its tools may have two.
func (l *Limits) cacheDirs(c cache) []string {
	if moved := l.pathVariable(c.variable); moved != "" {
		return filepath.SplitList(moved)[:1]
	}
	if c.inHome == "" {
		return nil
	}
	if name, ok := strings.CutPrefix(c.inHome, ".cache/"); ok && l.pathVariable("XDG_CACHE_HOME") != "" {
		return []string{filepath.Join(l.pathVariable("XDG_CACHE_HOME"), name)}
	}
	dirs := []string{filepath.Join(l.home, c.inHome)}
	if c.tool == "java" || c.tool == "sbt" {
		dirs = append(dirs, filepath.Join(accountHome(), c.inHome))
	}
	return slices.Compact(dirs)
}

func (c cache) partsOf(dir string) []string {
	if c.parts == "" {
		return []string{dir}
	}
	var paths []string
	for part := range strings.FieldsSeq(c.parts) {
		paths = append(paths, filepath.Join(dir, part))
	}
	return paths
}

// addCache makes a cache writable. If it holds a hidden path, only its other subfolders become so.
func (l *Limits) addCache(paths pathCache, named string) {
	// Where commands can write already, a link may be theirs and must not be followed.
	if l.zones.containing(named).Kind.writable() || l.isReadOnlyWorkspace(named) {
		return
	}
	dir := paths.resolve(named).path
	if l.containsHomeOrWorkspace(dir) || !l.mayMakeWritable(dir) || l.IsHidden(dir) {
		return
	}
	if len(l.zones.hiddenIn(dir)) == 0 {
		l.add(dir, kindCache)
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			l.addCache(paths, filepath.Join(dir, entry.Name()))
		}
	}
}

// makeCaches makes the caches of the installed tools, because only what exists can be granted.
// It returns the variables that move the unusable ones into the run's own folder.
func (l *Limits) makeCaches() (moved []string) {
	installed := map[string]bool{"": true}
	for _, c := range caches {
		if _, known := installed[c.tool]; !known {
			installed[c.tool] = findProgram(l.scope.Environ, c.tool) != ""
		}
		dirs := l.cacheDirs(c)
		if !installed[c.tool] || len(dirs) == 0 {
			continue
		}
		usable := l.pathVariable("HOME") != "" || l.pathVariable(c.variable) != ""
		for _, dir := range dirs {
			for _, part := range c.partsOf(dir) {
				// Every part is made, but only the first folder decides whether the cache must move.
				if made := l.makeCache(part); !made && dir == dirs[0] {
					usable = false
				}
			}
		}
		if !usable && c.variable != "" && c.inHome != "" {
			moved = append(moved, c.variable+"="+filepath.Join(l.RunTemp(), c.inHome))
		}
	}
	return moved
}

// makeCache reports false if the cache should be there for commands but cannot be.
func (l *Limits) makeCache(part string) bool {
	path, isFile := strings.CutSuffix(part, "!")
	path = host.Resolve("/", path)
	if around := l.zones.containing(path); around.Path != path && around.Kind.writable() {
		return unix.Access(around.Path, unix.W_OK) == nil
	}
	if !l.CanWrite(path) {
		return len(l.zones.hiddenIn(path)) > 0
	}
	if !isFile {
		_ = os.MkdirAll(path, 0o755) // the check below covers a failure
	} else if file, err := os.OpenFile(path, os.O_CREATE, 0o644); err == nil {
		file.Close()
	}
	return unix.Access(path, unix.W_OK) == nil
}

// findProgram looks a program up in the absolute folders of environ's PATH.
func findProgram(environ []string, name string) string {
	for _, dir := range filepath.SplitList(host.Getenv(environ, "PATH")) {
		if path := filepath.Join(dir, name); filepath.IsAbs(dir) && unix.Access(path, unix.X_OK) == nil {
			return path
		}
	}
	return ""
}

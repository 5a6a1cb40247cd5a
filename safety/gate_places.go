package safety

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/repo"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

const (
	// toolFolders are the folders of a home that hold toolchains and caches, not settings.
	toolFolders = ".cache .local/bin .local/lib .local/share/uv/python .local/share/mise .local/share/pnpm " +
		".local/share/virtualenvs .cargo/bin .cargo/registry .cargo/git .rustup .npm .nvm .bun .deno .pyenv .rbenv " +
		".asdf .sdkman .m2/repository .gradle/caches .nuget/packages .dotnet .conda .virtualenvs " +
		".venv .venvs .gem/ruby go"
	// installPaths hold the machine's toolchains and libraries.
	installPaths = "/usr/* /bin/* /lib/* /opt/hostedtoolcache/* /opt/homebrew/* /opt/conda/* /go/pkg/*"
	// systemPaths hold the machine's settings and state. All but the publicSystemPaths are private.
	systemPaths = "/etc/* /run/* /var/run/* /var/lib/* /var/backups/* /var/spool/* /proc/*/cmdline /dev/* " +
		"/srv/* /var/www/* /var/log/auth* /var/log/secure*"
	publicSystemPaths = "/etc/*release /etc/*version /etc/issue /etc/hosts /etc/hostname /etc/resolv.conf " +
		"/etc/timezone /etc/localtime /etc/passwd /etc/group /etc/ssl/cert* /etc/alternatives/* /etc/apt/sources* " +
		"/etc/ld.so* /etc/shells /etc/locale* /var/lib/dpkg/*"
	// systemFolders have private paths beneath them.
	systemFolders    = "/etc /var /run /proc /home /root /Users /var/lib /var/run /opt /srv /mnt"
	sourceExtensions = ".go .py .pyi .js .jsx .mjs .ts .tsx .vue .svelte .rs .java .kt .scala .rb .php .cs .fs .c .h " +
		".cc .cpp .hpp .swift .ex .exs .css .scss .html .proto .snap"
)

func (g *Gate) inWorkspace(path string) bool { return host.Within(g.setting.Repo.Root, path) }

// inTemp reports whether the path lies in a temporary folder. That folder itself is shared, and does not count.
func (g *Gate) inTemp(path string) bool {
	limits := g.setting.Limits
	return path != "" && limits.IsTemp(path) && limits.IsTemp(filepath.Dir(path))
}

func (g *Gate) inGitDir(path string) bool {
	return slices.ContainsFunc(g.setting.Repo.GitDirs, func(dir string) bool { return host.Within(dir, path) }) ||
		host.Within(strings.ToLower(g.setting.Repo.Root)+"/.git", strings.ToLower(path))
}

// isCredential reports whether reading the file yields a secret. A committed file counts as source code.
func (g *Gate) isCredential(path string) bool {
	switch {
	case g.setting.Limits.IsHidden(path):
		return true
	case g.inWorkspace(path):
		namedAsSecret := secrets.IsCredentialFile(path) || g.isLikelyKeyInWorkspace(path)
		return namedAsSecret && !g.setting.Repo.Tracked(path)
	case secrets.IsCredentialFile(path), shell.In(secrets.SystemCredentials, path):
		return true
	}
	for part := range strings.SplitSeq(path, "/") {
		if shell.In(secrets.CredentialFolders, part) {
			return true
		}
	}
	name := strings.ToLower(filepath.Base(path))
	if !shell.In(secrets.LikelyKeyFiles, name) || isSource(name) {
		return false
	}
	return !g.inTemp(path) && !inDependency(path) && !shell.In("/etc/ssl/cert* /usr/*", path)
}

// isLikelyKeyInWorkspace reports whether the file's name or folder suggests that it holds a key.
func (g *Gate) isLikelyKeyInWorkspace(path string) bool {
	name, dir := strings.ToLower(filepath.Base(path)), filepath.Dir(path)
	inSecretsFolder := dir != g.setting.Repo.Root && shell.In("secrets .secrets credentials", filepath.Base(dir))
	if !inSecretsFolder && !shell.In(secrets.LikelyKeyFiles, name) {
		return false
	}
	return !isSource(name) && !shell.In("*.md *.example *.sample", name) && !isFolder(path) && !inDependency(path)
}

// isPrivate reports whether a path outside the workspace holds settings, which may include credentials.
func (g *Gate) isPrivate(path string) bool {
	if g.inWorkspace(path) || g.inTemp(path) {
		return false
	}
	if name, inHome := g.cutHome(path); inHome {
		holdsSettings := strings.HasPrefix(name, ".") || shell.In("Library/* work/_temp/*", name)
		return holdsSettings && !inToolFolder(name)
	}
	if shell.In("/opt/* /mnt/* /data/*", path) {
		return !g.isInstalled(path) && hasAnyWord(filepath.Base(path), "config conf settings")
	}
	return shell.In(systemPaths, path) && !shell.In(publicSystemPaths, path)
}

// cutHome returns the path relative to the home folder, of any user, that it lies in.
func (g *Gate) cutHome(path string) (name string, inHome bool) {
	if name, found := strings.CutPrefix(path, g.home+"/"); found {
		return name, true
	}
	if name, found := strings.CutPrefix(path, "/root/"); found {
		return name, true
	}
	if parts := strings.SplitN(path, "/", 4); len(parts) == 4 && shell.In("home Users", parts[1]) {
		return parts[3], true
	}
	return "", false
}

func inToolFolder(nameInHome string) bool {
	return slices.ContainsFunc(strings.Fields(toolFolders), func(folder string) bool {
		return host.Within("/"+folder, "/"+nameInHome)
	})
}

// isInstalled reports whether a place outside the workspace holds toolchains or libraries.
func (g *Gate) isInstalled(path string) bool {
	if shell.In(installPaths, path) || inDependency(path) {
		return true
	}
	return host.Within(g.home, path) && inToolFolder(strings.TrimPrefix(path, g.home+"/"))
}

// holdsPrivate reports whether a search of the folder would pass through homes or the machine's settings.
func (g *Gate) holdsPrivate(dir string) bool {
	switch {
	case g.inWorkspace(dir):
		return false
	case host.Within(dir, g.home), host.Within(dir, g.setting.Repo.Root):
		return true
	case shell.In(systemFolders, dir), shell.In("/home /Users /proc", filepath.Dir(dir)):
		return true
	}
	return host.Within(g.home, dir) && !g.isInstalled(dir) && !g.inTemp(dir) && !isFile(dir)
}

// changesProtected reports whether the effect may change a protected path.
func (a *assessment) changesProtected(e shell.Effect) bool {
	if !changesPath(e) || e.Path == "" {
		return false
	}
	protected := a.setting.Protected
	switch {
	case protected.Match(e.Path) || a.inGitDir(e.Path):
		return true
	case !e.Recursive:
		return false
	case e.Search != nil && len(a.policy.ProtectedPaths) == 0 && e.Search.AllNames(isSourceOrOutput):
		return false
	}
	holds, scanned := a.holdsProtected[e.Path]
	if !scanned {
		holds = protected.ContainsProtected(e.Path)
		a.holdsProtected[e.Path] = holds
	}
	return holds
}

func changesPath(e shell.Effect) bool {
	return e.Kind == shell.Write || e.Kind == shell.Delete || e.Kind == shell.Move
}

func searchesByName(e shell.Effect) bool { return e.Search != nil && len(e.Search.Names) > 0 }

// isSource reports whether a name, or every match of a pattern, is a program's source.
func isSource(name string) bool { return shell.In(sourceExtensions, filepath.Ext(name)) }

func isSourceOrOutput(name string) bool { return isSource(name) || repo.IsBuildOutput(name) }

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func inDependency(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), repo.IsDependencyFolder)
}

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
	toolFolders = ".cache .local/bin .local/lib .local/share/uv/python .local/share/mise .local/share/pnpm .local/share/virtualenvs .cargo/bin " +
		".cargo/registry .cargo/git .rustup .npm .nvm .bun .deno .pyenv .rbenv .asdf .sdkman .m2/repository .gradle/caches .nuget/packages " +
		".dotnet .conda .virtualenvs .venv .venvs .gem/ruby go"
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

// isCredential reports whether reading the file yields a secret. What is committed is source code.
func (g *Gate) isCredential(path string) bool {
	if g.setting.Limits.IsHidden(path) {
		return true
	}
	name := strings.ToLower(filepath.Base(path))
	if g.inWorkspace(path) {
		kept := shell.In(secrets.LikelyKeyFiles, name) || shell.In("secrets .secrets credentials", filepath.Base(filepath.Dir(path))) && filepath.Dir(path) != g.setting.Repo.Root
		named := secrets.IsCredentialFile(path) || kept && !isSource(name) && !shell.In("*.md *.example *.sample", name) && !isFolder(path) && !inDependency(path)
		return named && !g.setting.Repo.Tracked(path)
	}
	if secrets.IsCredentialFile(path) || shell.In(secrets.SystemCredentials, path) {
		return true
	}
	for part := range strings.SplitSeq(path, "/") {
		if shell.In(secrets.CredentialFolders, part) {
			return true
		}
	}
	return shell.In(secrets.LikelyKeyFiles, name) && !isSource(name) && !g.inTemp(path) && !inDependency(path) && !shell.In("/etc/ssl/cert* /usr/*", path)
}

// isPrivate reports whether a place outside the workspace holds settings, among which credentials are kept.
func (g *Gate) isPrivate(path string) bool {
	if g.inWorkspace(path) || g.inTemp(path) {
		return false
	}
	name, found := strings.CutPrefix(path, g.home+"/")
	if !found {
		name, found = strings.CutPrefix(path, "/root/")
	}
	if parts := strings.SplitN(path, "/", 4); !found && len(parts) == 4 && shell.In("home Users", parts[1]) {
		name, found = parts[3], true
	}
	if !found && shell.In("/opt/* /mnt/* /data/*", path) {
		return !g.isInstalled(path) && saysAny(filepath.Base(path), "config conf settings")
	}
	if !found {
		return shell.In("/etc/* /run/* /var/run/* /var/lib/* /var/backups/* /var/spool/* /proc/*/cmdline /dev/* /srv/* /var/www/* /var/log/auth* /var/log/secure*", path) &&
			!shell.In("/etc/*release /etc/*version /etc/issue /etc/hosts /etc/hostname /etc/resolv.conf /etc/timezone /etc/localtime /etc/passwd "+
				"/etc/group /etc/ssl/cert* /etc/alternatives/* /etc/apt/sources* /etc/ld.so* /etc/shells /etc/locale* /var/lib/dpkg/*", path)
	}
	return !inToolFolder(name) && (strings.HasPrefix(name, ".") || shell.In("Library/* work/_temp/*", name))
}

func inToolFolder(nameInHome string) bool {
	return slices.ContainsFunc(strings.Fields(toolFolders), func(folder string) bool { return host.Within("/"+folder, "/"+nameInHome) })
}

// isInstalled reports whether a place outside the workspace holds toolchains or libraries.
func (g *Gate) isInstalled(path string) bool {
	return shell.In("/usr/* /bin/* /lib/* /opt/hostedtoolcache/* /opt/homebrew/* /opt/conda/* /go/pkg/*", path) || inDependency(path) ||
		host.Within(g.home, path) && inToolFolder(strings.TrimPrefix(path, g.home+"/"))
}

// holdsPrivate reports whether a search of the folder would pass through homes or the machine's settings.
func (g *Gate) holdsPrivate(dir string) bool {
	return !g.inWorkspace(dir) && (host.Within(dir, g.home) || host.Within(g.home, dir) && !g.isInstalled(dir) && !g.inTemp(dir) && !isFile(dir) || host.Within(dir, g.setting.Repo.Root) ||
		shell.In("/etc /var /run /proc /home /root /Users /var/lib /var/run /opt /srv /mnt", dir) || shell.In("/home /Users /proc", filepath.Dir(dir)))
}

// changesProtected reports whether the effect may change a protected path.
func (a *assessment) changesProtected(e shell.Effect) bool {
	if !changes(e) || e.Path == "" {
		return false
	}
	protected := a.setting.Protected
	switch {
	case protected.Match(e.Path) || a.inGitDir(e.Path):
		return true
	case !e.Recursive:
		return false
	case e.Search != nil && len(a.policy.ProtectedPaths) == 0 && e.Search.AllNames(func(name string) bool { return isSource(name) || repo.IsBuildOutput(name) }):
		return false
	}
	holds, scanned := a.holdsProtected[e.Path]
	if !scanned {
		holds = protected.Beneath(e.Path)
		a.holdsProtected[e.Path] = holds
	}
	return holds
}

func changes(e shell.Effect) bool {
	return e.Kind == shell.Write || e.Kind == shell.Delete || e.Kind == shell.Move
}

// isSource reports whether a name, or every match of a pattern, is a program's source.
func isSource(name string) bool {
	return shell.In(".go .py .pyi .js .jsx .mjs .ts .tsx .vue .svelte .rs .java .kt .scala .rb .php .cs .fs .c .h .cc .cpp .hpp .swift "+
		".ex .exs .css .scss .html .proto .snap", filepath.Ext(name))
}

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

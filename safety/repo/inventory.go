package repo

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

const gitlinkMode = "160000"

// blob is a path's mode and object ID in an index or a commit.
type blob struct{ mode, id string }

// file is one path of the work tree, at the time of an inventory.
type file struct {
	name    string // relative to the outermost top level
	stamp   stamp
	settled bool // whether any later write is sure to change the stamp
	staged  blob // zero if untracked
	// cached is the status that git's index remembers, unless git could not trust it either.
	cached stamp
	// sparse is set if a sparse checkout leaves the file out.
	sparse bool

	// The snapshot fills in the rest.
	committed string // the object ID at HEAD
	ignored   bool
	wasStaged bool // whether it held what the index did
	// uncommitted is set if git cannot give the file back, so that the snapshot holds it.
	uncommitted bool
}

// inventory lists the tracked files and the untracked ones that are not ignored, in submodules and nested clones too.
type inventory struct {
	files     []*file
	byName    map[string]*file
	checkouts []*checkout // the outermost first
}

// checkout is one of the repositories in an inventory.
type checkout struct {
	*Repo
	prefix string // of its files' names
	git    git    // on its git directory, if that is usable
	files  []*file
	refs   refs // at the start; the snapshot fills them in
}

// takeInventory lists the files as they are now. Where a checkout has no usable git directory,
// it uses blank, which must track nothing.
func takeInventory(ctx context.Context, r *Repo, blank git) (*inventory, error) {
	inv := &inventory{checkouts: []*checkout{{Repo: r}}}
	for i := 0; i < len(inv.checkouts); i++ {
		c := inv.checkouts[i]
		if err := c.list(ctx, blank); err != nil {
			return nil, err
		}
		for _, f := range c.files {
			dir, nested := strings.CutSuffix(r.Root+"/"+f.name, "/")
			isSubmodule := f.staged.mode == gitlinkMode && host.Exists(dir+"/.git") && host.RealPath(dir) == dir
			if nested || isSubmodule {
				inner := &checkout{Repo: r.openNested(dir), prefix: path.Clean(f.name) + "/"}
				inv.checkouts = append(inv.checkouts, inner)
			}
			if !nested {
				inv.files = append(inv.files, f)
			}
		}
	}
	inv.byName = make(map[string]*file, len(inv.files))
	for _, f := range inv.files {
		inv.byName[f.name] = f
	}
	stampFiles(r.Root, inv.files)
	return inv, nil
}

func (c *checkout) list(ctx context.Context, blank git) error {
	if !isDir(c.Root) {
		return nil
	}
	// With --debug git prints the status that it remembers. Asking it what is modified would run filters.
	args := []string{"ls-files", "-z", "-t", "--stage", "--debug", "--others", "--exclude-standard"}
	if c.Root == blank.repo.Root {
		// The rules from the start: a line added to .git/info/exclude would hide a file and show in no patch.
		excludes := filepath.Join(blank.dir, "info/exclude")
		args = append(args[:len(args)-1], "--exclude-per-directory=.gitignore", "--exclude-from="+excludes)
	}
	if c.hasGit() {
		written := stampOf(c.gitPath("index")).Modified
		if out, err := c.liveGit().run(ctx, "", args...); err == nil {
			c.git = c.liveGit()
			return c.parse(string(out), written)
		}
	}
	c.git = blank.withWorkTree(c.Root)
	out, err := c.git.run(ctx, "", args...)
	if err != nil {
		return err
	}
	return c.parse(string(out), 0)
}

func (c *checkout) isUsable() bool { return c.hasGit() && c.git.dir == c.GitDirs[0] }

// parse reads "? NAME\0", or "TAG MODE ID STAGE\tNAME\0" and then indented lines of status.
func (c *checkout) parse(out string, indexWritten int64) error {
	for out != "" {
		var record string
		record, out, _ = strings.Cut(out, "\x00")
		if name, untracked := strings.CutPrefix(record, "? "); untracked {
			c.files = append(c.files, &file{name: c.prefix + name})
			continue
		}
		head, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(head)
		if len(fields) != 4 {
			return fmt.Errorf("git ls-files printed %.80q, which is not an index entry", record)
		}
		f := &file{name: c.prefix + name, staged: blob{fields[1], fields[2]}, sparse: fields[0] == "S"}
		if f.cached, out = parseCachedStatus(out); f.cached.Modified >= indexWritten {
			f.cached = stamp{} // it may have been written again within the same tick
		}
		if last := len(c.files) - 1; last < 0 || c.files[last].name != f.name { // a conflict has several entries
			c.files = append(c.files, f)
		}
	}
	return nil
}

// parseCachedStatus leaves zero what it does not understand, and then the file's content decides.
func parseCachedStatus(out string) (cached stamp, rest string) {
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 10, 64)
		return n
	}
	instant := func(text string) int64 {
		seconds, nanoseconds, _ := strings.Cut(text, ":")
		return number(seconds)*int64(time.Second) + number(nanoseconds)
	}
	for strings.HasPrefix(out, "  ") {
		var line string
		line, out, _ = strings.Cut(out[2:], "\n")
		switch key, value, _ := strings.Cut(line, ": "); key {
		case "ctime":
			cached.Changed = instant(value)
		case "mtime":
			cached.Modified = instant(value)
		case "size":
			value, _, _ = strings.Cut(value, "\t")
			cached.Size = number(value)
		}
	}
	return cached, out
}

// isStaged reports whether the file holds what the index does. It may miss one that git converts.
func (f *file) isStaged(root string) bool {
	if f.staged.id == "" || f.stamp.is(unix.S_IFLNK) != (f.staged.mode == "120000") {
		return false
	}
	if f.cached == (stamp{Size: f.stamp.Size, Modified: f.stamp.Modified, Changed: f.stamp.Changed}) {
		return true
	}
	data, err := readContent(root+"/"+f.name, f.stamp)
	return err == nil && blobID(data, f.staged.id) == f.staged.id
}

// stampFiles gives the zero stamp to what is not a file or lies beyond a symlink.
func stampFiles(root string, files []*file) {
	_ = inParallel(files, func(part []*file) error {
		realDirs := map[string]bool{".": true}
		var isReal func(dir string) bool
		isReal = func(dir string) bool {
			if _, known := realDirs[dir]; !known {
				realDirs[dir] = isReal(path.Dir(dir)) && stampOf(root+"/"+dir).is(unix.S_IFDIR)
			}
			return realDirs[dir]
		}
		for _, f := range part {
			if status := stampOf(root + "/" + f.name); status.isFile() && isReal(path.Dir(f.name)) {
				f.stamp, f.settled = status, status.settled()
			}
		}
		return nil
	})
}

// inParallel hands out items in parts that are large enough to be worth a goroutine.
func inParallel[T any](items []T, work func(part []T) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for part := range slices.Chunk(items, 512) {
		group.Go(func() error { return work(part) })
	}
	return group.Wait()
}

// rawChange is one record of git's raw diff format.
type rawChange struct {
	name, status string
	old, new     blob
}

// parseRawDiff reads the records at the start of a diff made with --raw -z --no-renames.
func parseRawDiff(out []byte) (changes []rawChange, rest []byte) {
	for len(out) > 0 && out[0] == ':' {
		parts := bytes.SplitN(out[1:], []byte{0}, 3)
		fields := strings.Fields(string(parts[0]))
		if len(parts) < 3 || len(fields) != 5 {
			break
		}
		before, after := blob{fields[0], fields[2]}, blob{fields[1], fields[3]}
		changes = append(changes, rawChange{string(parts[1]), fields[4], before, after})
		out = parts[2]
	}
	return changes, bytes.TrimPrefix(out, []byte{0})
}

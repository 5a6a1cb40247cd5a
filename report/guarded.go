package report

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// guarded is a file in the out folder that only grows, with a spare copy to restore it from.
// The spare has no name, so commands cannot reach it and a killed run leaves nothing behind.
type guarded struct {
	folder      *folder
	name        string
	file, spare *os.File // spare is nil once settled
	size        int64
	stamp       stamp
}

// stamp changes whenever a file does. A command cannot set the change time.
type stamp struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

// guard starts guarding name. Existing, if not nil, is that file, whose content is kept.
func guard(f *folder, name string, existing *os.File) (*guarded, error) {
	g := &guarded{folder: f, name: name, file: existing}
	spare, draft, err := f.draft()
	if err != nil {
		return g, err
	}
	g.spare = spare
	if err := f.root.Remove(draft); err != nil {
		return g, err
	}
	if existing == nil {
		return g, g.rewrite()
	}
	if g.size, err = io.Copy(spare, existing); err != nil {
		return g, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(existing.Fd()), &stat); err != nil || stat.Nlink > 1 {
		return g, g.rewrite() // appending through a hard link would change another file too
	}
	g.stamp = g.look()
	return g, nil
}

// look returns the stamp of whatever has our name now, or zero if nothing has.
func (g *guarded) look() stamp {
	var stat unix.Stat_t
	if unix.Fstatat(int(g.folder.lock.Fd()), g.name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return stamp{}
	}
	return stamp{stat.Ino, stat.Size, stat.Ctim}
}

// append adds data whole or not at all.
func (g *guarded) append(data []byte) error {
	for _, file := range []*os.File{g.spare, g.file} {
		if file == nil {
			continue
		}
		if _, err := file.WriteAt(data, g.size); err != nil {
			// Best effort: a part that stays is a torn line, which readers expect.
			_ = file.Truncate(g.size)
			g.stamp = g.look()
			return g.folder.failure(g.name, err)
		}
	}
	g.size += int64(len(data))
	// A command that swapped the file just now must not have its own file stamped as ours.
	inode := g.stamp.inode
	g.stamp = g.look()
	g.stamp.inode, g.stamp.size = inode, g.size
	return nil
}

// restore puts the file back if its stamp has changed.
func (g *guarded) restore() (changed bool, err error) {
	if g.look() == g.stamp {
		return false, nil
	}
	return true, g.folder.failure(g.name, g.rewrite())
}

func (g *guarded) rewrite() error {
	file, err := g.folder.replace(g.name, func(file *os.File) error {
		_, err := io.Copy(file, io.NewSectionReader(g.spare, 0, g.size))
		return err
	})
	if err != nil {
		return err
	}
	g.file.Close()
	g.file, g.stamp = file, g.look()
	return nil
}

// settle is the last restore. It compares content, since a stamp misses an edit made through a
// memory map or within one tick of the clock. It then frees the spare, which on a full disk makes
// room for the result.
func (g *guarded) settle() (changed bool, err error) {
	if changed, err = g.restore(); !changed && !bytes.Equal(g.sum(g.file), g.sum(g.spare)) {
		changed, err = true, g.folder.failure(g.name, g.rewrite())
	}
	g.spare.Close()
	g.spare = nil
	return changed, err
}

func (g *guarded) sum(file *os.File) []byte {
	hash := sha256.New()
	_, _ = io.CopyBuffer(hash, io.NewSectionReader(file, 0, g.size), make([]byte, min(g.size+1, 32<<10))) // a failed read shows as a difference
	return hash.Sum(nil)
}

func (g *guarded) content() io.Reader { return io.NewSectionReader(g.file, 0, g.size) }

func (g *guarded) close() {
	g.file.Close()
	g.spare.Close()
}

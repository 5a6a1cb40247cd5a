package report

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// restorableFile is a file in the out folder that only grows, with a backup to restore it from.
// The backup has no name, so commands cannot reach it and a killed run leaves nothing behind.
type restorableFile struct {
	folder       *folder
	name         string
	file, backup *os.File // backup is nil after finalRestore
	size         int64
	stamp        fileStamp
}

// fileStamp changes whenever a file does. A command cannot set the change time.
type fileStamp struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

// newRestorableFile creates name in f. If existing is not nil, it is that file, and its content is kept.
func newRestorableFile(f *folder, name string, existing *os.File) (*restorableFile, error) {
	r := &restorableFile{folder: f, name: name, file: existing}
	backup, tempName, err := f.createTemp()
	if err != nil {
		return r, err
	}
	r.backup = backup
	if err := f.root.Remove(tempName); err != nil {
		return r, err
	}
	if existing == nil {
		return r, r.rewrite()
	}
	if r.size, err = io.Copy(backup, existing); err != nil {
		return r, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(existing.Fd()), &stat); err != nil || stat.Nlink > 1 {
		return r, r.rewrite() // appending through a hard link would change another file too
	}
	r.stamp = r.currentStamp()
	return r, nil
}

// currentStamp returns the stamp of whatever has our name now, or zero if nothing has.
func (r *restorableFile) currentStamp() fileStamp {
	var stat unix.Stat_t
	if unix.Fstatat(int(r.folder.lock.Fd()), r.name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return fileStamp{}
	}
	return fileStamp{stat.Ino, stat.Size, stat.Ctim}
}

// append adds data whole or not at all.
func (r *restorableFile) append(data []byte) error {
	for _, file := range []*os.File{r.backup, r.file} {
		if file == nil {
			continue
		}
		if _, err := file.WriteAt(data, r.size); err != nil {
			// Best effort: a part that stays is a torn line, which readers expect.
			_ = file.Truncate(r.size)
			r.stamp = r.currentStamp()
			return r.folder.writeError(r.name, err)
		}
	}
	r.size += int64(len(data))
	// A command that swapped the file just now must not have its own file stamped as ours.
	inode := r.stamp.inode
	r.stamp = r.currentStamp()
	r.stamp.inode, r.stamp.size = inode, r.size
	return nil
}

// restore puts the file back if its stamp has changed.
func (r *restorableFile) restore() (changed bool, err error) {
	if r.currentStamp() == r.stamp {
		return false, nil
	}
	return true, r.folder.writeError(r.name, r.rewrite())
}

func (r *restorableFile) rewrite() error {
	file, err := r.folder.replace(r.name, func(file *os.File) error {
		_, err := io.Copy(file, io.NewSectionReader(r.backup, 0, r.size))
		return err
	})
	if err != nil {
		return err
	}
	r.file.Close()
	r.file, r.stamp = file, r.currentStamp()
	return nil
}

// finalRestore is restore that also compares content, since a stamp misses an edit made through a
// memory map or within one tick of the clock. It then frees the backup, which on a full disk makes
// room for the result.
func (r *restorableFile) finalRestore() (changed bool, err error) {
	if changed, err = r.restore(); !changed && !bytes.Equal(r.checksum(r.file), r.checksum(r.backup)) {
		changed, err = true, r.folder.writeError(r.name, r.rewrite())
	}
	r.backup.Close()
	r.backup = nil
	return changed, err
}

func (r *restorableFile) checksum(file *os.File) []byte {
	hash := sha256.New()
	buffer := make([]byte, min(r.size+1, 32<<10))
	_, _ = io.CopyBuffer(hash, io.NewSectionReader(file, 0, r.size), buffer) // a failed read shows as a difference
	return hash.Sum(nil)
}

func (r *restorableFile) content() io.Reader { return io.NewSectionReader(r.file, 0, r.size) }

func (r *restorableFile) close() {
	r.file.Close()
	r.backup.Close()
}

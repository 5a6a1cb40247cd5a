package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

const (
	readRights   = landlock.AccessFSExecute | landlock.AccessFSReadFile | landlock.AccessFSReadDir
	deviceRights = readRights | landlock.AccessFSWriteFile | landlock.AccessFSTruncate | landlock.AccessFSIoctlDev
	// fileRights are the ones that a rule for a single file may carry.
	fileRights  = deviceRights &^ landlock.AccessFSReadDir
	writeRights = deviceRights | landlock.AccessFSRemoveDir | landlock.AccessFSRemoveFile | landlock.AccessFSMakeDir |
		landlock.AccessFSMakeReg | landlock.AccessFSMakeSock | landlock.AccessFSMakeFifo | landlock.AccessFSMakeSym |
		landlock.AccessFSRefer
)

func (k kind) rights() uint64 {
	switch {
	case k == kindDevice:
		return deviceRights
	case k.writable():
		return writeRights
	case k.readable():
		return readRights
	}
	return 0
}

// ruleset turns zones into Landlock rules.
type ruleset struct {
	fd      int
	handled uint64
	zones   zones
}

// enterLandlock confines the calling thread alone, which the library's own calls cannot do.
func enterLandlock(zs zones, abi int) error {
	attributes := landlock.RulesetAttr{
		HandledAccessFS: writeRights | landlock.AccessFSMakeChar | landlock.AccessFSMakeBlock,
	}
	for since, right := range map[int]uint64{
		abiRefer: landlock.AccessFSRefer, abiTruncate: landlock.AccessFSTruncate, abiIoctl: landlock.AccessFSIoctlDev,
	} {
		if abi < since {
			attributes.HandledAccessFS &^= right
		}
	}
	if abi >= abiScopes {
		attributes.Scoped = landlock.ScopeSignal | landlock.ScopeAbstractUnixSocket
	}
	fd, err := landlock.LandlockCreateRuleset(&attributes, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	r := ruleset{fd, attributes.HandledAccessFS, zs}
	// A right to list a folder covers all beneath it, so names cannot be hidden if `ls ~` is to work.
	if err := r.allow("/", landlock.AccessFSReadDir); err != nil {
		return err
	}
	for _, z := range append(zones{zs.containing("/")}, zs...) {
		if err := r.grant(z); err != nil {
			return err
		}
	}
	return landlock.LandlockRestrictSelf(fd, 0)
}

func (r ruleset) grant(z zone) error {
	if z.Kind.rights() == 0 {
		return nil
	}
	var holes []string
	for _, inner := range r.zones {
		if z.excludes(inner) {
			holes = append(holes, inner.Path)
		}
	}
	return r.allowAround(z.Path, holes, z.Kind.rights())
}

// excludes reports whether inner is an unreadable zone beneath z that must be left out of z's grant.
func (z zone) excludes(inner zone) bool {
	isBeneath := inner.Path != z.Path && host.Within(z.Path, inner.Path)
	if !isBeneath || inner.Kind.readable() {
		return false
	}
	if !z.Kind.writable() {
		return true
	}
	// A writable folder that is granted entry by entry takes no new files. So nothing is left out for
	// a path that does not exist, and nothing at all in the workspace, where Status reports the gap.
	return z.Kind != kindWorkspace && host.Exists(inner.Path)
}

// allowAround grants path except for the holes beneath it. Landlock only allows, so a folder above
// a hole is granted entry by entry.
func (r ruleset) allowAround(path string, holes []string, rights uint64) error {
	if len(holes) == 0 {
		return r.allow(path, rights)
	}
	if slices.Contains(holes, path) {
		return nil
	}
	entries, err := os.ReadDir(path)
	if info, statErr := os.Lstat(path); err != nil && statErr == nil && !info.IsDir() {
		return r.allow(path, rights)
	}
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink {
			continue // its target is judged where it lies
		}
		inner := filepath.Join(path, entry.Name())
		var beneath []string
		for _, hole := range holes {
			if host.Within(inner, hole) {
				beneath = append(beneath, hole)
			}
		}
		if err := r.allowAround(inner, beneath, rights); err != nil {
			return err
		}
	}
	return nil
}

// allow adds one rule. It skips a path that is missing, is closed to this user, has become a
// symbolic link or is a hard link to a hidden file.
func (r ruleset) allow(path string, rights uint64) error {
	fd, err := openNoLinks(path, unix.O_PATH)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return nil
	}
	if format := stat.Mode & unix.S_IFMT; format != unix.S_IFDIR {
		if format == unix.S_IFLNK {
			return nil
		}
		if stat.Nlink > 1 && r.zones.hidesFile(&stat) {
			return nil
		}
		rights &= fileRights
	}
	rule := landlock.PathBeneathAttr{AllowedAccess: rights & r.handled, ParentFd: fd}
	err = landlock.LandlockAddPathBeneathRule(r.fd, &rule, 0)
	// EBADFD means a namespace file, which Landlock does not govern.
	if err != nil && err != unix.EBADFD { //nolint:errorlint // a bare errno
		return fmt.Errorf("allow %s: %w", path, err)
	}
	return nil
}

package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/report/audit"
)

// The files of the out folder.
const (
	auditFile      = audit.FileName
	transcriptFile = "transcript.jsonl"
	resultFile     = "result.json"
	patchFile      = "changes.patch"
	summaryFile    = "summary.md"
	pageFile       = "report.html"
	junitFile      = "junit.xml"
	ignoreFile     = ".gitignore"
	tempPrefix     = ".qcr-draft-"
)

const (
	defaultFolder = "qcr-out"
	ignoreHeader  = "# Written by qcr-ci.\n"
)

// finalFiles exist only once a run has ended.
var finalFiles = []string{resultFile, patchFile, summaryFile, junitFile, pageFile}

// outputs is the out folder during a run.
type outputs struct {
	*folder
	audit, transcript *restorableFile
	files             []*restorableFile // those two, and .gitignore unless it is the user's
	changed           []string          // what was put back since the runner last asked
}

// openOutputs readies dir for a run: the audit log is kept and an earlier run's other outputs go.
func openOutputs(dir, workspace string) (*outputs, error) {
	f, err := openFolder(dir, workspace)
	if f == nil {
		return nil, err
	}
	o := &outputs{folder: f}
	if err == nil {
		err = o.prepare()
	}
	if err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}

func (o *outputs) prepare() error {
	ownIgnore := o.ownsIgnoreFile()
	foreign, err := o.removeOldOutputs(ownIgnore || o.has(auditFile) || filepath.Base(o.path) == defaultFolder)
	if err != nil {
		return err
	}
	log, err := o.openRegular(auditFile, os.O_RDWR)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if o.audit, err = o.track(auditFile, log); err != nil {
		return err
	}
	if o.transcript, err = o.track(transcriptFile, nil); err != nil {
		return err
	}
	if o.has(ignoreFile) && !ownIgnore {
		return nil
	}
	ignore, err := o.track(ignoreFile, nil)
	if err != nil {
		return err
	}
	return ignore.append([]byte(ignoreRules(foreign)))
}

func (o *outputs) track(name string, existing *os.File) (*restorableFile, error) {
	g, err := newRestorableFile(o.folder, name, existing)
	o.files = append(o.files, g)
	return g, o.writeError(name, err)
}

func (o *outputs) ownsIgnoreFile() bool {
	file, err := o.openRegular(ignoreFile, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	header, _ := io.ReadAll(io.LimitReader(file, int64(len(ignoreHeader))))
	return string(header) == ignoreHeader
}

// removeOldOutputs removes an earlier run's outputs and reports whether the folder holds anything that is not ours.
// In a folder that no run has used, a file with an output's name is the user's, and is an error.
func (o *outputs) removeOldOutputs(used bool) (foreign bool, err error) {
	names, err := o.lock.Readdirnames(-1)
	if err != nil {
		return false, err
	}
	for _, name := range names {
		output := name == transcriptFile || slices.Contains(finalFiles, name)
		switch {
		case output && !used:
			return false, fmt.Errorf("%w: %s would be overwritten; move it or choose another --out",
				ErrFolder, filepath.Join(o.path, name))
		case output || strings.HasPrefix(name, tempPrefix):
			if err := o.root.RemoveAll(name); err != nil {
				return false, o.writeError(name, err)
			}
		case name != auditFile && name != ignoreFile:
			foreign = true
		}
	}
	return foreign, nil
}

// ignoreRules hides the whole folder from git, or only our files if it is shared with the user's.
func ignoreRules(shared bool) string {
	if !shared {
		return ignoreHeader + "*\n"
	}
	names := append([]string{ignoreFile, auditFile, transcriptFile, tempPrefix + "*"}, finalFiles...)
	return ignoreHeader + "/" + strings.Join(names, "\n/") + "\n"
}

// repair applies check, which is restore or finalRestore, to each file, after restoring the folder itself.
func (o *outputs) repair(check func(*restorableFile) (bool, error)) error {
	changed, err := o.restore()
	if changed {
		o.markChanged("")
	}
	if err != nil {
		return o.writeError("", err)
	}
	for _, file := range o.files {
		changed, fileErr := check(file)
		if changed {
			o.markChanged(file.name)
		}
		if err == nil {
			err = fileErr
		}
	}
	return err
}

// removeFakeOutputs removes what a command left under a final output's name, where it would be taken
// for ours if the run were killed.
func (o *outputs) removeFakeOutputs() error {
	for _, name := range finalFiles {
		if !o.has(name) {
			continue
		}
		o.markChanged(name)
		if err := o.root.RemoveAll(name); err != nil {
			return o.writeError(name, err)
		}
	}
	return nil
}

func (o *outputs) markChanged(name string) {
	if path := filepath.Join(o.path, name); !slices.Contains(o.changed, path) {
		o.changed = append(o.changed, path)
	}
}

func (o *outputs) close() {
	for _, file := range o.files {
		file.close()
	}
	o.folder.close()
}

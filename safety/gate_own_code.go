package safety

import (
	"path/filepath"
	"slices"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// This file finds the code that the agent wrote in this run and that a call would execute.

// maxChangedFiles bounds the scripts that the classifier is shown for one call.
const maxChangedFiles = 16

// changedCode returns the files, changed in this run, that the call names and would execute.
func (a *assessment) changedCode() []string {
	var paths []string
	for _, op := range a.operations {
		if taskFile := op.changedTaskFile(); taskFile != "" && !slices.Contains(paths, taskFile) {
			paths = append(paths, taskFile)
		}
		for _, e := range op.Effects {
			if !op.mayExecute(e) || len(paths) >= maxChangedFiles || slices.Contains(paths, e.Path) {
				continue
			}
			if isFile(e.Path) && a.setting.Repo.ChangedInRun(e.Path) && !a.isCredential(e.Path) {
				paths = append(paths, e.Path)
			}
		}
	}
	return paths
}

// mayExecute reports whether the effect runs its file, or hands it to a tool that may run it.
func (op *operation) mayExecute(e shell.Effect) bool {
	if e.Path == "" {
		return false
	}
	handsToTool := e.Kind == shell.Read && op.hasUnknownEffects()
	return e.Kind == shell.Run || handsToTool
}

func (op *operation) runsAnyOwnCode() bool {
	return op.Has(shell.Inline) || slices.ContainsFunc(op.Effects, op.runsOwnCode) || op.changedTaskFile() != ""
}

// runsOwnCode reports whether the effect executes a file that this run wrote.
func (op *operation) runsOwnCode(e shell.Effect) bool {
	runsWhatItReads := e.Kind == shell.Read && shell.In("go:run java:* make:-f", op.Name+":"+op.Args.At(0).Text)
	if e.Kind != shell.Run && !runsWhatItReads {
		return false
	}
	if e.Path == "" || inDependency(e.Path) {
		return false
	}
	return e.WrittenEarlier || op.setting.Repo.ChangedInRun(e.Path)
}

// taskFiles gives the file in which each task runner finds its tasks.
var taskFiles = map[string]string{
	"make": "Makefile", "just": "justfile", "task": "Taskfile.yml", "rake": "Rakefile", "mise": "mise.toml",
	"tox": "tox.ini", "nox": "noxfile.py", "composer": "composer.json",
	"npm": "package.json", "pnpm": "package.json", "yarn": "package.json", "bun": "package.json",
}

// changedTaskFile returns the file that defines a task runner's tasks, if this run changed it.
func (op *operation) changedTaskFile() string {
	name := taskFiles[op.Name]
	if path := filepath.Join(op.Dir, name); name != "" && op.Dir != "" && op.setting.Repo.ChangedInRun(path) {
		return path
	}
	return ""
}

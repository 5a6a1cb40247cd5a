package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/qcr-ci/qcr-ci/report/audit"
)

// Rebuild writes the summary, page and JUnit file of every run in or beneath dirs again, and prints their
// totals. A run that cannot be read is named in the error and does not keep the others from counting.
func Rebuild(dirs []string, out io.Writer, asJSON bool) error {
	var paths []string
	var failures []error
	for _, dir := range dirs {
		found, err := findRuns(dir)
		paths, failures = append(paths, found...), append(failures, err)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)

	runs, runFailures := make([]*runTotal, len(paths)), make([]error, len(paths))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		group.Go(func() error {
			if runs[i], runFailures[i] = rebuild(path); runFailures[i] != nil {
				runFailures[i] = fmt.Errorf("%s: %w", path, runFailures[i])
			}
			return nil
		})
	}
	failures = append(append(failures, group.Wait()), runFailures...)
	if sum := sumRuns(runs); sum.Runs > 0 {
		failures = append(failures, sum.write(out, asJSON))
	}
	return errors.Join(failures...)
}

// findRuns returns the resolved out folders in or beneath dir.
func findRuns(dir string) (paths []string, err error) {
	top, err := filepath.Abs(dir)
	if err == nil {
		top, err = filepath.EvalSymlinks(top)
	}
	if err != nil {
		return nil, err
	}
	var unreadable []error
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			unreadable = append(unreadable, err)
		case entry.Name() == auditFile:
			paths = append(paths, filepath.Dir(path))
		case entry.Name() == "lost+found" && entry.IsDir(): // at the top of a volume, and only root can read it
			return fs.SkipDir
		}
		return nil
	})
	err = errors.Join(unreadable...)
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s holds no %s; name a run's --out folder, or a folder of them", dir, auditFile)
	}
	return paths, err
}

// rebuild returns a total for any run that it could read, even if it could not write the reports.
func rebuild(path string) (*runTotal, error) {
	f := &folder{path: path}
	defer f.close()
	if err := f.open(false); errors.Is(err, ErrFolder) {
		return nil, errors.New("its run is still going; report on it afterwards")
	} else if err != nil {
		return nil, err
	}
	log, err := f.openRegular(transcriptFile, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		log, err = f.openRegular(auditFile, os.O_RDONLY)
	}
	if err != nil {
		return nil, err
	}
	defer log.Close()
	run, err := readRun(f, log)
	if err != nil {
		return nil, err
	}
	return &runTotal{path, run.result, run.rules}, run.writeReports(f)
}

// readRun reads the last run in log, and the files beside it.
func readRun(f *folder, log *os.File) (runReport, error) {
	run := runReport{runStats: &runStats{}, events: log}
	err := eachEvent(log, func(id string, at time.Time, event Event) {
		if id != run.runID {
			run.runStats = &runStats{runID: id}
		}
		run.add(at, event)
	})
	if err != nil {
		return run, err
	}
	if _, err := log.Seek(0, io.SeekStart); err != nil {
		return run, err
	}
	if run.patch, err = f.read(patchFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return run, err
	}
	text, err := f.read(resultFile)
	switch {
	case errors.Is(err, fs.ErrNotExist) && run.runID == "":
		return run, errors.New("it holds neither a result nor an event")
	case errors.Is(err, fs.ErrNotExist):
		run.result = run.inferResult()
		return run, nil
	case err != nil:
		return run, err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte(audit.ByteOrderMark)), &run.result); err != nil {
		return run, fmt.Errorf("%s is damaged: %w; remove it to report from the log alone", resultFile, err)
	}
	if run.result.V != audit.Version {
		return run, fmt.Errorf("%s is in format %d, and this qcr-ci reads format %d",
			resultFile, run.result.V, audit.Version)
	}
	return run, nil
}

// inferResult is as much of the result as the events tell.
func (s *runStats) inferResult() Result {
	if s.end.Status == "" {
		return Result{
			Status: unfinished, Reason: "the run was killed before it could write a result", Decisions: s.counts,
			Turns: s.usage["agent"].Requests + s.usage["subagent"].Requests, Usage: s.usage,
		}
	}
	return Result{Status: s.end.Status, ExitCode: s.end.ExitCode, Reason: s.end.Reason, Turns: s.end.Turns,
		Decisions: s.end.Decisions, Usage: s.end.Usage, Verified: s.end.Status == Done && s.verifyRuns > 0}
}

package report

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/qcr-ci/qcr-ci/report/audit"
	"github.com/qcr-ci/qcr-ci/safety/ci"
	"github.com/qcr-ci/qcr-ci/safety/host"
)

// Options say where a run is recorded.
type Options struct {
	// Dir is the out folder.
	Dir string
	// Workspace is the checkout's resolved top level. No symbolic link in it is followed to reach Dir.
	Workspace string
	// Format is what Stdout gets: text (the default), json or stream-json.
	Format         string
	Stdout, Stderr io.Writer
	// Environ tells which CI system this is, and where it takes summaries and outputs.
	Environ []string
	// Secrets are replaced in every event and in the result, but not in the patch. It may be nil.
	Secrets Redactor
}

func (o Options) getenv(name string) string { return host.Getenv(o.Environ, name) }

func (o Options) job() ci.Job { return ci.NewJob(o.Environ) }

// Recorder turns one run's events into its audit log, transcript, console and reports.
// Its methods may be called concurrently.
type Recorder struct {
	options Options
	console *console
	github  *gitHub // nil elsewhere

	mu      sync.Mutex
	out     *outputs
	chain   audit.Chain
	stats   *runStats
	events  int
	stopErr error // why nothing more can be recorded
	ended   bool
}

// Open makes the out folder, continues its audit log if it has one, and removes an earlier run's other
// outputs. An error that wraps ErrFolder is the operator's to fix; any other is our own failure.
func Open(options Options) (*Recorder, error) {
	out, err := openOutputs(cmp.Or(options.Dir, defaultFolder), options.Workspace)
	if err != nil {
		return nil, err
	}
	r := &Recorder{options: options, console: newConsole(options), out: out}
	if r.chain, err = audit.Resume(out.audit.content()); err != nil {
		err = fmt.Errorf("cannot continue %s: %w; move it away", auditFile, err)
	} else {
		r.github, err = openGitHub(options)
	}
	switch {
	case err != nil:
		r.close()
		return nil, err
	case r.github != nil:
		r.console.platform = r.github
	case options.job().OnGitLab():
		r.console.platform = &gitLab{}
	}
	r.stats = &runStats{runID: strings.ToLower(rand.Text()[:16])}
	return r, nil
}

func (r *Recorder) close() {
	r.out.close()
	r.github.close()
}

// Emit records event, first putting back a log that a command has touched. After an error, which
// every later call repeats, nothing more may run.
func (r *Recorder) Emit(event Event) error {
	event = Redacted(r.options.Secrets, event)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopErr == nil {
		r.stopErr = r.out.repair((*restorableFile).restore)
	}
	if r.stopErr == nil {
		r.stopErr = r.record(event)
	}
	return r.stopErr
}

func (r *Recorder) record(event Event) error {
	e := entry{Event: event, run: r.stats.runID, time: time.Now().Truncate(time.Millisecond)}
	if err := r.appendToAudit(e); err != nil {
		return err
	}
	r.stats.add(e.time, event)
	r.events++
	line := e.line(r.events, nil)
	if r.options.Format == "stream-json" {
		_, _ = r.options.Stdout.Write(line) // Finish reports a stdout that cannot be written
	}
	r.console.show(event)
	return r.out.transcript.append(line)
}

// appendToAudit logs what was decided and done, and leaves out what models and tools said.
func (r *Recorder) appendToAudit(e entry) error {
	switch event := e.Event.(type) {
	case Reply, Notice:
		return nil
	case Outcome:
		event.Output = ""
		e.Event = event
	}
	return r.chain.Append(r.out.audit.append, e.Name(), e.line(r.chain.NextSeq(), &r.chain))
}

// Busy has the console say what the run is waiting for, every few seconds until done is called.
func (r *Recorder) Busy(what string) (done func()) { return r.console.busy(what) }

// Restore puts back whatever of ours a command edited, deleted or replaced in the out folder. It returns
// the absolute paths put back since its last call, by Emit too. An error means what it does for Emit.
func (r *Recorder) Restore() (changed []string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopErr == nil {
		r.stopErr = cmp.Or(r.out.repair((*restorableFile).restore), r.out.removeFakeOutputs())
	}
	changed, r.out.changed = r.out.changed, nil
	return changed, r.stopErr
}

package report

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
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
}

func (o Options) getenv(name string) (value string) {
	for _, variable := range o.Environ {
		if rest, ok := strings.CutPrefix(variable, name+"="); ok {
			value = rest
		}
	}
	return value
}

// Recorder turns one run's events into its audit log, transcript, console and reports.
// Its methods may be called concurrently.
type Recorder struct {
	options Options
	console *console
	run     string

	mu     sync.Mutex
	out    *outputs
	chain  chain
	events int
	broken error // why nothing more can be recorded
	ended  bool
}

// Open makes the out folder, continues its audit log if it has one, and removes an earlier run's other
// outputs. An error that wraps ErrFolder is the operator's to fix; any other is our own failure.
func Open(options Options) (*Recorder, error) {
	r := &Recorder{
		options: options,
		console: &console{out: options.Stderr, began: time.Now()},
		run:     strings.ToLower(rand.Text()[:16]),
	}
	var err error
	if r.out, err = openOutputs(cmp.Or(options.Dir, defaultFolder), options.Workspace); err != nil {
		return nil, err
	}
	if r.chain, err = resume(r.out.audit.content()); err != nil {
		r.out.close()
		return nil, fmt.Errorf("cannot continue %s: %w", auditFile, err)
	}
	return r, nil
}

// Emit records event, first putting back a log that a command has touched. After an error, which
// every later call repeats, nothing more may run.
func (r *Recorder) Emit(event Event) error {
	if d, ok := event.(Decision); ok && len(d.Input) > 0 && !json.Valid(d.Input) {
		d.Input, _ = json.Marshal(string(d.Input))
		event = d
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken == nil {
		r.broken = r.out.repair((*guarded).restore)
	}
	if r.broken == nil {
		r.broken = r.record(event)
	}
	return r.broken
}

func (r *Recorder) record(event Event) error {
	fields, err := encode(event, "")
	if err != nil {
		return fmt.Errorf("cannot record a %s event: %w", event.Name(), err)
	}
	e := entry{run: r.run, name: event.Name(), time: time.Now(), fields: fields}
	switch event.(type) {
	case Reply, Notice:
	default:
		if err := r.chain.write(r.out.audit, e); err != nil {
			return err
		}
	}
	r.events++
	line := e.line(r.events, nil)
	if r.options.Format == "stream-json" {
		_, _ = r.options.Stdout.Write(line) // Finish reports a stdout that cannot be written
	}
	r.console.show(event)
	return r.out.transcript.append(line)
}

// Busy has the console say what the run is waiting for, every few seconds until done is called.
func (r *Recorder) Busy(what string) (done func()) { return r.console.busy(what) }

// Restore puts back whatever of ours a command edited, deleted or replaced in the out folder. It returns
// the absolute paths put back since its last call, by Emit too. An error means what it does for Emit.
func (r *Recorder) Restore() (changed []string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken == nil {
		r.broken = cmp.Or(r.out.repair((*guarded).restore), r.out.removeForgeries())
	}
	changed, r.out.changed = r.out.changed, nil
	return changed, r.broken
}

// Finish ends the log, writes every output, the result first, and closes the Recorder. If anything
// could not be recorded it says why on the console and in its error, and the result, both as returned
// and wherever it can still be written, has status error.
func (r *Recorder) Finish(result Result, patch []byte) (Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return result, r.broken
	}
	defer r.out.close()
	result = result.normalized()
	failure := cmp.Or(r.broken, r.settle())
	r.ended, r.broken = true, errors.New("the run has ended")
	if failure == nil {
		failure = r.save(&result, patch)
	}
	if failure == nil {
		if failure = r.print(result); failure == nil {
			r.console.conclude(result, r.out.path)
			return result, nil
		}
	}
	result = result.failed(failure)
	_ = r.save(&result, patch) // the first failure is the one to report
	_ = r.print(result)
	r.console.conclude(result, r.out.path)
	return result, failure
}

// settle checks the out folder for the last time, and records a change that the runner has not seen.
func (r *Recorder) settle() error {
	if err := r.out.repair((*guarded).settle); err != nil || len(r.out.changed) == 0 {
		return err
	}
	return r.record(Warning{Kind: Sandbox, Reason: "changed during the run and put back: " + strings.Join(r.out.changed, ", ")})
}

// save writes the end line and the files. It goes on after a failure, to leave as much as it can.
func (r *Recorder) save(result *Result, patch []byte) error {
	err := r.record(End{Status: result.Status, ExitCode: result.ExitCode, Reason: result.Reason,
		Turns: result.Turns, Decisions: result.Decisions, Usage: result.Usage})
	result.AuditHead = r.chain.head
	if err != nil && result.Status != Error {
		return err
	}
	return cmp.Or(err,
		r.out.write(resultFile, func(w io.Writer) error { return writeJSON(w, result, "  ") }),
		r.out.write(patchFile, func(w io.Writer) error { _, err := w.Write(patch); return err }))
}

// print writes what stdout holds at the end of a run.
func (r *Recorder) print(result Result) (err error) {
	if r.options.Format == "json" || r.options.Format == "stream-json" {
		err = writeJSON(r.options.Stdout, result, "")
	} else if result.Answer != "" {
		_, err = fmt.Fprintln(r.options.Stdout, strings.TrimSuffix(r.printable(result.Answer), "\n"))
	}
	if err != nil {
		return fmt.Errorf("cannot write to stdout: %w", err)
	}
	return nil
}

// printable changes an answer as little as its readers allow: a program, a terminal or a CI runner.
func (r *Recorder) printable(answer string) string {
	if json.Valid([]byte(answer)) {
		return string(inertJSON([]byte(answer)))
	}
	for _, name := range []string{"CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD", "TEAMCITY_VERSION"} {
		if r.options.getenv(name) != "" {
			return Plain(answer)
		}
	}
	return spellControls(answer)
}

func writeJSON(w io.Writer, value any, indent string) error {
	text, err := encode(value, indent)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// Unrecorded reports an ending that has no Recorder: a usage error, whose status is empty and which
// prints nothing on stdout, or a failure of Open. The caller has already said why on stderr.
func Unrecorded(options Options, result Result) {
	if result.Status != "" {
		_ = (&Recorder{options: options}).print(result.normalized()) // the exit code is all that is left
	}
}

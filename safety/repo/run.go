package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// snapshotDelay lets the first request to the model go out first. The snapshot is taken while it is answered.
const snapshotDelay = 50 * time.Millisecond

// Run holds a checkout from Begin to Close. It is safe for concurrent use.
type Run struct {
	repo      *Repo
	protected *Protected
	lock      *os.File
	prefix    string // of this checkout's entries in the state folder
	lifted    *liftedCredentials
	repairs   []string

	timer  *time.Timer
	cancel context.CancelFunc
	// prepare takes the snapshot and arms the tripwire, or waits for that. ready wraps it.
	prepare, ready func() error
	// started is set by WaitForSnapshot. Until then nothing can have changed.
	started atomic.Bool

	mu       sync.Mutex
	folder   *runFolder
	snapshot *snapshot
	tripwire *tripwire
	// checkedLost is set once LostWork has looked, and lostWork if it ever found something.
	checkedLost, lostWork, closed bool
}

// Begin locks the checkout, repairs what a killed run left, lifts the credentials out of git's
// config and starts the snapshot in the background. The caller must call Close.
func (r *Repo) Begin(p *Protected) (*Run, error) {
	if _, err := r.gitProgram(); err != nil {
		return nil, err
	}
	prefix, err := r.statePrefix()
	if err != nil {
		return nil, err
	}
	run := &Run{repo: r, protected: p, prefix: prefix}
	if run.lock, err = r.lock(prefix); err != nil {
		return nil, err
	}
	run.repairs = reportKilledRuns(prefix)
	if err := run.liftCredentials(); err != nil {
		return nil, errors.Join(err, unlock(run.lock))
	}
	ctx, cancel := context.WithCancel(context.Background())
	run.cancel = cancel
	run.prepare = sync.OnceValue(func() error { return run.save(ctx) })
	run.ready = sync.OnceValue(run.start)
	run.timer = time.AfterFunc(snapshotDelay, func() { _ = run.prepare() }) // WaitForSnapshot returns the error
	return run, nil
}

// Repairs says what Begin found wrong, and what it did about it.
func (run *Run) Repairs() []string { return run.repairs }

// WaitForSnapshot waits for the snapshot. Call it before anything that could change the checkout. If it
// returns an error, the checkout must not be changed.
func (run *Run) WaitForSnapshot() error { return run.ready() }

func (run *Run) save(ctx context.Context) (err error) {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if run.folder, err = newRunFolder(run.prefix); err != nil {
		return err
	}
	run.snapshot = newSnapshot(run.repo, run.protected, run.folder.path)
	if err := cmp.Or(run.snapshot.take(ctx), ctx.Err()); err != nil {
		return err
	}
	run.tripwire = newTripwire(run.snapshot)
	return nil
}

func (run *Run) start() error {
	err := run.prepare()
	if err == nil {
		err = run.folder.mark(unfinishedMarker)
	}
	if err != nil {
		return fmt.Errorf("no snapshot, so nothing may be changed; "+
			"it needs git and free space in %s, which follows HOME: %w", run.repo.StateDir, err)
	}
	time.Sleep(time.Until(run.repo.opened.Add(clockTick))) // see ChangedInRun
	run.started.Store(true)
	return nil
}

// Close puts the credentials back and frees the checkout. The snapshot stays only if it holds
// something that was lost. Closing again does nothing.
func (run *Run) Close() error {
	run.timer.Stop()
	run.cancel()
	_ = run.prepare() // only to wait for it
	run.mu.Lock()
	defer run.mu.Unlock()
	if run.closed {
		return nil
	}
	run.closed = true
	err := run.lifted.restore(false)
	if run.started.Load() && !run.checkedLost {
		run.findLost()
	}
	if run.folder != nil {
		run.snapshot.close()
		run.tripwire.close()
		err = errors.Join(err, run.folder.close(run.lostWork))
	}
	prune(run.prefix)
	return errors.Join(err, unlock(run.lock))
}

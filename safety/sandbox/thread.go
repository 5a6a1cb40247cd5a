package sandbox

import "runtime"

// confinedThread is a thread that has given up its rights for good. Its children inherit its
// limits, so a command costs one fork and exec, as it would with no sandbox. They cannot reach
// into the memory that it shares with the launcher's other threads, which is not dumpable.
type confinedThread struct {
	work  chan func()
	ended chan struct{}
}

func startConfinedThread(s setup, addRefusal func(refusal string)) (*confinedThread, error) {
	t := &confinedThread{work: make(chan func()), ended: make(chan struct{})}
	confined := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked: the thread ends with the goroutine
		err := confine(s, t, addRefusal)
		confined <- err
		for err == nil {
			select {
			case work := <-t.work:
				work()
			case <-t.ended:
				return
			}
		}
	}()
	return t, <-confined
}

// do runs work on the thread, unless that has ended.
func (t *confinedThread) do(work func()) {
	done := make(chan struct{})
	select {
	case t.work <- func() { work(); close(done) }:
		<-done
	case <-t.ended:
	}
}

func (t *confinedThread) end() { close(t.ended) }

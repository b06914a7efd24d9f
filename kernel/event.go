package kernel

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/list"
	"github.com/lagom-os/lagom/rq"
)

// An Event lets tasks wait for a condition whose makers do not know them.
// The zero Event is ready for use.
type Event struct {
	lock    Lock
	waiters list.List[Task]
	waiting atomic.Int32 // waiters.Len(), so that Signal can skip the lock
}

// Await is Task.Await for the caller, woken by Signal.
func (e *Event) Await(reason *Reason, until rq.Time, ready func() bool) Outcome {
	if ready() {
		return Ready
	}
	t := Current()
	outcome := t.Await(reason, until, func() bool {
		e.lock.Lock()
		if !t.eventLink.Listed() {
			e.waiters.Append(t, &t.eventLink)
			e.waiting.Add(1)
		}
		e.lock.Unlock()
		return ready()
	})
	e.lock.Lock()
	e.remove(t)
	e.lock.Unlock()
	return outcome
}

func (e *Event) remove(t *Task) {
	if e.waiters.Remove(&t.eventLink) {
		e.waiting.Add(-1)
	}
}

// Signal makes every waiter check its condition again. It may be called from an
// interrupt handler.
func (e *Event) Signal() {
	arch.Fence()
	// One at a time, so that interrupts get in between.
	for range e.waiting.Load() {
		e.lock.Lock()
		if t := e.waiters.First(); t != nil {
			e.remove(t)
			t.Wake()
		}
		e.lock.Unlock()
	}
}

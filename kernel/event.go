package kernel

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
)

// An Event lets tasks wait for a condition whose makers do not know them.
// The zero Event is ready for use.
type Event struct {
	lock    Lock
	waiters list.List[Task]
	waiting atomic.Int32 // waiters.Len(), so that Signal can skip the lock
	untold  atomic.Int32 // how many of the first have yet to hear of a Signal; changed under the lock
}

// wakesWhileOff is the most waiters that a Signal wakes if its caller has
// interrupts off. Whichever of them runs first wakes the rest.
const wakesWhileOff = 8

// Await is Task.Await for the caller, woken by Signal.
func (e *Event) Await(reason *Reason, until abi.Time, ready func() bool) Outcome {
	if ready() {
		return Ready
	}
	t := Current()
	outcome := t.Await(reason, until, func() bool {
		e.tell()
		e.lock.Lock()
		if !t.eventLink.Listed() {
			e.add(t)
		}
		e.lock.Unlock()
		return ready()
	})
	e.lock.Lock()
	e.remove(t)
	e.lock.Unlock()
	e.tell()
	return outcome
}

// maxAhead bounds the waiters that a more urgent one looks past, with interrupts off.
const maxAhead = 32

// add puts t behind the waiters of its own class and priority, and ahead of lower ones.
func (e *Event) add(t *Task) {
	next := e.waiters.First()
	for n := 0; n < maxAhead && next != nil && !t.sched.IsFair() && next.sched.Rank() >= t.sched.Rank(); n++ {
		next = next.eventLink.Next()
	}
	if next == nil || t.sched.IsFair() {
		e.waiters.Append(t, &t.eventLink)
	} else {
		e.waiters.InsertBefore(&next.eventLink, t, &t.eventLink)
		if e.untold.Load() > 0 {
			e.untold.Add(1) // or the last of them would be left out
		}
	}
	e.waiting.Add(1)
}

func (e *Event) remove(t *Task) {
	if e.waiters.Remove(&t.eventLink) {
		e.waiting.Add(-1)
	}
}

// Signal makes every waiter check its condition again, the most urgent first. It may be called from an
// interrupt handler.
func (e *Event) Signal() {
	arch.Fence()
	if e.waiting.Load() > 0 {
		e.lock.Lock()
		e.untold.Store(e.waiting.Load())
		e.lock.Unlock()
		e.tell()
	}
}

// tell wakes the untold one at a time, so that interrupts get in between.
func (e *Event) tell() {
	for woken := 1; e.untold.Load() > 0; woken++ {
		e.lock.Lock()
		untold := min(e.untold.Load(), e.waiting.Load()) // some may have left
		if untold > 0 {
			t := e.waiters.First()
			e.remove(t)
			t.Wake()
			untold--
		}
		e.untold.Store(untold)
		was := e.lock.spin.Release()
		if restoreInterrupts(was); was == arch.Off && woken == wakesWhileOff {
			return
		}
	}
}

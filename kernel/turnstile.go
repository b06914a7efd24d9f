package kernel

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// A Turnstile is where tasks sleep for a lock, while its owner inherits their priority.
// Mutex, PreemptibleLock and the PI futexes are built on it, and rq.Turnstile works out who inherits what.
// Every function in this file is called under DonationLock, except AwaitHandOver.
//
// A waiter calls Add, drops the lock, calls AwaitHandOver, and then takes the lock
// again to call StopWaiting.
type Turnstile struct{ queue rq.Turnstile }

func taskOrNil(t *rq.Task) *Task {
	if t == nil {
		return nil
	}
	return taskOf(t)
}

// Owner returns the task that ts's waiters wait for, or nil if there are none.
func (ts *Turnstile) Owner() *Task { return taskOrNil(ts.queue.Owner()) }

// First returns the most urgent waiter, or nil.
func (ts *Turnstile) First() *Task { return taskOrNil(ts.queue.First()) }

// MayWaitFor reports whether t can wait for owner: see rq.Task.MayWaitFor.
func (t *Task) MayWaitFor(owner *Task) bool { return t.sched.MayWaitFor(&owner.sched) }

// FirstDonor returns the most urgent task that waits for t, or nil.
func (t *Task) FirstDonor() *Task {
	if ts := t.sched.FirstOwned(); ts != nil {
		return taskOf(ts.First())
	}
	return nil
}

// Add makes t, the caller, wait for owner, which must be ts's if it has one.
func (ts *Turnstile) Add(t, owner *Task) { ts.AddAtLeast(t, owner, rq.EffectivePriority{}) }

// AddAtLeast is Add for a task that donates no less than a given priority.
func (ts *Turnstile) AddAtLeast(t, owner *Task, least rq.EffectivePriority) {
	t.handedOver.Store(false)
	SendIPI(ts.queue.AddAtLeast(&t.sched, &owner.sched, least))
	owner.tellChainEnd()
}

// AwaitHandOver puts t, the caller, to sleep until the turnstile that it waits at is its own.
func (t *Task) AwaitHandOver(reason *Reason, until abi.Time) Outcome {
	return t.Await(reason, until, func() bool { return t.handedOver.Load() })
}

// StopWaiting reports whether ts was handed over to t, the caller. That may have happened
// just after its wait timed out or was interrupted. If not, t leaves the queue.
func (ts *Turnstile) StopWaiting(t *Task) (owns bool) {
	if t.handedOver.Load() {
		return true
	}
	owner := ts.Owner()
	SendIPI(ts.queue.Remove(&t.sched))
	owner.tellChainEnd()
	return false
}

// HandOver wakes ts's First, and makes it the owner.
func (ts *Turnstile) HandOver() {
	next := ts.First()
	SendIPI(ts.queue.HandOver())
	next.handedOver.Store(true)
	next.Wake()
}

// WakeAll ends the wait of each of ts's waiters as HandOver does, but leaves it no owner.
func (ts *Turnstile) WakeAll() {
	for t := ts.First(); t != nil; t = ts.First() {
		SendIPI(ts.queue.Remove(&t.sched))
		t.handedOver.Store(true)
		t.Wake()
	}
}

// PriorityChanged must follow a change of t's settings.
func (t *Task) PriorityChanged() {
	SendIPI(t.sched.PriorityChanged())
	t.tellChainEnd()
}

// tellChainEnd follows a change in t's priority. The last task that this reaches is at no
// turnstile, but it may be waiting for a plain futex, whose waiters go by priority too.
func (t *Task) tellChainEnd() {
	if end := taskOf(t.sched.ChainEnd()); end.program != nil {
		end.program.Requeue()
	}
}

package rq

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/tree"
)

// Priority inheritance, or donation, has one primitive: "task A waits for task B". While
// it does, B runs at least as urgently as A, and so does any task that B waits for in turn.
//
//	A (FIFO 90) waits for B (fair), which waits for C (FIFO 10): all three run at FIFO 90.
//
// The tasks that wait for the same thing, such as a lock, queue at one Turnstile, whose
// owner is the task that they wait for. Only the first of them donates, so handing a lock
// over costs no more for a crowd than finding the next in line does.
//
// A fair task has no priority to donate. It can give a turn instead: see turn.go.
//
// This file neither sleeps nor wakes a task. Its caller does that, and holds one lock,
// the same for all turnstiles, across each call. Functions that return a CPUSet return
// the CPUs that the caller must interrupt.

// A Turnstile is the queue of tasks that wait for one owner. The zero Turnstile is empty.
type Turnstile struct {
	owner    *Task           // nil while nobody waits
	waiters  tree.Tree[Task] // by their place
	arrivals uint64          // counts the waiters that it has had
	inOwner  tree.Node[Turnstile]
}

// donation is a task's part in all this.
type donation struct {
	owns tree.Tree[Turnstile] // those with waiters, by the place of their first

	waitsAt  *Turnstile // or nil
	node     tree.Node[Task]
	priority EffectivePriority // as it was when the task last took its place
	least    EffectivePriority // that it donates there
	arrival  uint64            // at that turnstile
}

// waitsAhead orders waiters by priority, and equals by their arrival.
func waitsAhead(a, b *Task) bool {
	x, y := &a.donation, &b.donation
	if x.priority != y.priority {
		return x.priority.Exceeds(y.priority)
	}
	return x.arrival < y.arrival
}

// Owner returns the task that ts's waiters wait for, or nil if there are none.
func (ts *Turnstile) Owner() *Task { return ts.owner }

// First returns the most urgent waiter, the earliest of equals, or nil.
func (ts *Turnstile) First() *Task { return ts.waiters.First() }

// WaitsAt returns the turnstile that t waits at, or nil.
func (t *Task) WaitsAt() *Turnstile { return t.donation.waitsAt }

// FirstOwned returns the one of t's turnstiles that has the most urgent waiter, or nil.
func (t *Task) FirstOwned() *Turnstile { return t.donation.owns.First() }

// waitsFor returns the owner of the turnstile that t waits at, or nil.
func (t *Task) waitsFor() *Task {
	if ts := t.donation.waitsAt; ts != nil {
		return ts.owner
	}
	return nil
}

// MayWaitFor reports whether t can wait for owner without a deadlock, and without a
// chain of more than abi.MaxLockChain owners ahead of it.
func (t *Task) MayWaitFor(owner *Task) bool {
	for length := 1; owner != nil; length++ {
		if owner == t || length > abi.MaxLockChain {
			return false
		}
		owner = owner.waitsFor()
	}
	return true
}

// ChainEnd returns the last task that t's priority can reach, which is t if it waits for none.
func (t *Task) ChainEnd() *Task {
	for n := 0; n < abi.MaxLockChain && t.waitsFor() != nil; n++ {
		t = t.waitsFor()
	}
	return t
}

// Add makes t wait for owner, which must be ts's if it has one. t must wait nowhere else.
func (ts *Turnstile) Add(t, owner *Task) abi.CPUSet {
	return ts.AddAtLeast(t, owner, EffectivePriority{})
}

// AddAtLeast is Add for a task that donates no less than a given priority, even if it is fair.
func (ts *Turnstile) AddAtLeast(t, owner *Task, least EffectivePriority) abi.CPUSet {
	ts.arrivals++
	t.donation.waitsAt, t.donation.arrival, t.donation.least = ts, ts.arrivals, least
	ts.leaveOwner()
	ts.place(t, t.donates())
	ts.joinOwner(owner)
	return owner.propagate()
}

// donates returns the priority that t, which waits, has to give.
func (t *Task) donates() EffectivePriority { return t.Status().Effective.Max(t.donation.least) }

// Remove ends the wait of t, which waits at ts, and takes back what it donated.
func (ts *Turnstile) Remove(t *Task) abi.CPUSet {
	owner := ts.leaveOwner()
	ts.drop(t)
	ts.joinOwner(owner)
	return owner.propagate()
}

// HandOver ends the wait of ts's First, and has the others wait for that one from now on.
func (ts *Turnstile) HandOver() abi.CPUSet {
	previous, next := ts.leaveOwner(), ts.First()
	ts.drop(next)
	ts.joinOwner(next)
	return next.propagate() | previous.propagate()
}

// PriorityChanged passes a change of t's own settings on to the tasks that it waits for.
func (t *Task) PriorityChanged() abi.CPUSet {
	if t.donation.waitsAt == nil {
		return 0
	}
	return t.propagate()
}

func (ts *Turnstile) place(t *Task, u EffectivePriority) {
	t.donation.priority = u
	ts.waiters.Insert(t, &t.donation.node, waitsAhead)
}

func (ts *Turnstile) drop(t *Task) {
	ts.waiters.Remove(&t.donation.node)
	t.donation.waitsAt = nil
}

// leaveOwner and joinOwner bracket any change to ts's waiters, since the first of
// those decides where ts lies among its owner's.
func (ts *Turnstile) leaveOwner() (owner *Task) {
	owner, ts.owner = ts.owner, nil
	if owner != nil {
		owner.donation.owns.Remove(&ts.inOwner)
	}
	return owner
}

func (ts *Turnstile) joinOwner(owner *Task) {
	if !ts.waiters.Empty() {
		ts.owner = owner
		owner.donation.owns.Insert(ts, &ts.inOwner, func(a, b *Turnstile) bool { return waitsAhead(a.First(), b.First()) })
	}
}

// propagate gives t what its waiters donate, and then does the same for each task down
// its chain, for as long as that changes anything.
func (t *Task) propagate() (interrupt abi.CPUSet) {
	for range abi.MaxLockChain {
		var donated EffectivePriority
		if ts := t.FirstOwned(); ts != nil {
			donated = ts.First().donation.priority
		}
		interrupt |= t.Inherit(donated)
		ts := t.donation.waitsAt
		if ts == nil {
			break
		}
		u := t.donates()
		if u == t.donation.priority {
			break
		}
		owner := ts.leaveOwner()
		ts.waiters.Remove(&t.donation.node)
		ts.place(t, u)
		ts.joinOwner(owner)
		t = owner
	}
	return interrupt
}

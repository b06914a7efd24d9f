package rq

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// Each function here changes a task at once, from any CPU, and returns the CPUs
// that the caller must interrupt, its own included.

// Configure lets change edit t's attributes. It changes nothing, and says why,
// if the result is not valid or no CPU of t's can admit it.
func (t *Task) Configure(change func(*Attributes)) (interrupt abi.CPUSet, refusal Refusal) {
	q := t.lockQueue()
	old := t.own.attributes
	change(&t.own.attributes)
	a := t.own.attributes.clamped()
	t.own.attributes = old

	switch {
	case !a.Valid():
		refusal = Invalid
	case t.state.load() == Dead:
		refusal = Exited
	case !q.admitServer(t, &a, t.own.affinity):
		refusal = NoBandwidth
	default:
		t.own.attributes = a
		interrupt = q.changed(t)
	}
	q.unlock()
	return interrupt, refusal
}

// A Refusal is why a change was not made.
type Refusal uint8

// The refusals.
const (
	Accepted Refusal = iota
	Invalid
	Exited
	NoBandwidth
)

// SetAffinity sets the CPUs that t may use. One must be online and, if t is a
// Deadline task, able to admit it.
func (t *Task) SetAffinity(affinity abi.CPUSet) (interrupt abi.CPUSet, refusal Refusal) {
	q := t.lockQueue()
	switch {
	case affinity&q.scheduler.Online() == 0:
		refusal = Invalid
	case t.state.load() == Dead:
		refusal = Exited
	case !q.admitServer(t, &t.own.attributes, affinity):
		refusal = NoBandwidth
	default:
		t.own.affinity = affinity
		interrupt = q.changed(t)
	}
	q.unlock()
	return interrupt, refusal
}

// SetGroup moves t into g, or to the top level if that is nil.
func (t *Task) SetGroup(g *Group) (interrupt abi.CPUSet) {
	q := t.lockQueue()
	if t.own.group != g {
		t.own.group = g
		interrupt = q.changed(t)
	}
	q.unlock()
	return interrupt
}

// Inherit makes t at least as urgent as u, until the next call. While it has
// inherited a deadline, no budget holds it back.
func (t *Task) Inherit(u EffectivePriority) (interrupt abi.CPUSet) {
	q := t.lockQueue()
	if t.own.inherited != u {
		t.own.inherited = u
		interrupt = q.changed(t)
	}
	q.unlock()
	return interrupt
}

// SetAlarm asks for a Decision with Alarm set once t's time on the CPU reaches
// onCPU; 0 cancels that.
func (t *Task) SetAlarm(onCPU time.Duration) (interrupt abi.CPUSet) {
	q := t.lockQueue()
	if t.alarm != onCPU && t == q.current {
		interrupt = q.self
	}
	t.alarm = onCPU
	q.unlock()
	return interrupt
}

// changed must be called after any change to t's settings. If t is awake it moves t to the
// right class, and has the queue's CPU pick again. A waiting task that may no longer use this
// CPU is evicted here. The running task is evicted by that pick, since only its own CPU can
// move it.
func (q *Queue) changed(t *Task) (interrupt abi.CPUSet) {
	t.apply()
	q.leaveFastPath()
	q.removeMigratable(t)
	if !t.belongs() {
		q.requeue(t)
	}
	q.fair.attach(t) // even a sleeper: what it has earned so far, it earned at its old weight
	if t.place == nowhere {
		q.sleepers.refile(t)
		return 0
	}
	if t != q.current {
		if !t.waiting {
			t.readyAt = q.now
		}
		t.waiting = t.place.ready()
		if !t.mayUse().Has(q.cpu) {
			q.evict(t)
		}
	}
	q.addMigratable(t)
	return q.pickSoon()
}

package rq

import (
	"unsafe"

	"github.com/lagom-os/lagom/rq/internal/explore/machine"
)

// The overlay adds this file to rq, with the checks of its export_test.go.

// DeclareLock tells the machine of q's lock.
func (q *Queue) DeclareLock() {
	guarded := unsafe.Slice((*byte)(unsafe.Pointer(&q.locked)), unsafe.Offsetof(q.counters)-unsafe.Offsetof(q.locked))
	machine.DeclareLock(&q.locked, guarded, true)
}

// ClearCounters makes states equal that differ only in how they were reached.
func (q *Queue) ClearCounters() { q.counters, q.unlocked = Counters{}, unlockedCounters{} }

// ClearCounters is the same for a task.
func (t *Task) ClearCounters() { t.counters = TaskCounters{} }

// Current returns the task that q's CPU runs.
func (q *Queue) Current() *Task { return q.current }

// Enqueued reports whether some class holds t.
func (t *Task) Enqueued() bool { return t.place != nowhere }

// HasInherited reports whether some task donates to t.
func (t *Task) HasInherited() bool { return t.own.inherited != EffectivePriority{} }

// MayStay reports whether t may use the CPU that it is on.
func (t *Task) MayStay() bool { return t.mayUse().Has(t.CPU()) }

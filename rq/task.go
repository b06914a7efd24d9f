package rq

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/eevdf"
)

// Attributes are the settings that decide how a task is scheduled.
type Attributes struct {
	Nice  eevdf.Nice
	Slice time.Duration // 0 means eevdf.DefaultSlice
}

// clamped returns a with each setting moved into its range.
func (a Attributes) clamped() Attributes {
	if a.Slice == 0 {
		a.Slice = eevdf.DefaultSlice
	}
	a.Nice = min(max(a.Nice, eevdf.MinNice), eevdf.MaxNice)
	a.Slice = min(max(a.Slice, eevdf.MinSlice), eevdf.MaxSlice)
	return a
}

// A Task is the scheduler's part of a thread. The kernel embeds it in its own.
type Task struct {
	// Guarded by its queue's lock.
	fair       eevdf.Entity // first, for taskOf
	attributes Attributes
	affinity   CPUSet
	sleep      sleepEntry
	waiting    bool // it has been ready since readyAt
	preempted  bool // because it lost the CPU, not because it woke
	alarm      time.Duration
	watched    bool // keep wokeWith up to date
	wokeWith   time.Duration
	counters   TaskCounters

	// Written by the waker that claimed it, until it is on the wake stack;
	// guarded by the queue's lock from then on.
	arrival   eevdf.Arrival
	readyAt   Time
	nextWoken *Task
	expected  eevdf.Weight // what it adds to its queue's arriving

	state atomicState
	queue atomic.Pointer[Queue] // changes only under the old queue's lock
}

func taskOf(e *eevdf.Entity) *Task { return (*Task)(unsafe.Pointer(e)) }

// Init prepares a new task, for Scheduler.Place and Queue.Start.
func (t *Task) Init(attributes Attributes, affinity CPUSet) {
	t.attributes, t.affinity = attributes.clamped(), affinity
	t.fair.Init(t.attributes.Nice.Weight(), t.attributes.Slice)
	// Its creator claims it, or a stray wake-up could start it before Start does.
	t.claim()
}

// CPU returns the CPU whose queue holds t, which must have been placed.
func (t *Task) CPU() CPU { return t.queue.Load().cpu }

// lockQueue locks and returns t's queue, with its accounts brought up to date.
func (t *Task) lockQueue() *Queue {
	for {
		q := t.queue.Load()
		q.enter()
		if t.queue.Load() == q {
			return q
		}
		q.unlock()
	}
}

// Configure lets change edit t's attributes, and applies them at once. It
// returns the CPUs that the caller must interrupt, its own included.
func (t *Task) Configure(change func(*Attributes)) (interrupt CPUSet) {
	q := t.lockQueue()
	change(&t.attributes)
	t.attributes = t.attributes.clamped()
	q.fair.SetWeight(&t.fair, t.attributes.Nice.Weight())
	q.fair.SetSlice(&t.fair, t.attributes.Slice)
	if t.fair.Queued() {
		q.mustPick, interrupt = true, Only(q.cpu)
	}
	q.unlock()
	return interrupt
}

// SetAlarm asks for a Decision with Alarm set once t's time on the CPU reaches
// onCPU; 0 cancels that. It returns the CPUs to interrupt, as Configure does.
func (t *Task) SetAlarm(onCPU time.Duration) (interrupt CPUSet) {
	q := t.lockQueue()
	if t.alarm != onCPU && t == q.current {
		interrupt = Only(q.cpu)
	}
	t.alarm = onCPU
	q.unlock()
	return interrupt
}

// WatchLag makes Status report the lag that t wakes with, which costs each
// wake-up a division. Call it before t starts.
func (t *Task) WatchLag() { t.watched = true }

// A Status describes a task at one instant.
type Status struct {
	At         Time
	CPU        CPU
	RunState   RunState
	Running    bool
	Attributes Attributes
	Affinity   CPUSet
	Counters   TaskCounters
	WokeWith   time.Duration // its real lag at its last wake-up; see WatchLag
}

// Status describes t, which must have been placed. The counters include the
// turn or the wait that is under way.
func (t *Task) Status() Status {
	q := t.lockQueue()
	s := Status{q.now, q.cpu, t.state.load(), t == q.current && !q.halting(), t.attributes, t.affinity, t.counters, t.wokeWith}
	if t.waiting {
		s.Counters.Waiting += q.now.Since(t.readyAt)
	}
	q.unlock()
	return s
}

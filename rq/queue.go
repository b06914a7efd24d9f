package rq

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/eevdf"
)

// cacheLine is padding enough to keep two fields on different lines.
type cacheLine [64]byte

// A Queue is one CPU's run queue.
type Queue struct {
	// Fixed by Scheduler.Add.
	scheduler *Scheduler
	cpu       CPU
	idle      *Task
	_         cacheLine

	// Shared with every CPU, without the lock.
	woken    atomic.Pointer[Task] // the top of the wake stack
	load     atomic.Uint64        // the ready tasks' weight, as of the last decision
	arriving atomic.Int64         // the weight of the new and moved tasks on their way
	_        cacheLine

	// Guarded by locked.
	locked     atomic.Bool
	fair       eevdf.Queue
	sleepers   sleepQueue
	leaving    *Task // a stack of those that may not stay, for Forward
	current    *Task // whose stack the CPU is on; the idle task's while it halts
	now        Time  // the current task is charged up to here
	countedTo  Time  // and the CPU's time is counted up to here
	pickAt     Time  // when the fair class wants to pick again
	mustPick   bool  // something has happened that may change who runs
	sliceEnded bool
	counters   Counters

	// Written by this CPU alone, without the lock.
	unlocked unlockedCounters
	_        cacheLine
}

// unlockedCounters are those that the CPU keeps outside its decisions.
type unlockedCounters struct {
	spaceSwitches uint64
	wakeUps       uint64
	wokeOnIdle    uint64
	wokeRemote    uint64
}

// enter takes the lock and charges for the time that has passed.
func (q *Queue) enter() {
	for !q.locked.CompareAndSwap(false, true) {
		for q.locked.Load() {
			q.scheduler.Relax()
		}
	}
	now := max(q.scheduler.Clock(), q.countedTo)
	if q.halting() {
		q.counters.Idle += now.Since(q.countedTo)
	} else {
		// A task pays for the decision that chose it. Otherwise one that
		// yields all the time would get more than its share.
		ran := now.Since(q.now)
		q.current.counters.OnCPU += ran
		q.counters.Running += now.Since(q.countedTo)
		if q.fair.Charge(ran) && q.fair.Len() > 1 {
			q.mustPick, q.sliceEnded = true, true
		}
	}
	q.now, q.countedTo = now, now
}

func (q *Queue) unlock() { q.locked.Store(false) }

// halting reports whether the CPU has nothing to run.
func (q *Queue) halting() bool { return q.fair.Current() == nil }

// CountSpaceSwitch records that the queue's CPU, the caller, has loaded
// another program's address space.
func (q *Queue) CountSpaceSwitch() { q.unlocked.spaceSwitches++ }

// A Reading describes a queue at one instant.
type Reading struct {
	At       Time
	Ready    int // the running task included
	Sleepers int // tasks that wait for a time
	Counters Counters
}

// Read fills r.
func (q *Queue) Read(r *Reading) {
	q.enter()
	r.At, r.Ready, r.Sleepers, r.Counters = q.now, q.fair.Len(), q.sleepers.len, q.counters
	q.unlock()

	c, u := &r.Counters, q.unlocked
	c.SpaceSwitches, c.WokeOnLast = u.spaceSwitches, u.wakeUps
	c.WokeOnIdle, c.WokeOnBusy = u.wokeOnIdle, u.wakeUps-u.wokeOnIdle
	c.WokeRemote, c.WokeLocal = u.wokeRemote, u.wakeUps-u.wokeRemote
}

// A Standing is a ready task's place in its queue.
type Standing struct {
	Ready      bool // if false, the task is not ready on this queue and the rest is zero
	Running    bool
	Eligible   bool
	Attributes Attributes
	Weight     eevdf.Weight
	Lag        time.Duration
	Deadline   eevdf.VirtualDuration // from the queue's mean
}

// Standings sets out[i] to the standing of tasks[i], all at one instant. The
// lock is held throughout, so keep the list short.
func (q *Queue) Standings(tasks []*Task, out []Standing) {
	q.enter()
	for i, t := range tasks {
		out[i] = Standing{}
		if e := &t.fair; t.queue.Load() == q && e.Queued() {
			out[i] = Standing{true, t == q.current, q.fair.Eligible(e), t.attributes, e.Weight(), q.fair.Lag(e), q.fair.Deadline(e)}
		}
	}
	q.unlock()
}

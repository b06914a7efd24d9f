package rq

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Ring keeps the newest of one CPU's events. Only that CPU writes to it.
type Ring struct {
	Events []abi.Event // a power of two of them; event n is at n % len
	// Exited, if set, is shown each task that leaves the CPU for good, under the queue's lock.
	Exited  func(*Task)
	written atomic.Uint64
	_       cacheLine
}

// Kept returns the numbers of the oldest event that can be read, and of the next to be
// written. One slot is never readable, because the CPU may be writing the next event into it.
func (r *Ring) Kept() (oldest, next uint64) {
	next = r.written.Load()
	return next - min(next, uint64(len(r.Events)-1)), next
}

// Read fills out with the events from number from on, or from the oldest that is
// left. It returns the number of the first and how many there are, which is 0
// only if there is none yet. Any CPU may call it, while r is being written.
func (r *Ring) Read(from uint64, out []abi.Event) (first uint64, n int) {
	for {
		oldest, next := r.Kept()
		first = min(max(from, oldest), next)
		n = int(min(next-first, uint64(len(out))))
		for i := range n {
			out[i] = r.Events[(first+uint64(i))&uint64(len(r.Events)-1)]
		}
		r.written.Add(0) // a fence: unlike a load, it cannot be reordered before the copy
		oldest, _ = r.Kept()
		if oldest <= first {
			return first, n
		}
		from = oldest + uint64(len(r.Events)/4) // far enough ahead of the writer to succeed
	}
}

// Trace makes q record its events in r, or stop if r is nil. Any CPU may call it.
// q's own may still be writing to the last Ring until it next turns interrupts on.
func (q *Queue) Trace(r *Ring) { q.ring.Store(r) }

// tracing guards the calls of record on hot paths, so that a queue that is not
// traced pays only for this.
func (q *Queue) tracing() bool { return q.ring.Load() != nil }

// Tracing reports whether q records its events.
func (q *Queue) Tracing() bool { return q.tracing() }

// Record adds an event about the current task, which the kernel knows of and the queue does not.
func (q *Queue) Record(kind abi.EventKind, other abi.TaskID) {
	q.enter()
	q.record(q.current, abi.Event{At: q.now, Kind: kind, Other: other})
	q.unlock()
}

// BeginCause records a step of a request by the running task, and returns its time, or 0 if q is not traced.
// The wake-ups that q records until EndCause name it as their cause. Neither takes the lock.
func (q *Queue) BeginCause(e abi.Event) abi.Time {
	if q.tracing() {
		e.At, e.Task = q.scheduler.Clock(), idOf(q.running())
		q.record(nil, e)
		q.wakeCause = e.At
	}
	return q.wakeCause
}

// EndCause follows BeginCause, before the CPU turns interrupts on.
func (q *Queue) EndCause() { q.wakeCause = 0 }

// record adds e to the trace, with the ID and settings of t, which may be nil.
func (q *Queue) record(t *Task, e abi.Event) {
	r := q.ring.Load()
	if r == nil {
		return
	}
	if e.Kind == abi.EventReady {
		e.Arrival = t.arrival
	}
	slot := r.slot()
	*slot = e
	r.commit(slot, t)
	switch {
	case e.Kind != abi.EventReady:
	case e.Readiness == abi.Throttled:
		q.traceThrottle(t)
	case e.Readiness == abi.Ineligible:
		q.record(t, abi.Event{At: q.now, When: q.now.Add(t.untilEligible()), Kind: abi.EventIneligible})
	}
}

// slot returns where the next event goes.
func (r *Ring) slot() *abi.Event { return &r.Events[r.written.Load()&uint64(len(r.Events)-1)] }

// commit fills in the ID and settings of t, which may be nil, and makes the event in the slot
// visible to readers.
func (r *Ring) commit(e *abi.Event, t *Task) {
	if t != nil {
		e.Task, e.Policy, e.Priority = t.ID, t.attributes.Policy, max(t.attributes.Priority, t.inherited.RealTime)
		if t.inherited.Due != 0 {
			e.Priority = abi.LentDeadline
		}
		if t.group != nil {
			e.Group = t.group.ID
		}
	}
	r.written.Add(1)
}

// running returns the current task, or nil if the CPU is halted.
func (q *Queue) running() *Task {
	if q.halted {
		return nil
	}
	return q.current
}

func idOf(t *Task) abi.TaskID {
	if t == nil {
		return 0
	}
	return t.ID
}

// traceSwitch records a pick's result. previous is nil if the CPU was halted.
// It is the commonest event, so it is written in place and not through record.
func (q *Queue) traceSwitch(previous *Task) {
	r, readiness := q.ring.Load(), abi.NotReady
	if r == nil {
		return
	}
	if previous != nil {
		readiness = previous.readiness()
		switch {
		case readiness == abi.Throttled:
			q.traceThrottle(previous)
		case readiness == abi.NotReady && previous.state.load() == Dead && r.Exited != nil:
			r.Exited(previous)
		}
	}
	e := r.slot()
	*e = abi.Event{}
	e.At, e.When, e.Kind, e.Other, e.Readiness = q.countedTo, q.now, abi.EventSwitch, idOf(previous), readiness
	r.commit(e, q.running())
}

func (q *Queue) traceThrottle(t *Task) {
	q.record(t, abi.Event{At: q.now, When: t.throttledUntil(), Kind: abi.EventThrottle})
}

// traceReserve records that t is picked ahead of any real-time task. Nothing else in a trace
// tells that from a change of priority.
func (q *Queue) traceReserve(t *Task, until abi.Time) {
	kind := abi.EventRescue
	if q.reserve.paying {
		kind = abi.EventReserve
	}
	q.record(t, abi.Event{At: q.now, When: until, Kind: kind})
}

// traceMove leaves out t's settings, which its new queue's lock guards by now.
func (q *Queue) traceMove(t *Task, home *Queue, now abi.Time) {
	q.record(nil, abi.Event{At: now, Kind: abi.EventMigrate, Task: t.ID, CPU: uint8(home.cpu)})
}

// readiness says, for a trace, whether t could run now, and if not why.
func (t *Task) readiness() abi.Readiness {
	switch t.place {
	case inFair:
		if t.group != nil && t.throttledUntil() != 0 {
			return abi.Throttled
		}
		for m := &t.fair; m.parent != nil; m = &m.parent.member {
			if !m.parent.queue.Eligible(&m.entity) {
				return abi.Ineligible
			}
		}
	case inRealTime:
		if t.realTime.priority == 0 {
			return abi.InLine
		}
	case outOfBudget:
		return abi.Throttled
	case nowhere:
		return abi.NotReady
	}
	return abi.Ready
}

// untilEligible returns how long the others must run for t and its groups to be
// eligible. Each of those earns back its part of that time.
func (t *Task) untilEligible() (longest time.Duration) {
	for m := &t.fair; m.parent != nil; m = &m.parent.member {
		peers := &m.parent.queue
		longest = max(longest, -peers.Lag(&m.entity)*time.Duration(peers.TotalWeight())/time.Duration(m.entity.Weight()))
	}
	return longest
}

// throttledUntil returns when t's budget or quota comes back, or 0 if it has some.
// A group whose quota is spent counts, though no pick has stopped it yet.
func (t *Task) throttledUntil() (until abi.Time) {
	if t.place == outOfBudget {
		return t.timed.at
	}
	now := t.queue.Load().now
	for b := t.fair.parent; b.group != nil; b = b.parent {
		until = max(until, b.resumeAt)
		if b.allowance(now) <= 0 {
			until = max(until, b.limits.nextPeriod(now))
		}
	}
	return until
}

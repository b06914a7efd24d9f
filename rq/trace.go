package rq

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/eevdf"
)

// An Event is one thing that a CPU did. Its fields mean what its Kind says.
type Event struct {
	At, When    Time
	Task, Other TaskID
	Group       GroupID // Task's; EventWake and EventMigrate leave it out, and Policy and Priority
	Kind        EventKind
	CPU         uint8
	Policy      Policy   // Task's
	Priority    Priority // Task's, with what it has inherited
	Claim       Claim
	Arrival     eevdf.Arrival // for EventReady
}

// An EventKind says what an Event records.
type EventKind uint8

// The kinds. A trace dump holds their numbers, so new ones go last.
const (
	// Other, the task that was running here, woke Task for the queue of CPU.
	EventWake EventKind = iota + 1
	// Task joined this queue. It has wanted a CPU since When, and has that Claim.
	// Other was running. If no EventWake led to it, it is new, moved or timed out.
	EventReady
	// Task took over from Other, which is left with that Claim, by a decision that
	// began at When. A halted CPU is task 0.
	EventSwitch
	// Task was sent to the queue of CPU.
	EventMigrate
	// An IPI arrived while Task was running.
	EventIPI
	// The timer, which the queue wanted at When, fired while Task was running.
	EventTimer
	// Task is out of budget, or its Group is out of quota, until When.
	EventThrottle
	// The groups whose period has come may run again.
	EventResume
	// Task, which has just joined, will be eligible at When if the others run until then.
	EventIneligible
)

// A Claim is how a task that is not running stands to get the CPU.
type Claim uint8

// The claims. A trace dump holds their numbers too.
const (
	ClaimNone       Claim = iota // it sleeps, has exited, or is on its way elsewhere
	ClaimReady                   // it runs when nothing outranks it
	ClaimIneligible              // it, or its group, has had more than its share
	ClaimThrottled               // it is out of budget, or its group is out of quota
)

// A Ring keeps the newest of one CPU's events. Only that CPU writes to it.
type Ring struct {
	Events []Event // a power of two of them; event n is at n % len
	// Exited, if set, is shown each task that leaves the CPU for good, under the queue's lock.
	Exited  func(*Task)
	written atomic.Uint64
	_       cacheLine
}

// Kept returns the numbers of the oldest event that can be read, and of the next
// to be written. The CPU may be writing that one over the one before the oldest.
func (r *Ring) Kept() (oldest, next uint64) {
	next = r.written.Load()
	return next - min(next, uint64(len(r.Events)-1)), next
}

// Read fills out with the events from number from on, or from the oldest that is
// left. It returns the number of the first and how many there are, which is 0
// only if there is none yet. Any CPU may call it, while r is being written.
func (r *Ring) Read(from uint64, out []Event) (first uint64, n int) {
	for {
		oldest, next := r.Kept()
		first = min(max(from, oldest), next)
		n = int(min(next-first, uint64(len(out))))
		for i := range n {
			out[i] = r.Events[(first+uint64(i))&uint64(len(r.Events)-1)]
		}
		r.written.Add(0) // unlike a load, this cannot be made before the copy is
		if oldest, _ = r.Kept(); oldest <= first {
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

// record completes e with what it says of t, which may be nil, and keeps it.
func (q *Queue) record(t *Task, e Event) {
	r := q.ring.Load()
	if r == nil {
		return
	}
	if e.Kind == EventReady {
		e.Arrival = t.arrival
	}
	slot := r.slot()
	*slot = e
	r.commit(slot, t)
	switch {
	case e.Kind != EventReady:
	case e.Claim == ClaimThrottled:
		q.traceThrottle(t)
	case e.Claim == ClaimIneligible:
		q.record(t, Event{At: q.now, When: q.now.Add(t.untilEligible()), Kind: EventIneligible})
	}
}

// slot returns where the next event goes.
func (r *Ring) slot() *Event { return &r.Events[r.written.Load()&uint64(len(r.Events)-1)] }

// commit completes the event in the slot with what it says of t, and shows it to readers.
func (r *Ring) commit(e *Event, t *Task) {
	if t != nil {
		e.Task, e.Policy, e.Priority = t.ID, t.attributes.Policy, max(t.attributes.Priority, t.inherited.Priority)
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

func idOf(t *Task) TaskID {
	if t == nil {
		return 0
	}
	return t.ID
}

// traceSwitch records a pick's result. previous is nil if the CPU was halted.
// It is the commonest event, so it is written in place and not through record.
func (q *Queue) traceSwitch(previous *Task) {
	r, claim := q.ring.Load(), ClaimNone
	if r == nil {
		return
	}
	if previous != nil {
		switch claim = previous.claimOnCPU(); {
		case claim == ClaimThrottled:
			q.traceThrottle(previous)
		case claim == ClaimNone && previous.state.load() == Dead && r.Exited != nil:
			r.Exited(previous)
		}
	}
	e := r.slot()
	*e = Event{}
	e.At, e.When, e.Kind, e.Other, e.Claim = q.countedTo, q.now, EventSwitch, idOf(previous), claim
	r.commit(e, q.running())
}

func (q *Queue) traceThrottle(t *Task) {
	q.record(t, Event{At: q.now, When: t.throttledUntil(), Kind: EventThrottle})
}

// traceMove leaves out t's settings, which its new queue's lock guards by now.
func (q *Queue) traceMove(t *Task, home *Queue, now Time) {
	q.record(nil, Event{At: now, Kind: EventMigrate, Task: t.ID, CPU: uint8(home.cpu)})
}

func (t *Task) claimOnCPU() Claim {
	switch t.place {
	case inFair:
		if t.group != nil && t.throttledUntil() != 0 {
			return ClaimThrottled
		}
		for m := &t.fair; m.parent != nil; m = &m.parent.member {
			if !m.parent.queue.Eligible(&m.entity) {
				return ClaimIneligible
			}
		}
	case outOfBudget:
		return ClaimThrottled
	case nowhere:
		return ClaimNone
	}
	return ClaimReady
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
func (t *Task) throttledUntil() (until Time) {
	if t.place == outOfBudget {
		return t.heap.key
	}
	now := t.queue.Load().now
	for b := t.fair.parent; b.group != nil; b = b.parent {
		if until = max(until, b.resumeAt); b.allowance(now) <= 0 {
			until = max(until, b.limits.nextPeriod(now))
		}
	}
	return until
}

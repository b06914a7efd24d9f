package rq

import "sync/atomic"

// An Event is one thing that a CPU did. Its fields mean what its Kind says.
type Event struct {
	At, When    Time
	Task, Other TaskID
	Group       GroupID // Task's; EventWake and EventMigrate leave it out, and the two below
	Kind        EventKind
	CPU         uint8
	Policy      Policy   // Task's
	Priority    Priority // Task's, with what it has inherited
	Claim       Claim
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
	// Task took over from Other, which is left with that Claim. A halted CPU is task 0.
	EventSwitch
	// Task was sent to the queue of CPU.
	EventMigrate
	// An IPI arrived while Task was running.
	EventIPI
	// The timer, which was set for When, fired while Task was running.
	EventTimer
	// Task, which was running, is out of budget or quota until When.
	EventThrottle
	// The groups whose period has come may run again.
	EventResume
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
	Events  []Event       // a power of two of them; event n is at n % len
	Written atomic.Uint64 // how many there have been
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
	if t != nil {
		e.Task, e.Policy, e.Priority = t.ID, t.attributes.Policy, max(t.attributes.Priority, t.inherited.Priority)
		if t.group != nil {
			e.Group = t.group.ID
		}
	}
	n := r.Written.Load()
	r.Events[n&uint64(len(r.Events)-1)] = e
	r.Written.Store(n + 1)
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
func (q *Queue) traceSwitch(previous *Task) {
	e := Event{At: q.countedTo, Kind: EventSwitch, Other: idOf(previous)}
	if previous != nil {
		if e.Claim = previous.claimOnCPU(); e.Claim == ClaimThrottled {
			q.record(previous, Event{At: q.now, When: previous.throttledUntil(), Kind: EventThrottle})
		}
	}
	q.record(q.running(), e)
}

// traceMove leaves out t's settings, which its new queue's lock guards by now.
func (q *Queue) traceMove(t *Task, home *Queue, now Time) {
	q.record(nil, Event{At: now, Kind: EventMigrate, Task: t.ID, CPU: uint8(home.cpu)})
}

func (t *Task) claimOnCPU() Claim {
	switch {
	case t.place == nowhere:
		return ClaimNone
	case t.throttled():
		return ClaimThrottled
	}
	for m := &t.fair; t.place == inFair && m.parent != nil; m = &m.parent.member {
		if !m.parent.queue.Eligible(&m.entity) {
			return ClaimIneligible
		}
	}
	return ClaimReady
}

func (t *Task) throttledUntil() (until Time) {
	if t.place == outOfBudget {
		return t.heap.key
	}
	for b := t.fair.parent; b.group != nil; b = b.parent {
		until = max(until, b.resumeAt)
	}
	return until
}

package rq

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
)

// A periodic real-time task nearly always wakes on a CPU that is idle or runs fair tasks. Its
// lateness is then the time that one decision takes, and little in that decision is in doubt:
// the queue is on the fast path, so only the reserve can keep the task waiting.
//
// This file is a shortcut for that case, which saves about 300 instructions. It comes to just
// what decide would, and gives way to decide whenever anything else has to be weighed.

// preemptFair decides for a queue on the fast path, whose first urgent sleeper is due.
func (q *Queue) preemptFair() Decision {
	t := q.sleepers.urgent.first
	l := level(t.level.Load())
	switch {
	case l == deadlineLevel, t.mayUse()&q.self == 0, t.alarm != 0, // it needs more than a place in a list
		q.HasWoken(), q.backlog.first != nil, q.sleepers.fair.earliest <= q.now, // others wake with it
		q.sleepers.urgent.len > 1 && t.timed.node.Next().timed.at <= q.now,
		!t.state.change(Sleeping, Queued): // a waker got there first
		return q.decide(interrupted)
	}
	t.arrival, t.readyAt = abi.ArrivedWoken, t.timed.at
	q.sleepers.remove(t)
	q.pressure.relieve(q.now)
	q.reserve.update(q.now)
	if !q.halted {
		owed, until := q.reserve.owed(q.now, true, q.admitted.load().utilization())
		if owed {
			q.activate(t)
			return q.decide(interrupted)
		}
		q.pickAt = until
		q.fair.root.queue.PutBack()
	}

	t.place, t.waiting, t.preempted = inRealTime, true, false
	q.ready++
	q.counters.Touched++
	q.reserve.use = onRealTime
	q.leaveFastPath()
	q.realTime.insert(t, abi.Priority(l-fairLevel), false)
	q.run(t, interrupted)
	q.publishLevel(l)

	q.decideBy = min(q.sleepers.firstDue, q.pickAt)
	if q.balanceFlags != 0 || q.leaving != nil || q.advertised != 0 || q.mayBlock() {
		q.decideBy = min(q.decideBy, q.planBalance())
	}
	d := Decision{Next: t, Timer: q.decideBy}
	if checks.On {
		census.decided[q.cpu] = q.checkDecision()
	}
	q.unlock()
	return d
}

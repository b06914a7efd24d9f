package rq

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file is where the classes meet: which holds a task, which runs, and
// when to ask again. The running task stays in its class like any other.

// enqueue puts a task that is awake where its settings say.
func (q *Queue) enqueue(t *Task, how abi.Arrival) {
	q.ready++
	q.counters.Touched++
	if q.plain && t.fair.parent == &q.fair.root && t.IsFair() && !t.expedition.on {
		t.place = inFair
		q.fair.ungrouped++
		q.fair.root.queue.Join(&t.fair.entity, how)
		return
	}
	q.complicate()
	if t.expedition.on {
		q.countExpedited(t)
	}
	if t.server.home == q && !t.server.started && t.attributes.Policy == abi.PolicyDeadline {
		q.startServer(t)
	}
	u := t.urgency()
	switch {
	case t.attributes.Policy == abi.PolicyDeadline && t.inherited.Due == 0 && !t.server.refill(&t.attributes, q.now):
		t.place = outOfBudget
		q.sleepers.insert(t, t.server.nextPeriod(&t.attributes))
		q.ready--
	case u.Due != 0:
		t.place = inDeadlines
		q.deadlines.insert(t, t.urgency().Due)
	case u.Priority != 0 || q.roundRobin:
		t.place = inTurns
		// A running real-time task keeps its turn through a change of its settings.
		keepsTurn := t == q.current && how == abi.ArrivedMoved && u.Priority != 0
		q.turns.insert(t, u.Priority, keepsTurn || t.expedition.on)
	default:
		t.place = inFair
		q.fair.join(t, how)
	}
}

// dequeue undoes enqueue, if that is in force.
func (q *Queue) dequeue(t *Task) {
	if t.place.ready() {
		q.ready--
		q.counters.Touched++
	}
	switch {
	case q.plain && t.place == inFair:
		q.fair.ungrouped--
		q.fair.root.queue.Leave(&t.fair.entity)
	case t.place == inFair:
		q.fair.leave(t)
	case t.place == inTurns:
		q.turns.remove(t)
	case t.place == inDeadlines:
		q.deadlines.remove(t)
	case t.place == outOfBudget:
		q.sleepers.remove(t)
	}
	if q.favour.task == t {
		q.favour.task = nil
	}
	if t.countsAsExpedited {
		t.countsAsExpedited = false
		q.expedited--
	}
	if t.place = nowhere; t.mover.list != nil {
		q.dropMover(t)
	}
}

// requeue moves t, which is enqueued, to where its settings say.
func (q *Queue) requeue(t *Task) {
	q.dequeue(t)
	q.enqueue(t, abi.ArrivedMoved)
	q.addMover(t)
	if t == q.current && t.place == inFair && !t.throttled() {
		t.fair.makeCurrent() // or it would run free of charge until the next pick
	}
}

// belongs reports whether t's settings still call for the place that it has.
func (t *Task) belongs() bool {
	if t.place != nowhere && t.countsAsExpedited != t.expedition.on {
		return false
	}
	switch u := t.urgency(); t.place {
	case inFair:
		return u == Urgency{} && t.fair.parent.group == t.group
	case inTurns:
		return u == Urgency{Priority: t.turn.priority}
	}
	return t.place == nowhere
}

// charge records that the current task ran until end, and notes if that ends its turn.
func (q *Queue) charge(ran time.Duration, end abi.Time) {
	t, ended := q.current, false
	switch t.place {
	case inFair:
		ended = q.fair.charge(ran, end, q.favour.task == t && q.favour.free)
	case inTurns:
		ended = q.turns.charge(t, ran)
	case inDeadlines:
		if t.inherited.Due == 0 {
			t.server.budget -= ran
		}
	}
	if ended {
		q.mustPick, q.sliceEnded = true, true
	}
}

// isFair reports whether t is ready, and in no higher class than the fair one.
func (t *Task) isFair() bool { return t.place == inFair || t.place == inTurns && t.turn.priority == 0 }

// yield lets the others in the current task's class go first.
func (q *Queue) yield() {
	switch t := q.current; t.place {
	case inFair:
		q.fair.yield()
	case inTurns:
		q.turns.rotate(t)
	case inDeadlines:
		t.server.budget = min(t.server.budget, 0)
	}
}

// enforceBudget makes t, if it has spent its budget, start on the next period's
// or wait for it.
func (q *Queue) enforceBudget(t *Task) {
	if t.place == inDeadlines && t.inherited.Due == 0 && t.server.budget <= 0 {
		q.requeue(t)
		q.sliceEnded = true
	}
}

// chooseAmongClasses is the choice of a queue that is not known to be plain.
func (q *Queue) chooseAmongClasses() (next *Task, until abi.Time) {
	q.updateReserves()
	previous := q.current
	if previous.place != nowhere && !previous.mayUse().Has(q.cpu) {
		q.evict(previous)
	}
	q.stepAside()
	q.enforceBudget(previous)
	if q.fair.resume(q.now) {
		q.movers[fairMovers].lookAgain()
		q.record(nil, abi.Event{At: q.now, Kind: abi.EventResume})
	}
	q.fair.reweighSome()
	settled := q.followBaseline()
	if next, until = q.choose(); !settled {
		until = q.now
	}
	if q.favour.task != nil {
		next, until = q.chooseFavoured(next, until)
	}
	q.reserve.use = q.useBy(next)
	q.plain = q.ready == q.fair.ungrouped && !q.roundRobin && !q.reserve.paying && !q.reserved &&
		q.expedited == 0 && q.favour.task == nil
	return next, min(until, q.fair.resumeAt)
}

// choose returns the task to run, or nil, and when the choice must be made again.
func (q *Queue) choose() (next *Task, until abi.Time) {
	q.reserved = false
	if next = q.deadlines.first; next != nil {
		q.fair.putBack()
		if next.inherited.Due != 0 {
			return next, abi.Never
		}
		return next, q.now.Add(next.server.budget)
	}

	realTime, owed, switchAt := q.turns.firstRealTime(), false, abi.Never
	if q.hasFair() {
		owed, switchAt = q.fairFirst(realTime != nil)
	}
	if realTime == nil || owed {
		if next, until = q.chooseFair(); next != nil {
			q.reserved = owed
			return next, min(until, switchAt)
		}
	}
	if realTime == nil {
		return nil, abi.Never
	}
	q.fair.putBack()
	return realTime, min(q.turns.endOfTurn(realTime, q.now), switchAt)
}

func (q *Queue) hasFair() bool { return q.fair.root.queue.Len() > 0 || q.turns.first(0) != nil }

func (q *Queue) chooseFair() (next *Task, until abi.Time) {
	if next = q.turns.first(0); next != nil {
		q.fair.putBack()
		return next, q.turns.endOfTurn(next, q.now)
	}
	next = q.fair.pick(q.now)
	return next, q.fair.nextPick(q.now)
}

// preempts reports whether t, which has just been enqueued, calls for a pick.
// If not, it waits for the running task's slice to end.
func (q *Queue) preempts(t *Task) bool {
	running := q.current
	if t.place != inFair || running.place != inFair {
		return true
	}
	return t.attributes.Policy == abi.PolicyOther || t.attributes.Policy == abi.PolicyBatch && running.attributes.Policy == abi.PolicyIdle
}

// followBaseline moves a few fair tasks after a change of the fair class's
// policy, and reports whether that was all. Those in a throttled group follow
// when it resumes.
func (q *Queue) followBaseline() (settled bool) {
	for range maxBatch {
		t := q.turns.first(0)
		if q.roundRobin {
			t = q.fair.pick(q.now)
		}
		if t == nil {
			return true
		}
		q.requeue(t)
	}
	return false
}

package rq

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file is where the classes meet: which of them holds a task, which runs, and when to ask
// again. The most urgent comes first:
//
//	Deadline   q.edf       earliest deadline first, each task within its budget
//	real-time  q.realTime  FIFO and RR, highest priority first
//	fair       q.fair      EEVDF
//
// Two things override that order: the reserve (reserve.go) and a lent turn (turn.go). The running
// task stays in its class's queue, like any other.

// enqueue puts a task that is awake where its settings say.
func (q *Queue) enqueue(t *Task, how abi.Arrival) {
	q.ready++
	q.counters.Touched++
	if q.fastPath && t.fair.parent == &q.fair.root && t.IsFair() && !t.expedition.on {
		t.place = inFair
		q.fair.ungrouped++
		q.fair.root.queue.Join(&t.fair.entity, how)
		return
	}
	q.leaveFastPath()
	if t.expedition.on {
		q.countExpedited(t)
	}
	switch l := level(t.level.Load()); {
	case l == deadlineLevel:
		q.enqueueDeadline(t)
	case l > fairLevel:
		t.place = inRealTime
		// A running task stays first among its equals when its settings change.
		q.realTime.insert(t, abi.Priority(l-fairLevel), t == q.current && how == abi.ArrivedMoved)
	case q.roundRobin:
		t.place = inRealTime
		// Round robin has no weights to hurry an expedited task with, so that goes first.
		q.realTime.insert(t, 0, t.expedition.on)
	default:
		t.place = inFair
		q.fair.join(t, how)
	}
}

// enqueueDeadline is the part of enqueue for a task that has a deadline, its own or inherited.
func (q *Queue) enqueueDeadline(t *Task) {
	own := t.attributes.Policy == abi.PolicyDeadline
	if own && t.server.home == q && !t.server.started {
		q.startServer(t)
	}
	if own && t.inherited.Due == 0 && !t.server.refill(&t.attributes, q.now) {
		t.place = outOfBudget
		q.sleepers.insert(t, t.server.nextPeriod(&t.attributes))
		q.ready--
		return
	}
	t.place = inEDF
	q.edf.insert(t, t.effectivePriority().Due)
}

// dequeue undoes enqueue. It does nothing to a task that is not enqueued.
func (q *Queue) dequeue(t *Task) {
	if t.place.ready() {
		q.ready--
		q.counters.Touched++
	}
	switch {
	case q.fastPath && t.place == inFair:
		q.fair.ungrouped--
		q.fair.root.queue.Leave(&t.fair.entity)
	case t.place == inFair:
		q.fair.leave(t)
	case t.place == inRealTime:
		q.realTime.remove(t)
	case t.place == inEDF:
		q.edf.remove(t)
	case t.place == outOfBudget:
		q.sleepers.remove(t)
	}
	if q.turn.task == t {
		q.turn.task = nil
	}
	if t.countsAsExpedited {
		t.countsAsExpedited = false
		q.expedited--
	}
	t.place = nowhere
	if t.migratable.list != nil {
		q.removeMigratable(t)
	}
}

// requeue moves t, which is enqueued, to where its settings say.
func (q *Queue) requeue(t *Task) {
	q.dequeue(t)
	q.enqueue(t, abi.ArrivedMoved)
	q.addMigratable(t)
	if t == q.current && t.place == inFair && !t.throttled() {
		t.fair.makeCurrent() // or it would run free of charge until the next pick
	}
}

// belongs reports whether t's settings still call for the place that it has.
func (t *Task) belongs() bool {
	if t.place != nowhere && t.countsAsExpedited != t.expedition.on {
		return false
	}
	switch u := t.effectivePriority(); t.place {
	case inFair:
		return u == EffectivePriority{} && t.fair.parent.group == t.group
	case inRealTime:
		return u == EffectivePriority{RealTime: t.realTime.priority}
	}
	return t.place == nowhere
}

// charge records that the current task ran until end. If that finishes its slice or quantum,
// it asks for a pick.
func (q *Queue) charge(ran time.Duration, end abi.Time) {
	t, ended := q.current, false
	switch t.place {
	case inFair:
		lent := q.turn.task == t
		if lent {
			q.chargeTurn(ran)
		}
		ended = q.fair.charge(ran, end, lent)
	case inRealTime:
		ended = q.realTime.charge(t, ran)
	case inEDF:
		if t.inherited.Due == 0 {
			t.server.budget -= ran
		}
	}
	if ended {
		q.mustPick, q.sliceEnded = true, true
	}
}

// isFair reports whether t is ready, and in no higher class than the fair one.
func (t *Task) isFair() bool {
	return t.place == inFair || t.place == inRealTime && t.realTime.priority == 0
}

// yield lets the others in the current task's class go first.
func (q *Queue) yield() {
	switch t := q.current; t.place {
	case inFair:
		q.fair.yield()
	case inRealTime:
		q.realTime.rotate(t)
	case inEDF:
		t.server.budget = min(t.server.budget, 0)
	}
}

// enforceBudget deals with a task in the EDF queue, if it has spent its budget: the task goes on
// with the next period's, or is throttled until that period begins.
func (q *Queue) enforceBudget(t *Task) {
	if t.inherited.Due == 0 && t.server.budget <= 0 {
		q.requeue(t)
		q.sliceEnded = true
	}
}

// chooseAmongClasses is the slow path of a pick. It brings every class up to date, chooses as
// choose does, and decides whether the next pick can take the fast path.
func (q *Queue) chooseAmongClasses() (next *Task, until abi.Time) {
	if q.reserve.use > onFair {
		q.pressure.press(q.now)
	} else {
		q.pressure.relieve(q.now)
	}
	q.reserve.update(q.now)
	if q.expedited > 0 {
		q.rescue.use = q.reserve.use
		q.rescue.update(q.now)
	}
	if t := q.current; t.mayUse()&q.self == 0 && t.place != nowhere {
		q.evict(t)
	}
	if q.steppingAside != nil {
		q.stepAside()
	}
	if q.current.place == inEDF {
		q.enforceBudget(q.current)
	}
	if q.now >= q.fair.resumeAt && q.fair.resume(q.now) {
		q.migratable[fairTasks].retryAll()
		q.record(nil, abi.Event{At: q.now, Kind: abi.EventResume})
	}
	if q.fair.present.Len() > 0 {
		q.fair.reweighSome()
	}
	settled := !q.roundRobin && q.realTime.roundRobinLen == 0 || q.convertFairTasks()
	next, until = q.choose()
	if !settled {
		until = q.now
	}
	if q.turn.task != nil {
		next, until = q.chooseTurn(next, until)
	}
	q.reserve.use = q.useBy(next)
	q.fastPath = q.ready == q.fair.ungrouped && !q.roundRobin && !q.reserve.paying && !q.runsOnReserve &&
		q.expedited == 0 && q.turn.task == nil
	return next, min(until, q.fair.resumeAt)
}

// choose returns the task to run, or nil, and when the choice must be made again.
func (q *Queue) choose() (next *Task, until abi.Time) {
	q.runsOnReserve = false
	next = q.edf.first
	if next != nil {
		q.fair.putBack()
		if next.inherited.Due != 0 {
			return next, abi.Never
		}
		return next, q.now.Add(next.server.budget)
	}

	realTime, owed, switchAt := q.realTime.firstRealTime(), false, abi.Never
	if q.hasFair() {
		owed, switchAt = q.reserve.owed(q.now, realTime != nil, q.admitted.load().utilization())
		if q.expedited > 0 {
			rescue, until := q.rescue.owed(q.now, realTime != nil, 0)
			owed, switchAt = owed || rescue, min(switchAt, until)
		}
	}
	if realTime == nil || owed {
		next, until = q.chooseFair()
		if next != nil {
			q.runsOnReserve = owed
			if owed {
				q.traceReserve(next, switchAt)
			}
			return next, min(until, switchAt)
		}
	}
	if realTime == nil {
		return nil, abi.Never
	}
	q.fair.putBack()
	return realTime, min(q.realTime.endOfQuantum(realTime, q.now), switchAt)
}

func (q *Queue) hasFair() bool { return q.fair.root.queue.Len() > 0 || q.realTime.first(0) != nil }

func (q *Queue) chooseFair() (next *Task, until abi.Time) {
	next = q.realTime.first(0)
	if next != nil {
		q.fair.putBack()
		return next, q.realTime.endOfQuantum(next, q.now)
	}
	next = q.fair.pick(q.now)
	return next, q.fair.nextPick(q.now)
}

// waitsBehindRealTime reports whether t's joining changes neither the choice of the running task,
// which is in the real-time queue, nor how long it holds. That spares the urgent task a pick.
func (q *Queue) waitsBehindRealTime(t *Task) bool {
	running := q.current
	switch {
	case running.realTime.priority == 0 || t.expedition.on:
		return false
	case t.place == inFair: // only the first starts the reserve's clock
		return t.group == nil && q.fair.ungrouped > 1
	case t.place != inRealTime || t.realTime.priority == 0:
		return false
	}
	return t.realTime.priority < running.realTime.priority || t.realTime.priority == running.realTime.priority && running.quantum() == 0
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

// convertFairTasks moves a batch of fair tasks between EEVDF and round robin, after Tune has
// switched from one to the other. It reports whether none is left to move. Tasks in a
// throttled group move when the group resumes.
func (q *Queue) convertFairTasks() (settled bool) {
	for range maxBatch {
		t := q.realTime.first(0)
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

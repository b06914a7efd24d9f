package rq

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
)

// A Decision is what the queue's CPU must do next. Once it has, and whether or
// not that took a switch, it must call Switched.
type Decision struct {
	// Next is the task to run. With nothing ready it is the idle task, though
	// that is asleep: it lends the CPU a stack, and halts until it is Queued.
	Next *Task
	// Timer is when to call Queue.Timer, or Never.
	Timer abi.Time
	// Spare saves reprogramming a timer that is already set for earlier than Timer. If it is
	// set for no later than Spare, it may be left to fire: the needless interrupt would
	// disturb only a fair task.
	Spare abi.Time
	// Alarm says that Next has run for as long as its SetAlarm asked.
	Alarm bool
}

// maxBatch bounds the tasks that one decision wakes or moves, and so the time
// with interrupts off. If there are more, the timer fires again at once.
const maxBatch = 8

// Timer decides after the timer has fired, be it early or late.
func (q *Queue) Timer() Decision {
	q.enter()
	q.counters.TimerInterrupts++
	q.counters.ReadyAtTimer += uint64(q.ready)
	if q.tracing() {
		q.record(q.running(), abi.Event{At: q.now, When: q.decideBy, Kind: abi.EventTimer})
	} else if q.sleepers.urgent.earliest <= q.now && q.fastPath {
		return q.preemptFair()
	}
	return q.decide(interrupted)
}

// IPI decides after another CPU has interrupted this one.
func (q *Queue) IPI() Decision {
	q.enter()
	q.counters.IPIs++
	if q.tracing() {
		q.record(q.running(), abi.Event{At: q.now, Kind: abi.EventIPI})
	}
	return q.decide(interrupted)
}

// Doorbell is IPI for a CPU that was polling, and so needed no interrupt.
func (q *Queue) Doorbell() Decision {
	q.enter()
	q.counters.Doorbells++
	if q.tracing() {
		q.record(q.running(), abi.Event{At: q.now, Kind: abi.EventIPI})
	}
	return q.decide(interrupted)
}

// Reschedule takes in the tasks on the wake stack, and decides. The queue's CPU calls it when
// HasWoken is true.
func (q *Queue) Reschedule() Decision {
	q.enter()
	return q.decide(interrupted)
}

// Yield lets the others in the current task's class go first. A Deadline task
// gives up the rest of its budget.
func (q *Queue) Yield() Decision {
	q.enter()
	q.counters.Yields++
	if q.fastPath {
		q.fair.root.queue.Yield()
	} else {
		q.convertFairTasks() // the yield must count under the policy that is about to pick
		q.yield()
	}
	return q.decide(yielded)
}

// YieldAlone reports whether the current task has nobody to yield to. If so it counts the
// yield, without taking the lock, and the caller need not call Yield.
func (q *Queue) YieldAlone() bool {
	if !q.alone.Load() || q.HasWoken() {
		return false
	}
	q.unlocked.loneYields++
	return true
}

// Sleep puts the current task to sleep until it is woken or due, unless it has
// been woken since its PrepareToSleep.
func (q *Queue) Sleep(due abi.Time) Decision {
	q.enter()
	t := q.current
	q.unsaved.Store(t) // before any waker can claim it
	if !t.state.change(Blocking, Sleeping) {
		return q.decide(interrupted)
	}
	t.counters.Voluntary++
	q.dequeue(t)
	if due != abi.Never {
		q.sleepers.insert(t, max(due, q.now))
	}
	return q.decide(left)
}

// Exit removes the current task for good.
func (q *Queue) Exit() Decision {
	q.enter()
	t := q.current
	if !t.state.change(Queued, Dead) || t == q.idle {
		panic("rq: exit of the idle task, or of one that is preparing to sleep")
	}
	q.dequeue(t)
	q.admitServer(t, &Attributes{}, t.affinity)
	t.own.attributes, t.own.group = Attributes{Nice: t.own.attributes.Nice}.clamped(), nil
	t.settings = t.own
	if checks.On {
		q.removeFromCensus(t)
	}
	return q.decide(left)
}

// A cause is what the current task did to bring a decision about.
type cause uint8

const (
	interrupted cause = iota // nothing
	yielded
	left // it sleeps, or has exited
)

// decide is the common end of every decision. It makes woken and due tasks ready, picks again
// if there is reason to, publishes the result to the other CPUs, works out the timer, and
// unlocks the queue.
func (q *Queue) decide(why cause) (d Decision) {
	if q.HasWoken() || q.backlog.first != nil {
		q.activateWoken()
	}
	if q.sleepers.firstDue <= q.now {
		q.activateDue()
	}
	if why != interrupted || q.mustPick || q.halted || q.now >= q.pickAt {
		var next *Task
		if q.fastPath {
			e, after := q.fair.root.queue.Switch()
			next, q.pickAt = taskOf(memberOf(e)), abi.Never
			if after != 0 {
				q.pickAt = q.now + abi.Time(after)
			}
		} else {
			next, q.pickAt = q.chooseAmongClasses()
		}
		q.run(next, why)
	} else if q.joined && q.current.place == inFair {
		q.pickAt = min(q.pickAt, q.fair.nextPick(q.now))
	}
	q.joined = false

	// On the fast path the level seldom changes, and then only the load need be published.
	shown, idle := level(q.level.Load()), q.fair.root.queue.IdleLen()
	if q.fastPath && q.ready > idle && shown == fairLevel && q.publishedLevel == fairLevel {
		q.publishLoad(q.fair.root.queue.TotalWeight(), q.ready == 1)
	} else {
		q.publish()
	}

	d.Timer = min(q.sleepers.firstDue, q.pickAt)
	if q.balanceFlags != 0 || q.leaving != nil || q.advertised != 0 || q.mayBlock() {
		d.Timer = min(d.Timer, q.planBalance())
	}
	d.Next = q.current
	if d.Next.place == inFair {
		d.Spare = q.now + abi.Time(abi.DefaultSlice)
	}
	if q.backlog.first != nil {
		d.Timer = q.now
	}
	if t := d.Next; t.alarm != 0 {
		if rest := t.alarm - t.counters.OnCPU; rest > 0 {
			d.Timer = min(d.Timer, q.now.Add(rest))
		} else {
			t.alarm, d.Alarm = 0, true
		}
	}
	q.decideBy = d.Timer
	if checks.On {
		census.decided[q.cpu] = q.checkDecision()
	}
	q.unlock()
	return d
}

// activateDue makes ready a batch of the sleepers whose time has come, and of the throttled
// Deadline tasks whose next period has begun.
func (q *Queue) activateDue() {
	for n := 0; n < maxBatch && q.sleepers.firstDue <= q.now; n++ {
		t := q.sleepers.next(q.now)
		q.sleepers.remove(t)
		switch {
		case t.place == outOfBudget:
			t.place, t.arrival = nowhere, abi.ArrivedMoved
		case t.state.change(Sleeping, Waking):
			t.arrival = abi.ArrivedWoken
		default:
			continue // a waker got there first, so t comes by way of the wake stack
		}
		t.readyAt = t.timed.at
		if q.canMigrate(t) && t != q.current && q.sendToSpare(t) {
			continue
		}
		q.activate(t)
	}
}

// activate makes ready a task that has been woken or moved, and asks for a pick if that task
// should preempt the running one.
func (q *Queue) activate(t *Task) {
	t.state.change(Waking, Queued)
	t.waiting = true
	if t.arrival != abi.ArrivedMoved {
		t.preempted = false
	}
	if t.mayUse()&q.self == 0 {
		q.sendAway(t)
		return
	}
	if t.attributes.Policy == abi.PolicyDeadline && t.arrival != abi.ArrivedMoved {
		t.server.wake(&t.attributes, q.now)
	}
	q.enqueue(t, t.arrival)
	if q.canMigrate(t) {
		q.addMigratable(t)
		if q.publishedLevel > fairLevel && t.IsFair() {
			q.balanceAt = min(q.balanceAt, q.pressure.began().Add(briefRun))
		}
	}
	if t.watched && t.place == inFair {
		t.admission = Activation{q.now, t.fair.parent.queue.Lag(&t.fair.entity)}
	}
	if t.place == outOfBudget {
		t.waiting = false
	}
	if q.preempts(t) && (q.current.place != inRealTime || !q.waitsBehindRealTime(t)) {
		q.mustPick = true
	}
	q.joined = true
	if q.tracing() {
		q.record(t, abi.Event{At: q.now, When: t.readyAt, Kind: abi.EventReady, Other: idOf(q.running()), Readiness: t.readiness()})
	}
}

// run ends a pick: it makes next, which may be nil, the current task, and counts what came of that.
func (q *Queue) run(next *Task, why cause) {
	previous := q.running()
	q.current, q.halted = next, next == nil
	if next == nil {
		q.current = q.idle
	}
	q.countSwitch(previous, next)
	if previous != next && previous != nil {
		q.unsaved.Store(previous)
		if why != left {
			q.countPreemption(previous, why)
		}
		if q.canMigrate(previous) {
			q.addMigratable(previous)
		}
	}
	q.mustPick, q.sliceEnded = false, false
	if q.current.migratable.list != nil {
		q.removeMigratable(q.current)
	}

	q.countedTo = max(q.scheduler.Clock(), q.now)
	q.counters.Scheduling += time.Duration(q.countedTo - q.now)
	if q.current.waiting {
		q.countDispatch()
	}
	if q.tracing() && q.running() != previous {
		q.traceSwitch(previous)
	}
}

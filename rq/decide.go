package rq

import "github.com/lagom-os/lagom/eevdf"

// A Decision is what the queue's CPU must do next.
type Decision struct {
	// Next is the task to run. With nothing ready it is the idle task, though
	// that is asleep: it lends the CPU a stack, and halts until it is Queued.
	Next *Task
	// Timer is when to call Queue.Timer, or Never.
	Timer Time
	// Alarm says that Next has run for as long as its SetAlarm asked.
	Alarm bool
	// Forward says to call Queue.Forward after the switch.
	Forward bool
}

// maxTimeOuts bounds the sleepers that one decision wakes, and so the time
// with interrupts off. If more are due, the timer fires again at once.
const maxTimeOuts = 16

// Timer decides after the timer has fired, be it early or late.
func (q *Queue) Timer() Decision {
	q.enter()
	q.counters.TimerInterrupts++
	q.counters.ReadyAtTimer += uint64(q.fair.Len())
	return q.decide(q.current)
}

// IPI decides after another CPU has interrupted this one.
func (q *Queue) IPI() Decision {
	q.enter()
	q.counters.IPIs++
	return q.decide(q.current)
}

// Admit decides after this CPU has seen that it HasWoken.
func (q *Queue) Admit() Decision {
	q.enter()
	return q.decide(q.current)
}

// Yield lets any other eligible task go before the current one.
func (q *Queue) Yield() Decision {
	q.enter()
	q.counters.Yields++
	q.fair.Yield()
	q.mustPick = true
	return q.decide(nil)
}

// Sleep puts the current task to sleep until it is woken or due, unless it has
// been woken since its PrepareToSleep.
func (q *Queue) Sleep(due Time) Decision {
	q.enter()
	t := q.current
	if !t.state.change(Blocking, Sleeping) {
		return q.decide(t)
	}
	t.counters.Voluntary++
	q.leave(t)
	if due != Never {
		q.sleepers.insert(t, max(due, q.now))
	}
	return q.decide(nil)
}

// Exit removes the current task for good.
func (q *Queue) Exit() Decision {
	q.enter()
	if !q.current.state.change(Queued, Dead) || q.current == q.idle {
		panic("rq: exit of the idle task, or of one that is preparing to sleep")
	}
	q.leave(q.current)
	return q.decide(nil)
}

func (q *Queue) leave(t *Task) {
	q.fair.Leave(&t.fair)
	q.counters.Touched++
	q.mustPick = true
}

// decide finishes every decision, and unlocks. If the current task did not ask
// to give way, it is passed as interrupted.
func (q *Queue) decide(interrupted *Task) Decision {
	wasHalting := interrupted != nil && q.halting()
	q.admitWoken()
	q.admitDue()
	if q.mustPick || q.now >= q.pickAt || wasHalting {
		previous, wasReady := q.current, !q.halting()
		if wasReady && !previous.affinity.Has(q.cpu) {
			q.evict(previous)
		}
		newTurn := q.pick()
		q.countedTo = max(q.scheduler.Clock(), q.now)
		q.countSwitch(previous, wasHalting)
		if newTurn {
			q.countTurn()
		}
		if wasReady && q.fair.Current() != &previous.fair {
			q.countPreemption(previous, interrupted != nil)
		}
		q.mustPick, q.sliceEnded = false, false
	}
	t := q.current
	d := Decision{Next: t, Timer: min(q.sleepers.firstDue(), q.pickAt), Forward: q.leaving != nil}
	if left := t.alarm - t.counters.OnCPU; t.alarm != 0 && left > 0 {
		d.Timer = min(d.Timer, q.now.Add(left))
	} else if t.alarm != 0 {
		t.alarm, d.Alarm = 0, true
	}
	q.unlock()
	return d
}

// admitDue makes ready the sleepers whose time has come.
func (q *Queue) admitDue() {
	for n := 0; n < maxTimeOuts && q.sleepers.firstDue() <= q.now; n++ {
		t := q.sleepers.first
		q.sleepers.remove(t)
		// If a waker got there first, t comes by way of the wake stack.
		if t.state.change(Sleeping, Waking) {
			t.arrival, t.readyAt = eevdf.Woken, t.sleep.due
			q.admit(t)
		}
	}
}

// admit makes ready a task that has been claimed or moved.
func (q *Queue) admit(t *Task) {
	t.state.change(Waking, Queued)
	t.waiting, t.preempted = true, t.preempted && t.arrival == eevdf.Moved
	if !t.affinity.Has(q.cpu) {
		q.sendAway(t)
		return
	}
	q.fair.Join(&t.fair, t.arrival)
	if t.watched {
		t.wokeWith = q.fair.Lag(&t.fair)
	}
	q.counters.Touched++
	q.mustPick = true
}

// pick chooses the current task and the time of the next pick. It reports
// whether a task begins a turn.
func (q *Queue) pick() (newTurn bool) {
	next := q.fair.Pick()
	if control == idleAlwaysLast && next == &q.idle.fair && q.fair.Len() > 1 {
		next = q.pickWithoutIdle()
	}
	if newTurn = next != q.fair.Current(); newTurn {
		if !q.halting() {
			q.fair.PutBack()
			q.counters.Touched++
		}
		q.fair.Take(next)
		q.counters.Touched++
	}
	q.current, q.pickAt = q.idle, Never
	if next != nil {
		q.current = taskOf(next)
		if after, needed := q.fair.NextPick(); needed {
			q.pickAt = q.now.Add(after)
		}
	}
	q.load.Store(uint64(q.fair.TotalWeight()))
	return newTurn
}

func (q *Queue) countSwitch(previous *Task, wasHalting bool) {
	c := &q.counters
	c.Decisions++
	c.Scheduling += q.countedTo.Since(q.now)
	switch halting := q.halting(); {
	case wasHalting && halting:
		c.IdleToIdle++
	case wasHalting:
		c.FromIdle++
	case halting:
		c.ToIdle++
	case previous == q.current:
		c.ToSame++
	default:
		c.ToOther++
	}
}

// countTurn ends the current task's wait.
func (q *Queue) countTurn() {
	t := q.current
	t.waiting = false
	t.counters.Turns++
	t.counters.Waiting += q.now.Since(t.readyAt)
	if wait := q.countedTo.Since(t.readyAt); t.preempted {
		q.counters.PreemptWait.add(wait)
	} else {
		q.counters.WakeWait.add(wait)
	}
}

// countPreemption begins the wait of t, which has lost the CPU while ready.
func (q *Queue) countPreemption(t *Task, interrupted bool) {
	t.counters.Involuntary++
	t.readyAt, t.waiting, t.preempted = q.now, true, true
	switch {
	case !interrupted || !t.fair.Queued():
	case q.sliceEnded:
		q.counters.SlicePreemptions++
	default:
		q.counters.WakePreemptions++
	}
}

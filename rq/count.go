package rq

// This file counts what comes of a pick. None of it affects who runs.

// countSwitch counts a pick by the task that ran and the one that is to. Either may be nil.
func (q *Queue) countSwitch(previous, next *Task) {
	switch c := &q.counters; {
	case previous == next && next == nil:
		c.IdleToIdle++
	case previous == next:
		c.ToSame++
	case previous == nil:
		c.FromIdle++
	case next == nil:
		c.ToIdle++
	default:
		c.ToOther++
	}
}

// countDispatch counts the current task's getting the CPU, and the wait that this ends.
func (q *Queue) countDispatch() {
	t := q.current
	t.waiting = false
	t.counters.Turns++
	t.counters.Waiting += q.now.Since(t.readyAt)
	q.counters.Touched++
	waits := &q.counters.WakeWait
	if t.preempted {
		waits = &q.counters.PreemptWait
	}
	waits.Add(q.countedTo.Since(t.readyAt))
}

// countPreemption begins the wait of t, which has lost the CPU without sleeping.
func (q *Queue) countPreemption(t *Task, why cause) {
	t.counters.Involuntary++
	waits := t.place != outOfBudget
	t.readyAt, t.waiting, t.preempted = q.now, waits, waits
	if t.place == nowhere {
		return
	}
	q.counters.Touched++
	switch {
	case why == yielded:
	case q.sliceEnded || t.throttled():
		q.counters.SlicePreemptions++
	default:
		q.counters.WakePreemptions++
	}
}

// CountAsWaiting has the current task's sleeps since an earlier Status count as time that it
// was ready: it had work to do, and something other than a CPU kept it from that.
func (q *Queue) CountAsWaiting(since *Status) {
	q.enter()
	c, then := &q.current.counters, &since.Counters
	c.Waiting = max(c.Waiting, then.Waiting+q.now.Since(since.At)-(c.OnCPU-then.OnCPU))
	q.unlock()
}

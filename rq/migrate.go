package rq

import "github.com/lagom-os/lagom/eevdf"

// A task that may not stay on a queue is put on its list of those leaving. Only
// the queue's own CPU sends them on, in Forward, once it has switched away. So
// no task can run elsewhere before its registers are saved, and no CPU ever
// waits for another's switch. A sleeper stays where it is until it wakes.

// SetAffinity sets the CPUs that t may use, of which one must be online. It
// returns the CPUs that the caller must interrupt, its own included.
func (t *Task) SetAffinity(allowed CPUSet) (interrupt CPUSet) {
	q := t.lockQueue()
	t.affinity = allowed
	if t.fair.Queued() && !allowed.Has(q.cpu) {
		if t != q.current {
			q.evict(t)
		}
		q.mustPick, interrupt = true, Only(q.cpu)
	}
	q.unlock()
	return interrupt
}

// evict takes a ready task off the queue, with what is left of its slice.
func (q *Queue) evict(t *Task) {
	q.leave(t)
	t.arrival = eevdf.Moved
	q.sendAway(t)
}

func (q *Queue) sendAway(t *Task) { t.nextWoken, q.leaving = q.leaving, t }

// Forward sends the tasks that are leaving to the least loaded CPUs that they
// may use, and returns the CPUs to interrupt. The queue's CPU calls it after a
// Decision that asks for it, once it is running the next task.
func (q *Queue) Forward() (interrupt CPUSet) {
	q.enter()
	for q.leaving != nil {
		t := q.leaving
		q.leaving = t.nextWoken
		home := q.scheduler.leastLoaded(t.affinity)
		if home != q {
			t.counters.Migrations++
			q.counters.Migrations++
		}
		home.expect(t)
		q.deliver(t, home)
		interrupt |= Only(home.cpu)
	}
	q.unlock()
	return interrupt
}

package kernel

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/tree"
)

// A timerQueue orders the Timers that are armed on one CPU. It knows no lock,
// clock or hardware, so the host tests it. The zero value is empty.
type timerQueue struct{ timers tree.Tree[Timer] }

// add puts t, which is in no queue, behind the others that are due by then.
func (q *timerQueue) add(t *Timer, due abi.Time) {
	t.due = due
	q.timers.Insert(t, &t.node, func(a, b *Timer) bool { return a.due < b.due })
}

// remove takes out t, which is in q or in no queue, and reports which it was.
func (q *timerQueue) remove(t *Timer) (wasQueued bool) {
	if !t.node.Listed() {
		return false
	}
	q.timers.Remove(&t.node)
	return true
}

// next returns when the first timer is due, or Never.
func (q *timerQueue) next() abi.Time {
	if t := q.timers.First(); t != nil {
		return t.due
	}
	return abi.Never
}

// maxExpiries bounds the timers that one interrupt runs, and so the time with
// interrupts off. If more are due, the CPU's timer fires again at once.
const maxExpiries = 8

// expire takes out the first few timers that are due, in order, and calls run
// for each. run may add and remove timers, its own included.
func (q *timerQueue) expire(now abi.Time, run func(*Timer)) {
	for range maxExpiries {
		t := q.timers.First()
		if t == nil || t.due > now {
			return
		}
		q.timers.Remove(&t.node)
		run(t)
	}
}

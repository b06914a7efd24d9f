package rq

import (
	"fmt"
	"slices"
)

// These reach inside a scheduler that nothing else is using.

// ForgetTimer makes it as though q's last decision had asked for none.
func (q *Queue) ForgetTimer() Time {
	q.decideBy = Never
	return Never
}

// The bounds of one decision and of one balancing pass.
const MaxBatch, MaxVisits = maxBatch, maxVisits

// Level ranks t: 1 if it is fair, and more the more urgent it is.
func (t *Task) Level() int { return int(t.level.Load()) }

// Wants returns the CPUs that t could run on at once: none if it is asleep,
// running, or held back by a budget or quota.
func (t *Task) Wants() CPUSet {
	q := t.queue.Load()
	if state := t.RunState(); state == Sleeping || state == Dead || t == q.current && state != Waking || t.throttled() {
		return 0
	}
	return t.mayUse()
}

// Serves returns the Level that a task must exceed to be wronged by what q runs.
func (q *Queue) Serves() int {
	switch {
	case q.halted:
		return int(idleLevel)
	case q.reserved:
		return int(reserveLevel)
	}
	return q.current.Level()
}

// Movers returns the tasks that the balancer looks at on q, from where its
// next pass starts.
func (q *Queue) Movers() (all []*Task) {
	for i := range q.movers {
		m := &q.movers[i]
		for n, t := 0, m.first; n < m.len; n, t = n+1, t.mover.next {
			all = append(all, t)
		}
	}
	return all
}

// CheckDecision checks what must hold just after a decision of q's.
func (q *Queue) CheckDecision() error {
	b := q.checkDecision()
	// In the kernel, another CPU's promise may have raised it already.
	agree(&b, "the level shown", level(q.level.Load()), q.topLevel())
	return b.err()
}

// Check recounts all that the queues keep count of, given every task that is
// alive and every group.
func (s *Scheduler) Check(tasks []*Task, groups []*Group) error {
	return s.check(slices.Clone(tasks), groups).err()
}

func (b Breach) err() error {
	if b.What == "" {
		return nil
	}
	return fmt.Errorf("cpu%d: %s: %d, but should be %d", b.CPU, b.What, b.Kept, b.Counted)
}

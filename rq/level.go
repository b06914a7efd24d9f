package rq

import "github.com/lagom-os/lagom/eevdf"

// A level ranks tasks across CPUs. Each queue shows the level of its most urgent
// task, and a task should never wait while a CPU that it may use shows a lower one.
type level uint32

const (
	idleLevel level = 0
	fairLevel level = 1 // and each real-time priority is so much above it
	// A CPU that is paying its reserve shows this, or real-time tasks would
	// be sent to it, and straight on again.
	reserveLevel  = fairLevel + level(MaxPriority)
	deadlineLevel = reserveLevel + 1
)

func levelOf(u Urgency) level {
	if u.Due != 0 {
		return deadlineLevel
	}
	return fairLevel + level(u.Priority)
}

func (q *Queue) topLevel() level {
	switch top := q.turns.top(); {
	case q.deadlines.first != nil:
		return deadlineLevel
	case q.reserved:
		return reserveLevel
	case top != 0 || q.hasFair():
		return fairLevel + level(top)
	}
	return idleLevel
}

// baselineLoad is what every task weighs under round robin.
const baselineLoad eevdf.Load = 1024

// fairLoad returns the weight that competes in the fair class.
func (q *Queue) fairLoad() eevdf.Load {
	return q.fair.root.queue.TotalWeight() + eevdf.Load(q.turns.baseline)*baselineLoad
}

// publish shows the other CPUs how things stand after a decision.
//
// A CPU whose level falls stores that and then looks for waiting tasks, and one
// with a waiting task stores that and then looks at the levels. So at least one
// of them sees the other, as in RunState.
func (q *Queue) publish() {
	top, load, alone := level(min(q.ready, 1))*fairLevel, q.fair.root.queue.TotalWeight(), uint32(0)
	if !q.plain {
		top, load = q.topLevel(), q.fairLoad()
	} else if q.ready == 1 {
		alone = 1
	}
	if uint64(load) != q.load.Load() {
		q.load.Store(uint64(load))
	}
	if alone != q.alone.Load() {
		q.alone.Store(alone)
	}
	if top != q.shown || top != level(q.level.Load()) {
		q.show(top)
	}
}

func (q *Queue) show(top level) {
	// This also lapses a promise. If its task is still on its way, two may arrive,
	// and one of them is sent on.
	if level(q.level.Swap(uint32(top))) > top {
		q.chores |= pull
	}
	switch {
	case top == idleLevel && q.shown != idleLevel:
		q.scheduler.idle.Or(uint64(q.self))
	case top != idleLevel && q.shown == idleLevel:
		q.scheduler.idle.And(^uint64(q.self))
	}
	q.shown = top
}

// promise raises q's level to t's if it is no higher than limit, and reports
// whether it was. The caller then owes q the task. So tasks that wake together
// each find a CPU of their own.
func (q *Queue) promise(t *Task, limit level) bool {
	shown := q.level.Load()
	return level(shown) <= limit && q.level.CompareAndSwap(shown, t.level.Load())
}

// claimIdle promises t to the nearest other idle CPU that it may use, and
// returns its queue, or nil.
func (q *Queue) claimIdle(t *Task) *Queue {
	for cpu := range q.nearestFirst(t.mayUse() & q.scheduler.idleCPUs() &^ q.self) {
		if home := q.scheduler.queues[cpu]; home.promise(t, idleLevel) {
			return home
		}
	}
	return nil
}

// claimLowest is claimIdle for the CPU with the lowest level below t's.
func (q *Queue) claimLowest(t *Task) *Queue {
	for {
		if home := q.claimIdle(t); home != nil || t.IsFair() {
			return home
		}
		var home *Queue
		lowest := level(t.level.Load())
		for cpu := range q.nearestFirst(t.mayUse() &^ q.self) {
			if other := q.scheduler.queues[cpu]; level(other.level.Load()) < lowest {
				home, lowest = other, level(other.level.Load())
			}
		}
		if home == nil || home.promise(t, lowest) {
			return home
		}
	}
}

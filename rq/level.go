package rq

import (
	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
)

// A level ranks tasks across CPUs. Each queue shows the level of its most urgent
// task, and a task should never wait while a CPU that it may use shows a lower one.
type level uint32

const (
	idleLevel       level = 0
	backgroundLevel level = 1 // of a task whose policy is Idle
	fairLevel       level = 2 // and each real-time priority is so much above it
	// A CPU that is paying its reserve shows this, or real-time tasks would
	// be sent to it, and straight on again.
	reserveLevel  = fairLevel + level(abi.MaxPriority)
	deadlineLevel = reserveLevel + 1
)

func levelOf(u Urgency) level {
	if u.Due != 0 {
		return deadlineLevel
	}
	return fairLevel + level(u.Priority)
}

func (t *Task) levelInForce() level {
	l := levelOf(t.urgency())
	if l == fairLevel && t.attributes.Policy == abi.PolicyIdle {
		return backgroundLevel
	}
	return l
}

// levelAmong returns the highest level among so many fair tasks, of which so many are Idle.
func levelAmong(tasks, idle int) level {
	switch {
	case tasks > idle:
		return fairLevel
	case tasks > 0:
		return backgroundLevel
	}
	return idleLevel
}

func (q *Queue) topLevel() level {
	switch top := q.realTime.top(); {
	case q.edf.first != nil:
		return deadlineLevel
	case q.runsOnReserve:
		return reserveLevel
	case top != 0 || q.realTime.roundRobinLen() > 0:
		return fairLevel + level(top)
	}
	return levelAmong(q.fair.root.queue.Len(), q.fair.root.queue.IdleLen())
}

// baselineLoad is what every task weighs under round robin.
const baselineLoad eevdf.Load = 1024

// fairLoad returns the weight that competes in the fair class.
func (q *Queue) fairLoad() eevdf.Load {
	return q.fair.root.queue.TotalWeight() + eevdf.Load(q.realTime.roundRobinLen())*baselineLoad
}

// isPublished spares most decisions among several fair tasks a call of publish.
func (q *Queue) isPublished() bool {
	top := &q.fair.root.queue
	return q.load.Load() == uint64(top.TotalWeight()) && q.fastPath && q.ready > top.IdleLen()+1 &&
		q.alone.Load() == 0 && q.publishedLevel == fairLevel && q.level.Load() == uint32(fairLevel)
}

// publish shows the other CPUs how things stand after a decision.
//
// A CPU whose level falls stores that and then looks for waiting tasks, and one
// with a waiting task stores that and then looks at the levels. So at least one
// of them sees the other, as in RunState.
func (q *Queue) publish() {
	top, load, alone := levelAmong(q.ready, q.fair.root.queue.IdleLen()), q.fair.root.queue.TotalWeight(), uint32(0)
	if !q.fastPath {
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
	if top != q.publishedLevel || top != level(q.level.Load()) {
		q.publishLevel(top)
	}
}

func (q *Queue) publishLevel(top level) {
	// This also lapses a promise. If its task is still on its way, two may arrive,
	// and one of them is sent on.
	if level(q.level.Swap(uint32(top))) > top {
		q.balanceFlags |= needPull
	}
	if top == q.publishedLevel {
		return
	}
	switch top {
	case idleLevel:
		q.scheduler.idle.Or(uint64(q.self))
	case backgroundLevel:
		q.scheduler.background.Or(uint64(q.self))
	}
	switch q.publishedLevel {
	case idleLevel:
		q.scheduler.idle.And(^uint64(q.self))
	case backgroundLevel:
		q.scheduler.background.And(^uint64(q.self))
	}
	q.publishedLevel = top
}

// promise raises q's level to t's if it is no higher than limit, and reports
// whether it was. The caller then owes q the task. So tasks that wake together
// each find a CPU of their own.
func (q *Queue) promise(t *Task, limit level) bool {
	shown := q.level.Load()
	return level(shown) <= limit && q.level.CompareAndSwap(shown, t.level.Load())
}

// claimBelow promises t to another CPU that it may use: an idle one, or else the one with
// the lowest level under limit. The nearest of equals wins. It returns that queue, or nil.
func (q *Queue) promiseBelow(t *Task, limit level) *Queue {
	for {
		if home := q.promiseAmong(t, q.scheduler.idleCPUs(), idleLevel); home != nil || limit <= backgroundLevel {
			return home
		}
		if home := q.promiseAmong(t, q.scheduler.spareCPUs(), backgroundLevel); home != nil || limit <= fairLevel {
			return home
		}
		home, lowest := q.lowest(t.mayUse(), limit)
		if home == nil || home.promise(t, lowest) {
			return home
		}
	}
}

func (q *Queue) promiseAmong(t *Task, cpus abi.CPUSet, at level) *Queue {
	cpus &= t.mayUse() &^ q.self
	if cpus == 0 {
		return nil
	}
	for cpu := range q.nearestFirst(cpus) {
		if home := q.scheduler.queues[cpu]; home.promise(t, at) {
			return home
		}
	}
	return nil
}

// lowest returns the other CPU of a set with the lowest level under limit, or nil, and that level.
func (q *Queue) lowest(cpus abi.CPUSet, limit level) (home *Queue, at level) {
	for cpu := range q.nearestFirst(cpus &^ q.self) {
		other := q.scheduler.queues[cpu]
		if shown := level(other.level.Load()); shown < limit {
			home, limit = other, shown
		}
	}
	return home, limit
}

// reach returns the level that another CPU must be under for t, which waits on q, to
// be better off there. While q runs an Idle task, it is itself as good as idle.
func (q *Queue) reach(t *Task) level {
	if t.IsFair() && q.runsBackground() {
		return backgroundLevel
	}
	return level(t.level.Load())
}

func (q *Queue) runsBackground() bool {
	return q.current.place == inFair && level(q.current.level.Load()) == backgroundLevel
}

package rq

import (
	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
)

// A level is a task's priority as the balancer sees it, like Linux's cpupri. Each queue
// publishes the level of its most urgent task, and a task should never wait while a CPU that
// it may use publishes a lower one.
//
// It is the coarsest of three measures. All Deadline tasks have one level, where an
// EffectivePriority orders them by deadline. All fair tasks but the Idle ones have one level,
// where a Rank orders them by weight.
type level uint32

const (
	idleLevel       level = 0
	backgroundLevel level = 1 // of a task whose policy is Idle
	fairLevel       level = 2 // real-time priority p has fairLevel + p
	// A CPU publishes this while its reserve runs fair tasks. Otherwise it would attract
	// real-time tasks, only to send them on again.
	reserveLevel  = fairLevel + level(abi.MaxPriority)
	deadlineLevel = reserveLevel + 1
)

func levelOf(u EffectivePriority) level {
	if u.Due != 0 {
		return deadlineLevel
	}
	return fairLevel + level(u.RealTime)
}

func (t *Task) levelInForce() level {
	l := levelOf(t.effectivePriority())
	if l == fairLevel && t.attributes.Policy == abi.PolicyIdle {
		return backgroundLevel
	}
	return l
}

// levelAmong returns the highest level in a set of fair tasks, given how many there are and
// how many of those are Idle.
func levelAmong(tasks, idle int) level {
	switch {
	case tasks > idle:
		return fairLevel
	case tasks > 0:
		return backgroundLevel
	}
	return idleLevel
}

// topLevel returns the level that q should publish.
func (q *Queue) topLevel() level {
	switch top := q.realTime.top; {
	case q.edf.first != nil:
		return deadlineLevel
	case q.runsOnReserve:
		return reserveLevel
	case top != 0 || q.realTime.roundRobinLen > 0:
		return fairLevel + level(top)
	}
	return levelAmong(q.fair.root.queue.Len(), q.fair.root.queue.IdleLen())
}

// baselineLoad is what every task weighs under round robin.
const baselineLoad eevdf.Load = 1024

// fairLoad returns the weight that competes in the fair class.
func (q *Queue) fairLoad() eevdf.Load {
	return q.fair.root.queue.TotalWeight() + eevdf.Load(q.realTime.roundRobinLen)*baselineLoad
}

// publish shows the other CPUs how things stand after a decision.
//
// A CPU whose level falls stores that and then looks for waiting tasks, and one
// with a waiting task stores that and then looks at the levels. So at least one
// of them sees the other, as in RunState.
func (q *Queue) publish() {
	top := q.topLevel()
	q.publishLoad(q.fairLoad(), q.fastPath && q.ready == 1)
	if top != q.publishedLevel || top != level(q.level.Load()) {
		q.publishLevel(top)
	}
}

// publishLoad is all of publish that is needed while the level stays as it is.
func (q *Queue) publishLoad(load eevdf.Load, alone bool) {
	if uint64(load) != q.load.Load() {
		q.load.Store(uint64(load))
	}
	if alone != q.alone.Load() {
		q.alone.Store(alone)
	}
}

func (q *Queue) publishLevel(top level) {
	// The swap also cancels any promise. If the promised task is still on its way, a second
	// may be sent here too, and one of the two is then pushed on.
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

// promise books q's CPU for t: if q's level is no higher than limit, it raises that level to
// t's and reports true. The caller must then deliver t to q. Since a booked CPU no longer
// looks free, tasks that wake together each find a CPU of their own.
func (q *Queue) promise(t *Task, limit level) bool {
	shown := q.level.Load()
	return level(shown) <= limit && q.level.CompareAndSwap(shown, t.level.Load())
}

// promiseBelow promises t to another CPU that it may use: an idle one, or else the one with
// the lowest level under limit. The nearest of equals wins. It returns that CPU's queue, or
// nil.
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

// promiseAmong promises t to the nearest other CPU of a set that t may use and whose level is
// no higher than at. It returns that CPU's queue, or nil.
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

// lowest finds the CPU in a set, other than q's, with the lowest level under limit. It returns
// that CPU's queue and level, or a nil queue if there is none.
func (q *Queue) lowest(cpus abi.CPUSet, limit level) (home *Queue, at level) {
	for cpu := range q.nearestFirst(cpus &^ q.self) {
		other := q.scheduler.queues[cpu]
		if shown := level(other.level.Load()); shown < limit {
			home, limit = other, shown
		}
	}
	return home, limit
}

// reach returns a limit for moving t, which waits on q: t is better off only on a CPU whose
// level is under it. Usually that is t's own level. But a fair task that waits behind an Idle
// one will run soon, so only an idle CPU is better.
func (q *Queue) reach(t *Task) level {
	if t.IsFair() && q.runsBackground() {
		return backgroundLevel
	}
	return level(t.level.Load())
}

// runsBackground reports whether the running task's policy is Idle.
func (q *Queue) runsBackground() bool {
	return q.current.place == inFair && level(q.current.level.Load()) == backgroundLevel
}

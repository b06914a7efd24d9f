package rq

import (
	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
)

// Tasks move between CPUs after a decision, not in it, when the task that was
// running has its registers saved and the next has not yet been kept waiting.
//
//	push     a CPU with a waiting task sends it to one that runs something lower
//	pull     a CPU whose level has fallen takes a task that waits elsewhere
//	unblock  a CPU whose waiting task cannot move sends the running one (blocker.go)
//	even     a CPU with waiting fair tasks sends some to a less loaded one (load.go)
//
// A task leaves its queue under that queue's lock and reaches the other through
// its wake stack, so no CPU ever holds two locks, or waits for another's switch.

// maxVisits bounds the tasks that one pass looks at on one queue.
const maxVisits = 8

// chores are what a decision leaves for Switched.
type balanceFlags uint8

const (
	needPush balanceFlags = 1 << iota
	needPull
	needMoveBlocker
	needBalanceLoad
)

// planChores ends a decision. It returns when the timer must fire for the sake
// of balancing: only if fair tasks that could move wait behind a higher class, or for quota.
func (q *Queue) planBalance() abi.Time {
	if (q.scheduler.overloaded.Load()|q.scheduler.blocked.Load())&^uint64(q.self) == 0 {
		q.balanceFlags &^= needPull
	}
	if q.mayBlock() || q.blocker.cpus.Load() != 0 {
		q.publishBlocker()
	}
	fair := &q.migratable[fairTasks]
	if q.now >= q.retryAt || q.ranBackground && !q.runsBackground() { // see outOfQuota and reach
		q.retryAt = abi.Never
		fair.retryAll()
	}
	q.ranBackground = q.runsBackground()
	if abi.CPUSet(fair.wanted.Load())&q.scheduler.spareCPUs()&^q.self == 0 {
		fair.untried = 0
	}
	if q.leaving != nil || q.migratable[urgentTasks].untried+fair.untried > 0 {
		q.balanceFlags |= needPush
	}
	if fair.len() == 0 || q.halted {
		return abi.Never
	}
	if q.now >= q.balanceAt {
		q.balanceFlags, q.balanceAt = q.balanceFlags|needBalanceLoad, q.now.Add(balanceInterval)
	}
	if q.current.isFair() {
		return q.retryAt
	}
	return min(q.balanceAt, q.retryAt)
}

// Switched tells q that its CPU has carried out the last Decision. It returns
// the CPUs to interrupt, which may include that one.
func (q *Queue) Switched() (interrupt abi.CPUSet) {
	if !q.Settle() && q.balanceFlags != 0 {
		q.balance()
	}
	interrupt, q.interrupt = q.interrupt, 0
	return interrupt
}

// Settle is the part of Switched that is always needed. It reports whether that
// was all, in which case Switched need not be called.
func (q *Queue) Settle() bool {
	q.unsaved.Store(nil)
	return q.balanceFlags == 0 && q.interrupt == 0
}

func (q *Queue) balance() {
	todo := q.balanceFlags
	q.balanceFlags = 0
	if todo&(needPush|needMoveBlocker|needBalanceLoad) != 0 {
		q.enter()
		q.forward()
		q.push(&q.migratable[urgentTasks])
		q.push(&q.migratable[fairTasks])
		if todo&needMoveBlocker != 0 {
			q.moveBlocker()
		}
		// Both go round the same list, so evening out would hide tasks from a push.
		if todo&needBalanceLoad != 0 && q.migratable[fairTasks].untried == 0 {
			q.balanceLoad()
		}
		q.unlock()
	}
	if todo&needPull != 0 {
		q.pull()
		q.askBlockers()
	}
	if q.HasWoken() {
		q.interrupt |= q.self
	}
}

// evict takes a task off the queue, with what is left of its slice or budget,
// because it may not stay.
func (q *Queue) evict(t *Task) {
	q.dequeue(t)
	t.arrival = abi.ArrivedMoved
	q.sendAway(t)
}

func (q *Queue) sendAway(t *Task) { t.nextWoken, q.leaving = q.leaving, t }

// forward sends on the tasks that may not stay.
func (q *Queue) forward() {
	for q.leaving != nil {
		t := q.leaving
		q.leaving = t.nextWoken
		home := q.promiseBelow(t, level(t.level.Load()))
		if home == nil {
			home = q.scheduler.leastLoaded(t)
		}
		q.handOver(t, home, t.share())
		q.traceMove(t, home, q.now)
		q.interrupt |= q.deliver(t, home)
	}
}

// handOver makes home the queue of t, which is in no part of q.
func (q *Queue) handOver(t *Task, home *Queue, load eevdf.Load) {
	if home != q {
		t.counters.Migrations++
		q.counters.Migrations++
	}
	home.expect(t, load)
}

// move sends a task that waits on from, whose lock is held, to home.
func (q *Queue) move(t *Task, from, home *Queue) {
	load := t.share()
	from.dequeue(t)
	from.load.Store(uint64(from.fairLoad()))
	if from.blocker.cpus.Load() != 0 { // which may be out of date now, and hide the next one
		from.blocker.asked.Store(true)
	}
	if from.runsBackground() { // so its level may have fallen
		q.interrupt |= from.pickSoon()
	}
	t.arrival = abi.ArrivedMoved
	from.handOver(t, home, load)
	q.traceMove(t, home, from.now)
	q.interrupt |= q.deliver(t, home)
}

// outOfQuota reports whether t, which waits on from, could run on no other CPU. If so,
// it sees to it that the group's next period brings t to the balancer again.
func (q *Queue) outOfQuota(t *Task, from *Queue) bool {
	for b := t.fair.parent; t.place == inFair && b.group != nil; b = b.parent {
		if b.resumeAt != 0 {
			return true
		}
		if b.sharedQuota(from.now) > 0 {
			continue
		}
		if at := b.limits.nextPeriod(from.now); at < from.retryAt {
			from.retryAt = at
			q.interrupt |= from.pickSoon()
		}
		return true
	}
	return false
}

func (q *Queue) push(m *migratableList) {
	for n := 0; n < maxVisits && m.untried > 0; n++ {
		m.untried--
		if t := m.rotate(); !q.outOfQuota(t, q) {
			if home := q.promiseBelow(t, q.reach(t)); home != nil {
				q.move(t, q, home)
			}
		}
	}
	if m.untried > 0 {
		q.interrupt |= q.self // for another pass, once other interrupts have had a chance
	}
}

// pull takes a task that outranks everything here, from the nearest CPU that has
// one, and then any that outranks that. Its own lock is not held.
func (q *Queue) pull() {
	for list := range q.migratable {
		for cpu := range q.nearestFirst(abi.CPUSet(q.scheduler.overloaded.Load()) &^ q.self) {
			if other := q.scheduler.queues[cpu]; other.migratable[list].offersTo(q) {
				q.takeFrom(other, &other.migratable[list])
			}
		}
	}
}

func (q *Queue) takeFrom(other *Queue, m *migratableList) {
	other.enter()
	var best *Task
	sawAll := m.len() <= maxVisits
	for n, t := 0, m.tasks.First(); t != nil && n < maxVisits; n, t = n+1, t.migratable.link.Next() {
		switch {
		case !t.mayUse().Has(q.cpu) || q.outOfQuota(t, other) || other.reach(t) <= level(q.level.Load()):
		case t == other.unsaved.Load():
			sawAll = false
		case best == nil || t.level.Load() >= best.level.Load():
			best = t
		}
	}
	if best != nil && q.promise(best, level(best.level.Load())-1) {
		q.move(best, other, q)
	}
	if !sawAll && m.offersTo(q) { // the other CPU can push what this one could not reach
		m.retryAll()
		q.interrupt |= abi.Only(other.cpu)
	}
	other.unlock()
}

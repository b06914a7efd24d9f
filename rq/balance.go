package rq

import (
	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
)

// This file is the load balancer. Tasks migrate after a decision and not during it: by then
// the task that was running has its registers saved, and the choice of the next has not been
// delayed. The decision only sets balance flags, and Switched acts on them:
//
//	needPush         a task waits here: send it to a CPU that runs something less urgent
//	needPull         this CPU's level has fallen: take a task that waits elsewhere
//	needMoveBlocker  the task that waits cannot move: send the running one (blocker.go)
//	needBalanceLoad  fair tasks wait here: send some to a less loaded CPU (load.go)
//
// A task leaves its queue under that queue's lock and reaches the other through its wake
// stack, so no CPU ever holds two locks, or waits for another's switch.

// maxVisits bounds the tasks that one pass looks at on one queue.
const maxVisits = 8

// balanceFlags are the work that a decision leaves for Switched.
type balanceFlags uint8

const (
	needPush balanceFlags = 1 << iota
	needPull
	needMoveBlocker
	needBalanceLoad
)

// planBalance sets the balance flags at the end of a decision. It returns when the timer must
// fire for the sake of balancing. That is Never, unless migratable fair tasks wait behind a
// higher class or wait for quota.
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

// balance does the work that the balance flags ask for, and clears them.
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
		// Both rotate the same list, so balancing load now would hide untried tasks from the
		// next push.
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

// evict dequeues a task that must go to another CPU. The task keeps what is left of its slice
// or budget.
func (q *Queue) evict(t *Task) {
	q.dequeue(t)
	t.arrival = abi.ArrivedMoved
	q.sendAway(t)
}

func (q *Queue) sendAway(t *Task) { t.nextWoken, q.leaving = q.leaving, t }

// forward finds a CPU for each task that is leaving, and delivers it there.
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

// move sends t, which waits on the queue from, to the queue home. The caller holds from's
// lock, and q is the queue of the caller's own CPU.
func (q *Queue) move(t *Task, from, home *Queue) {
	load := t.share()
	from.dequeue(t)
	from.load.Store(uint64(from.fairLoad()))
	// Its blocker may have been one only for t's sake, and would hide the next. Have it look
	// again.
	if from.blocker.cpus.Load() != 0 {
		from.blocker.asked.Store(true)
	}
	if from.runsBackground() { // without t, its level may have fallen
		q.interrupt |= from.pickSoon()
	}
	t.arrival = abi.ArrivedMoved
	from.handOver(t, home, load)
	q.traceMove(t, home, from.now)
	q.interrupt |= q.deliver(t, home)
}

// outOfQuota reports whether t, which waits on from, is in a group with no quota left for
// another CPU to use. If so, it makes sure that the balancer looks at t again in the group's
// next period.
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

// push tries a few of m's untried tasks, and sends each to a CPU that runs something less
// urgent, if there is one.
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

// pull takes a task that outranks everything here from the nearest CPU that has one. It goes
// on through the other CPUs, in case one has a more urgent task still. The caller does not
// hold q's lock.
func (q *Queue) pull() {
	for list := range q.migratable {
		for cpu := range q.nearestFirst(abi.CPUSet(q.scheduler.overloaded.Load()) &^ q.self) {
			if other := q.scheduler.queues[cpu]; other.migratable[list].offersTo(q) {
				q.takeFrom(other, &other.migratable[list])
			}
		}
	}
}

// takeFrom moves to q the most urgent suitable task among the first few of m, which is one of
// other's lists.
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

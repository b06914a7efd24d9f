package rq

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file migrates a running task, which Linux calls active balancing. A waiting task may be
// unable to move when the one that it waits behind could. Say FIFO 10 is pinned to CPU 0, and
// FIFO 50 wakes there while CPU 1 is idle. FIFO 50 is then a blocker, and steps aside to CPU
// 1, so that both run.
//
// Only a task's own CPU can move it while it runs. So that CPU looks for somewhere to send a
// new blocker, and any CPU whose level falls later asks it to look again.

// A blocker is what a queue publishes about its running task while that task is a blocker.
type blocker struct {
	cpus  atomic.Uint64 // a CPUSet: those that it may use; empty if there is no blocker
	reach atomic.Uint32 // a CPU must be under this level, the lower of the two tasks', to take it
	asked atomic.Bool   // the next decision must look for such a CPU again
}

// mayBlock is a cheap test that spares most decisions a call of findBlocker.
func (q *Queue) mayBlock() bool { return q.ready > 1 && q.canMigrate(q.current) }

// findBlocker works out what q.blocker should say. The set is empty if the running task is no
// blocker.
func (q *Queue) findBlocker() (cpus abi.CPUSet, reach level) {
	// Count the waiting tasks that may be stuck here. One that may run anywhere will be moved
	// itself, unless its group has quota only on this CPU.
	bound := q.ready - 1 - q.migratable[urgentTasks].anywhere
	if q.retryAt == abi.Never {
		bound -= q.migratable[fairTasks].anywhere
	}
	if bound <= 0 || q.halted || !q.canMigrate(q.current) {
		return 0, idleLevel
	}
	for b := q.current.fair.parent; q.current.place == inFair && b.group != nil; b = b.parent {
		if b.sharedQuota(q.now) == 0 {
			return 0, idleLevel
		}
	}
	reach = min(q.waitingLevel(), level(q.current.level.Load()))
	if reach == idleLevel {
		return 0, idleLevel
	}
	return q.current.mayUse(), reach
}

// waitingLevel returns the level of the most urgent task that could run in the current one's place.
func (q *Queue) waitingLevel() level {
	t := q.current
	if q.edf.len > 1 || q.edf.len == 1 && t.place != inEDF {
		return deadlineLevel
	}
	if p, some := q.realTime.topBeside(t); some {
		return fairLevel + level(p)
	}
	return q.fair.waitingLevel()
}

// publishBlocker updates q.blocker at the end of a decision. Like publish, it stores before it
// looks at the other CPUs.
func (q *Queue) publishBlocker() {
	b := &q.blocker
	cpus, reach := q.findBlocker()
	look := b.asked.Load() && b.asked.CompareAndSwap(true, false)
	if uint64(cpus) != b.cpus.Load() || uint32(reach) != b.reach.Load() {
		q.advertised += min(cpus.Len(), 1) - min(abi.CPUSet(b.cpus.Load()).Len(), 1)
		b.cpus.Store(uint64(cpus))
		b.reach.Store(uint32(reach))
		look = true
		if cpus != 0 {
			q.scheduler.blocked.Or(uint64(q.self))
		} else {
			q.scheduler.blocked.And(^uint64(q.self))
		}
	}
	if look && (reach > fairLevel || cpus&q.scheduler.spareCPUs()&^q.self != 0) {
		q.balanceFlags |= needMoveBlocker
	}
}

// moveBlocker has the running task step aside at the next pick, if it is still a blocker and
// has somewhere to go. It waits until push has tried every waiting task, since moving one of
// those costs less.
func (q *Queue) moveBlocker() {
	if q.migratable[urgentTasks].untried+q.migratable[fairTasks].untried > 0 {
		q.blocker.asked.Store(true) // for the next pass
		return
	}
	if home, _ := q.lowest(q.findBlocker()); home != nil {
		q.steppingAside = q.current
		q.leaveFastPath()
		q.interrupt |= q.pickSoon()
	}
}

// stepAside evicts the task that moveBlocker chose, if it is still running. A pick calls it
// before choosing.
func (q *Queue) stepAside() {
	if t := q.steppingAside; t == q.current && t.place.ready() {
		q.evict(t)
		q.blocker.asked.Store(true) // the next task may be a blocker just like it
	}
	q.steppingAside = nil
}

// askBlockers interrupts each CPU whose blocker q could take. The caller does not hold q's
// lock.
func (q *Queue) askBlockers() {
	for cpu := range (abi.CPUSet(q.scheduler.blocked.Load()) &^ q.self).All() {
		if b := &q.scheduler.queues[cpu].blocker; abi.CPUSet(b.cpus.Load()).Has(q.cpu) && b.reach.Load() > q.level.Load() {
			b.asked.CompareAndSwap(false, true) // unlike a plain store, this is sure to be visible before the IPI
			q.interrupt |= abi.Only(cpu)
		}
	}
}

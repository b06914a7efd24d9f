package rq

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file is a directed yield. A task may wait for a less urgent one without saying which,
// as Go's runtime does when it stops the world, and then priority inheritance cannot help. So
// the kernel guesses at the task and boosts it: the task runs at once, for a short time.
//
// A boost is charged like any other run, so shares stay exact unless the boosts alone come to
// more than the task's share.

const (
	// BoostLength is long enough to take a signal and park a goroutine, even in an emulator.
	BoostLength = 200 * time.Microsecond
	// MaxBoostDebt is how far ahead of its share a fair task can be and still be charged for a
	// boost. Beyond that boosts are free, since more debt would starve the task long
	// afterwards.
	MaxBoostDebt = 10 * time.Millisecond
	// freeBoostGap is the least time between free boosts, which keeps them to a fifth of a
	// CPU.
	freeBoostGap = 5 * BoostLength
)

// A boost is a queue's state for the one task at a time that it can boost.
type boost struct {
	task  *Task // nil if no boost is in force
	level level // the task runs ahead of anything up to this level: that of the task that gave it
	until abi.Time
	free  bool // the task is not charged

	nextFree abi.Time // the earliest time for another free boost
}

// A Rank orders tasks by class and priority, and fair ones by weight.
type Rank uint32

// Rank returns the rank of a task that has attributes a, and has inherited no priority.
func (a *Attributes) Rank() Rank {
	switch {
	case a.Policy == abi.PolicyDeadline:
		return deadlineLevel.rank()
	case a.Policy.IsRealTime():
		return levelOf(EffectivePriority{RealTime: a.Priority}).rank()
	}
	return Rank(a.weight())
}

// rank returns 0 for fairLevel, and for each higher level a Rank above every weight.
func (l level) rank() Rank { return Rank(l-fairLevel) << 24 }

// Rank returns t's rank, counting the priority that it has inherited.
func (t *Task) Rank() Rank { return Rank(t.rank.Load()) }

// Boost boosts t on behalf of q's current task, if t has been waiting for a CPU for at least
// the given time. If it does, it returns t's CPU, which the caller must interrupt. It also
// reports whether t is starved: it is waiting, or runs only because of a boost.
func (q *Queue) Boost(t *Task, waited time.Duration) (interrupt abi.CPUSet, starved bool) {
	by := min(level(q.current.level.Load()), reserveLevel)
	home := t.lockQueue()
	defer home.unlock()
	b, now := &home.boost, home.now
	if t == home.current || !t.mayRun(now) {
		return 0, b.task == t || t.RunState() == Waking
	}
	// Free boosts are rationed, except when a real-time task gives away time on its own CPU,
	// which takes none from others.
	free, rationed := t.inDebt(), home != q || by == fairLevel
	if b.task != nil || now.Since(t.readyAt) < waited || by < home.topLevel() || free && rationed && now < b.nextFree {
		return 0, true
	}
	b.task, b.level = t, by
	b.until, b.free = now.Add(BoostLength), free
	if free {
		b.nextFree = now.Add(freeBoostGap)
	}
	home.leaveFastPath()
	return home.pickSoon(), true
}

// mayRun reports whether t is ready below the Deadline class, and within its quotas.
func (t *Task) mayRun(now abi.Time) bool {
	for b := t.fair.parent; t.place == inFair && b.group != nil; b = b.parent {
		if b.resumeAt != 0 || b.allowance(now) <= 0 {
			return false
		}
	}
	return t.place == inFair || t.place == inRealTime
}

// inDebt reports whether t, or a group above it, is more than MaxBoostDebt ahead of its share.
func (t *Task) inDebt() bool {
	for m := &t.fair; t.place == inFair && m.parent != nil; m = &m.parent.member {
		if m.parent.queue.Lag(&m.entity) < -MaxBoostDebt {
			return true
		}
	}
	return false
}

// chooseBoosted returns the boosted task in place of next, the classes' choice. If the boost
// has expired or must give way, it ends the boost and lets next stand.
func (q *Queue) chooseBoosted(next *Task, until abi.Time) (*Task, abi.Time) {
	t := q.boost.task
	if q.now >= q.boost.until || q.runsOnReserve || !t.mayRun(q.now) || level(next.level.Load()) > q.boost.level {
		q.boost.task = nil
		return next, until
	}
	if t.place == inFair {
		t.fair.makeCurrent()
	} else {
		q.fair.putBack()
	}
	return t, q.boost.until
}

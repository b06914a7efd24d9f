package rq

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A task may wait for another that is less urgent without saying which, as Go's
// runtime does when it stops the world. So it can do a likely one a favour: a short
// turn at once. The turn is charged like any other, so shares stay exact unless
// the favours alone come to more than the task's share.

const (
	// FavourTurn is enough to take a signal and park a goroutine, even in an emulator.
	BoostLength = 200 * time.Microsecond
	// MaxFavourDebt is how far ahead of its share a fair task can be and still pay for
	// a favour. Further debt would starve it long after it was needed.
	MaxBoostDebt = 10 * time.Millisecond
	// freeFavourGap keeps the favours that are not paid for to a fifth of a CPU.
	freeBoostGap = 5 * BoostLength
)

type boost struct {
	task  *Task // nil if none is in force
	level level // it runs before anything no more urgent than this
	until abi.Time
	free  bool

	nextFree abi.Time
}

// A Rank orders tasks by class and priority, and fair ones by weight.
type Rank uint32

// Rank returns that of a task with a, which has inherited nothing.
func (a *Attributes) Rank() Rank {
	switch {
	case a.Policy == abi.PolicyDeadline:
		return deadlineLevel.rank()
	case a.Policy.IsRealTime():
		return levelOf(Urgency{Priority: a.Priority}).rank()
	}
	return Rank(a.weight())
}

// rank is above every weight, except for a fair task's level.
func (l level) rank() Rank { return Rank(l-fairLevel) << 24 }

// Rank returns t's, with what it has inherited.
func (t *Task) Rank() Rank { return Rank(t.rank.Load()) }

// Favour has q's current task do t a favour, if t has been waiting for a CPU for at least so
// long. It returns that CPU, to interrupt, or none. It also reports whether t is starved:
// it waits, or runs only by favour.
func (q *Queue) Favour(t *Task, waited time.Duration) (interrupt abi.CPUSet, starved bool) {
	by := min(level(q.current.level.Load()), reserveLevel)
	home := t.lockQueue()
	defer home.unlock()
	f, now := &home.boost, home.now
	if t == home.current || !t.mayRun(now) {
		return 0, f.task == t || t.RunState() == Waking
	}
	// A real-time task that gives away time on its own CPU takes none from others.
	free, rationed := t.inDebt(), home != q || by == fairLevel
	if f.task != nil || now.Since(t.readyAt) < waited || by < home.topLevel() || free && rationed && now < f.nextFree {
		return 0, true
	}
	f.task, f.level = t, by
	f.until, f.free = now.Add(BoostLength), free
	if free {
		f.nextFree = now.Add(freeBoostGap)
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

func (t *Task) inDebt() bool {
	for m := &t.fair; t.place == inFair && m.parent != nil; m = &m.parent.member {
		if m.parent.queue.Lag(&m.entity) < -MaxBoostDebt {
			return true
		}
	}
	return false
}

// chooseFavoured overrides the choice of next, or else ends the favour.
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

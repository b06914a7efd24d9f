package rq

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
)

// This file balances load among CPUs that all have work. A CPU's load is the weight of its
// fair tasks, divided by its capacity: the part of its time that higher classes leave them.

// balanceInterval is how often a CPU with waiting fair tasks compares loads. It is about a
// slice, so it seldom needs a timer interrupt of its own.
const balanceInterval = 4 * time.Millisecond

// briefRun is how long a higher class may run before a fair task that wakes behind it looks
// elsewhere. A real-time task often wakes a fair one just before it sleeps itself.
const briefRun = 250 * time.Microsecond

// balanceLoad sends waiting fair tasks to less loaded CPUs. A task moves only if its new CPU,
// with the task, is less loaded than this one was, so no task is ever sent back for the same
// reason.
func (q *Queue) balanceLoad() {
	m := &q.migratable[fairTasks]
	for n := min(m.len(), maxVisits); n > 0; n-- {
		t := m.rotate()
		if q.outOfQuota(t, q) || q.reach(t) < level(t.level.Load()) {
			continue
		}
		if home := q.lighterFor(t); home != nil {
			q.move(t, q, home)
		}
	}
}

// holdsOff reports whether a higher class has kept t waiting so long that any fair CPU is better.
func (q *Queue) holdsOff(t *Task) bool {
	since := q.pressure.began()
	held, wokeSince := q.now.Since(since), !t.preempted && t.readyAt >= since
	return !q.current.isFair() && (held > balanceInterval || wokeSince && held >= briefRun)
}

// lighterFor returns the queue to which t should move, or nil. It searches q's core, then its
// package, then the whole machine, and takes the least loaded CPU of the first domain in which
// any is better for t than q.
func (q *Queue) lighterFor(t *Task) (lightest *Queue) {
	share, heldOff := t.share(), q.holdsOff(t)
	limit := q.pressure.scaleLoad(q.fairLoad(), q.now, !q.current.isFair(), -1)
	if heldOff {
		limit = occupied
	}
	for _, domain := range q.domains() {
		for cpu := range (domain & t.mayUse() &^ q.self).All() {
			other := q.scheduler.queues[cpu]
			// Skip a CPU that a higher class is holding. One that it uses only briefly has
			// merely less capacity.
			pressed := level(other.level.Load()) > fairLevel
			if pressed && (heldOff || q.now.Since(other.pressure.began()) > briefRun) {
				continue
			}
			if load := other.pressure.scaleLoad(other.publishedLoad()+share, q.now, pressed, +1); load < limit {
				lightest, limit = other, load
			}
		}
		if lightest != nil {
			break
		}
	}
	return lightest
}

func (q *Queue) publishedLoad() eevdf.Load {
	return eevdf.Load(q.arriving.Load()) + eevdf.Load(q.load.Load())
}

// occupied is greater than any real load. It stands for a CPU that a higher class is using.
const occupied eevdf.Load = 1 << 48

// loadFor returns the cost of placing a task of the given level and share on q. A CPU that
// runs a higher class costs more than any that does not, and most of all if the task could not
// preempt it.
func (q *Queue) loadFor(l level, share eevdf.Load) eevdf.Load {
	load, shown := q.publishedLoad()+share, level(q.level.Load())
	switch {
	case shown > fairLevel && shown >= l:
		return load + occupied*eevdf.Load(shown)
	case shown > fairLevel:
		return load + occupied/256*eevdf.Load(shown)
	case l <= fairLevel && q.pressure.part.Load() != 0:
		return q.pressure.scaleLoad(load, q.scheduler.Clock(), false, +1)
	}
	return load
}

// pressure is a moving average of the part of a CPU's time that higher classes take.
// Its CPU writes it when it picks, and whoever reads it allows for the time since. So a pick
// that ends a fair task's run need only note the time, and keeps no urgent task waiting.
type pressure struct {
	part atomic.Uint32 // the average, as a bandwidth
	at   atomic.Int64  // the Time at which it was written
	free atomic.Int64  // the last Time at which no higher class had the CPU
}

const (
	pressureHalfLife = 1 << 25 * time.Nanosecond // 34 ms
	// Less than this is ignored, so that equal loads stay equal beside light real-time tasks.
	leastPressure = wholeCPU / 16
)

// after returns the average at now. pressed says whether a higher class has had the CPU since
// the last pick.
func (p *pressure) after(now abi.Time, pressed bool) bandwidth {
	part, at := bandwidth(p.part.Load()), abi.Time(p.at.Load())
	if !pressed {
		return decay(part, now.Since(at))
	}
	began := max(p.began(), at)
	return wholeCPU - decay(wholeCPU-decay(part, began.Since(at)), now.Since(began))
}

// decay halves b in each half-life, along a straight line within one.
func decay(b bandwidth, d time.Duration) bandwidth {
	b >>= min(d/pressureHalfLife, 31)
	return b - bandwidth(uint64(b)*uint64(d%pressureHalfLife)/uint64(2*pressureHalfLife))
}

// press accounts for the time since the last pick, which a higher class has had.
func (p *pressure) press(now abi.Time) {
	p.part.Store(uint32(p.after(now, true)))
	p.at.Store(int64(now))
}

// relieve accounts for the time since the last pick, which no higher class has had.
func (p *pressure) relieve(now abi.Time) { p.free.Store(int64(now)) }

// began returns when a higher class took the CPU. It has a meaning only while one is running.
func (p *pressure) began() abi.Time { return abi.Time(p.free.Load()) }

// scaleLoad divides a load by the capacity that higher classes leave. The average is noisy, so
// the result is biased by an eighth, up if sign is +1 and down if it is -1. That hysteresis
// keeps a task from going back and forth between nearly equal CPUs.
func (p *pressure) scaleLoad(load eevdf.Load, now abi.Time, pressed bool, sign int) eevdf.Load {
	part := p.after(now, pressed)
	if part < leastPressure {
		return load
	}
	capacity := max(wholeCPU-part, wholeCPU-maxAdmitted)
	return load * eevdf.Load(8+sign) * 128 / eevdf.Load(capacity>>20)
}

package rq

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/eevdf"
	"github.com/lagom-os/lagom/internal/abi"
)

// This file compares CPUs that all have work. A CPU's load is the weight of its fair
// tasks, divided by its capacity: the part of its time that higher classes leave them.

// evenInterval is how often a CPU with waiting fair tasks compares loads. It is
// about a slice, so it seldom needs a timer interrupt of its own.
const balanceInterval = 4 * time.Millisecond

// briefRun is how long a higher class may run before a fair task that wakes behind it looks
// elsewhere. A real-time task often wakes a fair one just before it sleeps itself.
const briefRun = 250 * time.Microsecond

// even sends waiting fair tasks to CPUs that would still be less loaded than
// this one was, so that no task is ever sent back for the same reason.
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

// lighterFor returns the CPU that would be least loaded with t, and better for it than q, among
// the nearest that have one: on q's core, in its package, or anywhere. It may be nil.
func (q *Queue) lighterFor(t *Task) (lightest *Queue) {
	share, heldOff := t.share(), q.holdsOff(t)
	limit := q.pressure.scaleLoad(q.fairLoad(), q.now, !q.current.isFair(), -1)
	if heldOff {
		limit = occupied
	}
	for _, domain := range q.domains() {
		for cpu := range (domain & t.mayUse() &^ q.self).All() {
			other := q.scheduler.queues[cpu]
			// A higher class that comes and goes takes from a CPU's capacity, and no more.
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

// occupied is the load of a CPU that a task would have to wait for.
const occupied eevdf.Load = 1 << 48

// loadFor returns how unattractive q is to a task of the given level and share.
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
// Its CPU writes it when it picks. Others read it, and allow for the time since.
type pressure struct {
	part atomic.Uint32 // a bandwidth
	at   atomic.Int64  // a Time
	free atomic.Int64  // the Time at which a higher class last did not have the CPU
}

const (
	pressureHalfLife = 1 << 25 * time.Nanosecond // 34 ms
	// Less than this is ignored, so that equal loads stay equal beside light real-time tasks.
	leastPressure = wholeCPU / 16
)

// after returns the average at now, given whether a higher class has run since it was written.
func (p *pressure) after(now abi.Time, pressed bool) bandwidth {
	part, d := bandwidth(p.part.Load()), now.Since(abi.Time(p.at.Load()))
	if pressed {
		return wholeCPU - decay(wholeCPU-part, d)
	}
	return decay(part, d)
}

// decay halves b in each half-life, along a straight line within one.
func decay(b bandwidth, d time.Duration) bandwidth {
	b >>= min(d/pressureHalfLife, 31)
	return b - bandwidth(uint64(b)*uint64(d%pressureHalfLife)/uint64(2*pressureHalfLife))
}

func (p *pressure) update(now abi.Time, pressed bool) {
	p.part.Store(uint32(p.after(now, pressed)))
	p.at.Store(int64(now))
	if !pressed {
		p.free.Store(int64(now))
	}
}

// began returns since when a higher class has had the CPU, if one has it.
func (p *pressure) began() abi.Time { return abi.Time(p.free.Load()) }

// stretch divides a load by the capacity that is left. The average wavers, so it errs by an
// eighth, in the direction of the sign, lest a task go back and forth between near equals.
func (p *pressure) scaleLoad(load eevdf.Load, now abi.Time, pressed bool, sign int) eevdf.Load {
	part := p.after(now, pressed)
	if part < leastPressure {
		return load
	}
	capacity := max(wholeCPU-part, wholeCPU-maxAdmitted)
	return load * eevdf.Load(8+sign) * 128 / eevdf.Load(capacity>>20)
}
